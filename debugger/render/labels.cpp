#include "debugger/render/labels.h"

#include <fmt/core.h>

#include "debugger/render/block_groups.h"

namespace inspector {
namespace {

// A module plus an offset is no function, and a C++ name may come with its parameters.
std::string as_call(const std::string& function) {
  const bool is_bare = !function.empty() && function.back() != ')' && function[0] != '<' &&
                       !function.starts_with("0x") && function.find("+0x") == std::string::npos;
  return is_bare ? function + "()" : function;
}

std::string_view reference_kind_name(ReferenceKind kind) {
  constexpr std::string_view kNames[] = {"conservative", "exact", "association", "weak"};
  return kNames[static_cast<std::size_t>(kind)];
}

Text thread_text(const RootLabel& root) {
  std::string text = root.name.thread_number ? fmt::format("thread {}", *root.name.thread_number)
                     : root.thread != 0      ? fmt::format("thread with OS id {}", root.thread)
                                             : "no thread";
  if (!root.name.thread_name.empty()) text += fmt::format(" \"{}\"", root.name.thread_name);
  if (root.name.frame) text += fmt::format(", frame #{}", *root.name.frame);
  if (!root.name.function.empty()) {
    text += (root.name.frame ? " " : ", in ") + as_call(root.name.function);
  }
  return text;
}

Text place_text(const RootLabel& root) {
  const Text variable(root.variable(), Style::kName);
  const Text slot = variable.empty() ? "at " + address_text(root.slot) : variable;
  switch (root.kind) {
    case RootKind::kGlobal:
      if (variable.empty()) return "registered slot " + slot;
      // A registered slot may be in memory that a local variable leads to.
      return root.name.frame ? thread_text(root) + ", variable " + slot : "global " + slot;
    case RootKind::kThreadStorage:
      return thread_text(root) + ", thread storage " + slot;
    case RootKind::kStack:
      if (!variable.empty()) return thread_text(root) + ", variable " + variable;
      if (root.doubt().starts_with("stack slot")) return thread_text(root);
      return thread_text(root) + ", stack slot " + address_text(root.slot);
    case RootKind::kRegister:
      if (variable.empty() || root.detail.empty() || root.name.name == root.detail) {
        return thread_text(root) + ", register " +
               (variable.empty() ? Text(root.detail, Style::kName) : variable);
      }
      return thread_text(root) + ", variable " + variable + " in register " + root.detail;
    case RootKind::kRetained:
      if (!root.detail.empty()) return "retained: " + root.detail;
      return root.retain_count == 0 ? "retained"
                                    : fmt::format("retain count {}", root.retain_count);
    case RootKind::kAssociation:
      return "association of " + (variable.empty() ? address_text(root.slot) : variable);
    case RootKind::kFinalizer:
      return root.detail.empty() ? "kept for a finalizer" : "kept for a finalizer: " + root.detail;
  }
  return {};
}

}  // namespace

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

void write_location_fields(JsonWriter& json, const SourceLocation& location) {
  json.name("function", location.function).name("file", location.file);
  json.field("line", location.line > 0 ? std::optional(location.line) : std::nullopt);
}

void write_site_fields(JsonWriter& json, const std::vector<SourceLocation>& calls) {
  json.name("site", calls.empty() ? "" : short_location(calls[0]));
  json.objects("allocation_stack", calls,
               [&](const SourceLocation& call) { write_location_fields(json, call); });
}

std::string BlockLabel::title() const {
  if (!type.empty()) return inferred ? type + "?" : type;
  // Exact, so that blocks of neighbouring size classes can be told apart.
  return fmt::format("<{} B{}{}>", format_count(size), site.empty() ? "" : " from ", site);
}

Text BlockLabel::text() const { return Text(title(), Style::kType) + " " + address_text(address); }

void BlockLabel::write_fields(JsonWriter& json) const {
  json.address("address", address).field("size", size).name("type", type);
  json.field("type_inferred", inferred);
}

BlockLabel label_block(const Heap& heap, Names& names, BlockId block, TypeId type) {
  const Block facts = heap.block(block);
  BlockLabel label{.id = block, .address = facts.address, .size = facts.size};
  if (type != kNoType) {
    const TypeName& name = names.type(type);
    label.type = name.name;
    label.inferred = name.evidence == Evidence::kInferred;
  } else if (const SiteId site = names.site_of(block);
             site != kNoSite && !names.site(site).empty()) {
    label.site = short_location(names.site(site).front());
  }
  return label;
}

BlockLabel label_block(const Heap& heap, Names& names, BlockId block) {
  return label_block(heap, names, block, names.type_of(block));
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

void SlotLabel::write_fields(JsonWriter& json) const {
  if (kind == ReferenceKind::kAssociation) {
    json.field("offset", nullptr).address("key", offset);
  } else {
    json.field("offset", offset);
  }
  json.name("field", name.field).field("kind", reference_kind_name(kind));
  if (points_at != 0) json.field("target_offset", points_at);
  if (!name.doubt.empty()) json.field("doubt", name.doubt);
}

SlotLabel label_slot(const Heap& heap, const Reference& reference, SlotName name) {
  const Address start = heap.extent(reference.to).begin;
  if (reference.kind == ReferenceKind::kAssociation) name = {};
  return {reference.offset, reference.kind, std::move(name),
          reference.value > start ? reference.value - start : 0};
}

SlotLabel label_slot(const Heap& heap, Names& names, const Reference& reference) {
  if (reference.kind == ReferenceKind::kAssociation) return label_slot(heap, reference, {});
  return label_slot(heap, reference, names.slot(reference.from, reference.offset));
}

std::string_view root_kind_name(RootKind kind) {
  constexpr std::string_view kNames[] = {"global",   "stack",       "register", "thread_storage",
                                         "retained", "association", "finalizer"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string RootLabel::variable() const {
  return name.name.empty() ? "" : name.name + as_member(name.member.field);
}

std::string RootLabel::doubt() const { return name.doubt.empty() ? name.member.doubt : name.doubt; }

Text RootLabel::text() const {
  Text text = place_text(*this);
  const bool is_unnamed_slot = kind == RootKind::kStack && name.name.empty();
  const Text reason(doubt(), Style::kWarning);
  if (is_unnamed_slot && !reason.empty()) {
    text += ", " + reason;
    return doubt().starts_with("stack slot") ? text + " (slot " + address_text(slot) + ")" : text;
  }
  if (constexpr std::string_view kNoun = "register "; doubt().starts_with(kNoun)) {
    return text + " " + Text(doubt().substr(kNoun.size()), Style::kWarning);
  }
  const bool has_remark = kind == RootKind::kGlobal || kind == RootKind::kStack ||
                          kind == RootKind::kThreadStorage || kind == RootKind::kAssociation;
  if (!name.file.empty()) {
    text += fmt::format(" ({})", format_line(name.file, name.line));
  } else if (has_remark && !detail.empty() && detail != name.name) {
    text += fmt::format(" ({})", detail);
  }
  return reason.empty() ? text : text + ": " + reason;
}

void RootLabel::write_fields(JsonWriter& json) const {
  const bool is_named_by_detail = kind == RootKind::kRegister && name.name.empty();
  json.field("kind", root_kind_name(kind)).name("name", is_named_by_detail ? detail : name.name);
  json.name("field", name.member.field);
  json.address("slot", slot == 0 ? std::nullopt : std::optional(slot));
  json.name("file", name.file)
      .field("line", name.line > 0 ? std::optional(name.line) : std::nullopt);
  if (thread != 0 || name.thread_number) {
    json.field("thread", name.thread_number).field("thread_os_id", thread);
    json.name("thread_name", name.thread_name);
    json.field("frame", name.frame).name("function", name.function);
  }
  if (kind == RootKind::kRegister) json.name("register", detail);
  if (kind == RootKind::kRetained) json.field("retain_count", retain_count);
  json.name("doubt", doubt()).field("description", text().plain());
}

RootLabel label_root(const Heap& heap, Names& names, const Root& root) {
  return {root.kind,
          root.slot,
          root.thread,
          root.kind == RootKind::kRetained ? heap.block(root.block).retain_count : 0,
          std::string(root.detail),
          names.root(root)};
}

}  // namespace inspector
