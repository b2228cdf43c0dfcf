#include "debugger/render/labels.h"

#include <fmt/core.h>

namespace inspector {
namespace {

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

// "module (app), variable *cache*", "thread 1, Scheme frame in main", "fiber \"export\" in run".
Text runtime_place_text(const RootLabel& root) {
  RootLabel thread{.thread = root.thread};
  thread.name = {.thread_number = root.name.thread_number, .thread_name = root.name.thread_name};
  Text text = (root.thread != 0 ? thread_text(thread) + ", " : Text()) + root.detail;
  if (!root.name.function.empty()) text += " in " + root.name.function;
  return root.name.name.empty() ? text : text + ", variable " + Text(root.variable(), Style::kName);
}

bool is_named_by_runtime(const RootLabel& root) {
  return root.role != RootRole::kPlain && root.slot != 0 && !root.detail.empty();
}

Text place_text(const RootLabel& root) {
  if (is_named_by_runtime(root)) return runtime_place_text(root);
  const Text variable(root.variable(), Style::kName);
  const Text slot = variable.empty() ? "at " + address_text(root.slot) : variable;
  switch (root.kind) {
    case RootKind::kGlobal:
      if (root.why_unowned && root.why_unowned != OwnerKind::kVariable) {
        constexpr const char* kWhy[] = {"", "a cycle through the root ",
                                        "garbage that owns the root ",
                                        "lost malloc memory with the root "};
        return kWhy[static_cast<std::size_t>(*root.why_unowned)] + slot;
      }
      if (variable.empty()) return (root.name.doubt.empty() ? "registered slot " : "word ") + slot;
      if (root.name.name.starts_with('(')) return "root " + slot;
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

void write_location_fields(JsonWriter& json, const SourceLocation& location) {
  json.name("function", location.function).name("file", location.file);
  json.field("line", unless_zero(location.line));
}

void write_site_fields(JsonWriter& json, const std::vector<SourceLocation>& calls) {
  json.name("site", calls.empty() ? "" : short_location(calls[0]));
  json.objects("allocation_stack", calls,
               [&](const SourceLocation& call) { write_location_fields(json, call); });
}

Text text_of(const BlockLabel& block) {
  return Text(block.title(), Style::kType) + " " + address_text(block.address);
}

void write_fields_of(JsonWriter& json, const BlockLabel& block) {
  json.address("address", block.address).field("size", block.size).name("type", block.type);
  json.field("type_inferred", block.inferred);
  if (block.in_malloc) json.field("malloc", true);
  if (!block.caption.empty()) json.field("label", block.caption);
}

void write_fields_of(JsonWriter& json, const SlotLabel& slot) {
  if (slot.kind == ReferenceKind::kAssociation) {
    json.field("offset", nullptr).address("key", slot.offset);
  } else {
    json.field("offset", slot.offset);
  }
  json.name("field", slot.name.field).field("kind", reference_kind_name(slot.kind));
  json.name("stored_at", slot.stored_at);
  if (slot.points_at != 0) json.field("target_offset", slot.points_at);
  if (!slot.name.doubt.empty()) json.field("doubt", slot.name.doubt);
  if (!slot.name.key.empty()) json.field("map_key", slot.name.key);
}

std::string_view root_kind_name(RootKind kind) {
  constexpr std::string_view kNames[] = {"global",   "stack",       "register", "thread_storage",
                                         "retained", "association", "finalizer"};
  return kNames[static_cast<std::size_t>(kind)];
}

Text text_of(const RootLabel& root) {
  if (root.is_on_fiber()) return root.detail + (root.doubt().empty() ? "" : ": " + root.doubt());
  Text text = place_text(root);
  const bool is_unnamed_slot =
      root.kind == RootKind::kStack && root.name.name.empty() && !is_named_by_runtime(root);
  const Text reason(root.doubt(), Style::kWarning);
  if (is_unnamed_slot && !reason.empty()) {
    text += ", " + reason;
    return root.doubt().starts_with("stack slot") ? text + " (slot " + address_text(root.slot) + ")"
                                                  : text;
  }
  if (constexpr std::string_view kNoun = "register "; root.doubt().starts_with(kNoun)) {
    return text + " " + Text(root.doubt().substr(kNoun.size()), Style::kWarning);
  }
  const bool has_remark =
      !is_named_by_runtime(root) &&
      (root.kind == RootKind::kGlobal || root.kind == RootKind::kStack ||
       root.kind == RootKind::kThreadStorage || root.kind == RootKind::kAssociation);
  if (!root.name.file.empty()) {
    text += fmt::format(" ({})", format_line(root.name.file, root.name.line));
  } else if (has_remark && !root.detail.empty() && root.detail != root.name.name) {
    text += fmt::format(" ({})", root.detail);
  }
  return reason.empty() ? text : text + ": " + reason;
}

void write_fields_of(JsonWriter& json, const RootLabel& root) {
  const bool is_named_by_detail = root.kind == RootKind::kRegister && root.name.name.empty();
  json.field("kind", root_kind_name(root.kind))
      .name("name", is_named_by_detail ? root.detail : root.name.name);
  json.name("field", root.name.member.field);
  json.address("slot", unless_zero(root.slot));
  json.name("file", root.name.file).field("line", unless_zero(root.name.line));
  if (root.thread != 0 || root.name.thread_number) {
    json.field("thread", root.name.thread_number).field("thread_os_id", root.thread);
    json.name("thread_name", root.name.thread_name);
    json.field("frame", root.name.frame).name("function", root.name.function);
  }
  if (root.kind == RootKind::kRegister) json.name("register", root.detail);
  if (root.kind == RootKind::kRetained) json.field("retain_count", root.retain_count);
  if (is_named_by_runtime(root)) json.field("place", root.detail);
  if (root.why_unowned) json.field("owner_kind", owner_kind_name(*root.why_unowned));
  if (!root.stored_at.empty()) json.field("stored_at", root.stored_at);
  json.name("doubt", root.doubt()).field("description", text_of(root).plain());
}

void write_fields_of(JsonWriter& json, const TypeRow& row) {
  json.name("type", row.type)
      .name("qualified_name", row.qualified_name)
      .field("type_inferred", row.inferred);
  json.name("site", row.site).field("size", unless_zero(row.size));
  if (row.in_malloc) json.field("malloc", true);
}

}  // namespace inspector
