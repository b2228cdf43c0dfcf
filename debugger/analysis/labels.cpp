#include "debugger/analysis/labels.h"

#include <fmt/core.h>

#include "debugger/analysis/session.h"
#include "debugger/graph/overlay_heap.h"
#include "debugger/support/format.h"

namespace inspector {

std::string as_call(const std::string& function) {
  const bool is_bare = !function.empty() && function.back() != ')' && function[0] != '<' &&
                       !function.starts_with("0x") && function.find("+0x") == std::string::npos;
  return is_bare ? function + "()" : function;
}

std::string describe_location(const SourceLocation& location) {
  const std::string line = format_line(location.file, location.line);
  if (line.empty() || location.function.empty()) return as_call(location.function) + line;
  return fmt::format("{} at {}", as_call(location.function), line);
}

std::string describe_site(const std::vector<SourceLocation>& calls) {
  if (calls.empty()) return {};
  return describe_location(calls[0]) +
         (calls.size() > 1 ? ", from " + describe_location(calls[1]) : "");
}

std::string short_location(const SourceLocation& location) {
  return location.file.empty() ? location.function : format_line(location.file, location.line);
}

std::string BlockLabel::title() const {
  if (!type.empty()) return inferred ? type + "?" : type;
  // Exact, so that blocks of neighbouring size classes can be told apart.
  return fmt::format("<{} B{}{}>", format_count(size), site.empty() ? "" : " from ", site);
}

BlockLabel label_block(Session& session, BlockId block, TypeId type) {
  Names& names = session.names();
  const Block facts = session.heap().block(block);
  BlockLabel label{.id = block, .address = facts.address, .size = facts.size};
  label.in_malloc = block >= session.heap().first_chunk();
  if (type != kNoType) {
    const TypeName& name = names.type(type);
    label.type = name.name;
    label.inferred = name.evidence == Evidence::kInferred;
    label.caption = names.caption(block);
  } else if (const SiteId site = names.site_of(block);
             site != kNoSite && !names.site(site).empty()) {
    label.site = short_location(names.site(site).front());
  }
  return label;
}

BlockLabel label_block(Session& session, BlockId block) {
  return label_block(session, block, session.names().type_of(block));
}

std::string SlotLabel::title() const {
  if (kind == ReferenceKind::kAssociation) return "association " + hex(offset);
  return name.field.empty() ? fmt::format("+{}", offset) : as_member(name.field);
}

std::string SlotLabel::merged_title() const {
  constexpr std::uint64_t kLargestStruct = 128;
  const bool is_element =
      kind != ReferenceKind::kAssociation && name.field.empty() && offset >= kLargestStruct;
  return is_element ? "+..." : without_indexes(title());
}

bool is_element_in_malloc(const Heap& heap, BlockId holder, const SlotName& slot) {
  return holder >= heap.first_chunk() && slot.in_container && !slot.container_detail &&
         slot.doubt.empty();
}

std::string subscript_of(const SlotName& slot) {
  if (slot.field.starts_with('[')) return slot.field;
  // A node calls its element "value", and a map's node "second".
  const std::string first = slot.field.substr(0, slot.field.find_first_of(".["));
  const std::string rest = first == "value" || first == "second" ? slot.field.substr(first.size())
                                                                 : as_member(slot.field);
  return fmt::format("[{}]{}", slot.key.empty() ? "..." : slot.key, rest);
}

SlotLabel label_slot(const Heap& heap, const Reference& reference, SlotName name) {
  const Address start = heap.extent(reference.to).begin;
  if (reference.kind == ReferenceKind::kAssociation) name = {};
  return {reference.offset, reference.kind, std::move(name),
          reference.value > start ? reference.value - start : 0};
}

SlotLabel label_slot(Session& session, const Reference& reference) {
  if (reference.kind == ReferenceKind::kAssociation)
    return label_slot(session.heap(), reference, {});
  return label_slot(session.heap(), reference,
                    session.names().slot(reference.from, reference.offset));
}

std::string where_stored(Names& names, Address slot, Address value) {
  const SiteId site = slot != 0 && names.knows_stores() ? names.stored_at(slot, value) : kNoSite;
  return site != kNoSite && !names.site(site).empty() ? short_location(names.site(site).front())
                                                      : "";
}

std::string where_stored(Session& session, const Reference& reference) {
  if (reference.kind == ReferenceKind::kAssociation) return {};
  const Address slot = session.heap().extent(reference.from).begin + reference.offset;
  return where_stored(session.names(), slot, reference.value);
}

std::string RootLabel::variable() const {
  return name.name.empty() ? "" : name.name + as_member(name.member.field);
}

std::string RootLabel::doubt() const { return name.doubt.empty() ? name.member.doubt : name.doubt; }

RootLabel label_root(Session& session, const Root& root) {
  const OverlayHeap* overlay = as_overlay(session.heap());
  const InnerRoot* inner = overlay != nullptr ? overlay->inner_root(root) : nullptr;
  return {root.kind,
          root.slot,
          root.thread,
          root.kind == RootKind::kRetained ? session.heap().block(root.block).retain_count : 0,
          std::string(root.detail),
          session.names().root(root),
          inner != nullptr ? std::optional(inner->kind_as_root) : std::nullopt,
          root.role,
          root.kind != RootKind::kAssociation ? where_stored(session.names(), root.slot, root.value)
                                              : ""};
}

}  // namespace inspector
