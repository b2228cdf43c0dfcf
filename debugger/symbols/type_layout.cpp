// The part of Types that looks inside structs and classes.
#include <algorithm>

#include "debugger/symbols/expression.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/types.h"

namespace inspector {
namespace {

// Damaged DWARF can make a struct contain itself.
constexpr int kMaxDepth = 32;
constexpr std::size_t kMaxRelatives = 4096;

bool is_virtual_base(Die die) {
  return tag_of(die) == DW_TAG_inheritance && number_of(die, DW_AT_virtuality).value_or(0) != 0;
}

bool takes_room(Die die) {
  return tag_of(die) == DW_TAG_inheritance ||
         (tag_of(die) == DW_TAG_member && !is_declaration(die));
}

std::optional<Address> member_address(const Target& target, Die member, Address object) {
  if (const auto bits = number_of(member, DW_AT_data_bit_offset)) return object + *bits / 8;
  Dwarf_Attribute location;
  if (dwarf_attr(&member, DW_AT_data_member_location, &location) == nullptr) return object;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation(&location, &operations, &count) != 0) return std::nullopt;
  return evaluate_address({operations, count}, {.target = target, .object = object});
}

}  // namespace

const std::vector<Field>& Types::fields(const Type& type) {
  if (type.fields) return *type.fields;
  std::vector<Field> found;
  type.fields.emplace();  // Ends the recursion if damaged DWARF puts a struct inside itself.
  if (type.is_aggregate() && type.source != nullptr) {
    for (const Die& child : children_of(type.die)) {
      if (!takes_room(child) || is_virtual_base(child)) continue;
      const auto offset = member_address(modules_.target(), child, 0);
      if (!offset) continue;
      const bool is_base = tag_of(child) == DW_TAG_inheritance;
      std::string_view name = name_of(child);
      // GCC calls the capture of `doc` "__doc".
      if (type.is_closure && name.starts_with("__")) name.remove_prefix(2);
      const Type& member = declared_for(*type.source, child);
      // The members of an anonymous struct are the class's own. libc++ groups its members so.
      if (name.empty() && !is_base && type.kind == TypeKind::kStruct && !type.is_closure &&
          member.name == "(unnamed struct)") {
        for (Field inner : fields(member)) {
          inner.offset += *offset;
          found.push_back(inner);
        }
        continue;
      }
      found.push_back({name, *offset, &member, is_base});
    }
  }
  return type.fields.emplace(std::move(found));
}

std::vector<const Type*> Types::bases(const Type& type) {
  std::vector<const Type*> found{&type};
  for (std::size_t next = 0; next < found.size() && found.size() < kMaxRelatives; ++next) {
    const Type& derived = *found[next];
    if (!derived.is_aggregate() || derived.source == nullptr) continue;
    for (const Die& child : children_of(derived.die)) {
      if (tag_of(child) != DW_TAG_inheritance) continue;
      const Type* base = &defined(declared_for(*derived.source, child));
      if (std::find(found.begin(), found.end(), base) == found.end()) found.push_back(base);
    }
  }
  found.erase(found.begin());
  return found;
}

const Type& Types::with_virtual_bases(const Type& type, Address object) {
  std::vector<Field> all = fields(type);
  std::vector<std::pair<const Type*, Address>> parts{{&type, object}};
  for (std::size_t next = 0; next < parts.size() && parts.size() < kMaxRelatives; ++next) {
    const auto [part, address] = parts[next];
    if (!part->is_aggregate() || part->source == nullptr) continue;
    for (const Die& child : children_of(part->die)) {
      if (tag_of(child) != DW_TAG_inheritance) continue;
      const auto place = member_address(modules_.target(), child, address);
      if (!place || *place - object >= type.size) continue;
      const Type* base = &defined(declared_for(*part->source, child));
      parts.emplace_back(base, *place);
      const bool is_placed = std::any_of(all.begin(), all.end(),
                                         [&](const Field& field) { return field.type == base; });
      if (is_virtual_base(child) && !is_placed) {
        all.push_back({"", *place - object, base, /*is_base=*/true});
      }
    }
  }
  if (all.size() == fields(type).size()) return type;
  Type& whole = types_.emplace_back(type);
  whole.fields = std::move(all);
  return whole;
}

std::vector<const Type*> Types::template_arguments(const Type& type) {
  std::vector<const Type*> arguments;
  if (!type.is_aggregate() || type.source == nullptr) return arguments;
  for (const Die& child : children_of(type.die)) {
    if (tag_of(child) != DW_TAG_template_type_parameter) continue;
    arguments.push_back(&declared_for(*type.source, child));
  }
  return arguments;
}

std::uint64_t Types::alignment(const Type& type, int depth) {
  if (depth > kMaxDepth) return 1;
  if (type.kind == TypeKind::kArray) return alignment(*type.target, depth + 1);
  if (!type.is_aggregate()) return std::max<std::uint64_t>(type.size, 1);
  const Type& whole = defined(type);
  if (whole.is_declared_only || whole.name == "string") return kWordBytes;
  std::uint64_t most = 1;
  if (whole.source != nullptr) {
    most = std::max(most, number_of(whole.die, DW_AT_alignment).value_or(1));
    for (const Die& child : children_of(whole.die)) {
      if (takes_room(child)) most = std::max(most, number_of(child, DW_AT_alignment).value_or(1));
    }
  }
  for (const Field& field : fields(whole)) most = std::max(most, alignment(*field.type, depth + 1));
  return most;
}

bool Types::is_polymorphic(const Type& type) {
  std::vector<const Type*> classes = bases(type);
  classes.push_back(&type);
  return std::any_of(classes.begin(), classes.end(), [&](const Type* each) {
    const std::vector<Field>& members = fields(*each);
    return std::any_of(members.begin(), members.end(),
                       [](const Field& field) { return field.name.starts_with("_vptr"); });
  });
}

bool Types::has_flexible_tail(const Type& type) {
  const Type* last = &type;
  for (int depth = 0; depth < kMaxDepth && last->kind == TypeKind::kStruct; ++depth) {
    if (fields(*last).empty()) return false;
    last = fields(*last).back().type;
  }
  // Before C99, and in C++, a flexible member is written [1].
  return last != &type && last->kind == TypeKind::kArray && last->count <= 1;
}

bool Types::starts_with(const Type& whole, const Type& head, int depth) {
  if (whole.identity == head.identity) return true;
  if (head.is_declared_only && whole.qualified_name == head.qualified_name) return true;
  if (depth > kMaxDepth) return false;
  if (whole.kind == TypeKind::kArray) return starts_with(*whole.target, head, depth + 1);
  const std::vector<Field>& members = fields(whole);
  return std::any_of(members.begin(), members.end(), [&](const Field& field) {
    return field.offset == 0 && starts_with(defined(*field.type), head, depth + 1);
  });
}

const Types::DiesByName& Types::structs_by_head(DebugInfo& source) {
  if (const auto known = structs_by_head_.find(&source); known != structs_by_head_.end()) {
    return known->second;
  }
  DiesByName by_head;
  for (const auto& [name, dies] : source.types()) {
    for (Die die : dies) {
      // A struct without a tag is in the index by its typedef.
      if (dwarf_peel_type(&die, &die) != 0 || !is_aggregate_tag(tag_of(die))) continue;
      Die child;
      bool has_child = dwarf_child(&die, &child) == 0;
      while (has_child && !takes_room(child)) has_child = dwarf_siblingof(&child, &child) == 0;
      auto head = has_child ? referred_to(child, DW_AT_type) : std::nullopt;
      if (!head || dwarf_peel_type(&*head, &*head) != 0) continue;
      if (is_aggregate_tag(tag_of(*head))) by_head[name_of(*head)].push_back(die);
    }
  }
  return structs_by_head_[&source] = std::move(by_head);
}

const std::vector<const Type*>& Types::extensions_of(const Type& head) {
  if (const auto known = extensions_.find(&head); known != extensions_.end()) return known->second;
  std::vector<const Type*> found{&head};
  for (std::size_t next = 0; next < found.size() && found.size() < kMaxRelatives; ++next) {
    if (head.source == nullptr) break;
    const DiesByName& by_head = structs_by_head(*head.source);
    const auto candidates = by_head.find(name_of(found[next]->die));
    if (candidates == by_head.end()) continue;
    for (const Die& die : candidates->second) {
      const Type& larger = of(*head.source, die);
      const bool is_new = std::none_of(found.begin(), found.end(), [&](const Type* other) {
        return other->identity == larger.identity;
      });
      if (is_new && starts_with(larger, head)) found.push_back(&larger);
    }
  }
  found.erase(found.begin());
  return extensions_[&head] = std::move(found);
}

}  // namespace inspector
