// The part of DebugInfo that names entries. A type must get the same name whichever compiler
// described it, because a vtable or a recorded type leads to its fields only by that name.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/symbols/debug_info.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

// Damaged DWARF can nest without end, or refer in a circle.
constexpr int kMaxDepth = 256;
constexpr std::size_t kMaxNameBytes = 1 << 16;

// The value of an enumerator or a template argument, in decimal; empty if it has none.
std::string constant_of(Die die) {
  Dwarf_Attribute value;
  if (dwarf_attr(&die, DW_AT_const_value, &value) == nullptr) return {};
  const unsigned form = dwarf_whatform(&value);
  if (Dwarf_Sword number = 0; (form == DW_FORM_sdata || form == DW_FORM_implicit_const) &&
                              dwarf_formsdata(&value, &number) == 0) {
    return std::to_string(number);
  }
  const auto number = number_of(die, DW_AT_const_value);
  return number ? std::to_string(*number) : std::string();
}

bool is_template_parameter(int tag) {
  return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
         tag == DW_TAG_GNU_template_template_param;
}

// Nothing if the entry is no template's instance. The list is empty for "tuple<>".
std::optional<std::vector<Die>> template_parameters_of(Die die) {
  std::optional<std::vector<Die>> parameters;
  for (const Die& child : children_of(die)) {
    const bool is_pack = tag_of(child) == DW_TAG_GNU_template_parameter_pack;
    if (!is_pack && !is_template_parameter(tag_of(child))) continue;
    if (!parameters) parameters.emplace();
    for (const Die& each : is_pack ? children_of(child) : std::vector{child}) {
      parameters->push_back(each);
    }
  }
  return parameters;
}

}  // namespace

// As C++ writes a type: `declarator` is what has been built so far around the absent variable.
std::string DebugInfo::spell_type(std::optional<Die> type, std::string declarator, int depth) {
  if (!type) return "void" + declarator;
  if (depth > kMaxDepth || declarator.size() > kMaxNameBytes) return "?";
  const auto spell_inner = [&](std::string around) {
    return spell_type(referred_type(*type, DW_AT_type), std::move(around), depth + 1);
  };
  const auto bracketed = [&] {
    return declarator.empty() || declarator.starts_with('[') ? declarator : '(' + declarator + ')';
  };
  switch (tag_of(*type)) {
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
      return spell_inner(declarator);
    case DW_TAG_pointer_type:
      return spell_inner('*' + declarator);
    case DW_TAG_reference_type:
      return spell_inner('&' + declarator);
    case DW_TAG_rvalue_reference_type:
      return spell_inner("&&" + declarator);
    case DW_TAG_ptr_to_member_type:
      return spell_inner(fmt::format(
          " {}::*{}", spell_type(referred_type(*type, DW_AT_containing_type), "", depth + 1),
          declarator));
    case DW_TAG_array_type: {
      std::string dimensions;
      for (const Die& subrange : children_of(*type)) {
        const std::uint64_t count = element_count(subrange);
        dimensions += count != 0 ? fmt::format("[{}]", count) : "[]";
      }
      return spell_inner(bracketed() + dimensions);
    }
    case DW_TAG_subroutine_type: {
      std::string parameters;
      for (const Die& parameter : children_of(*type)) {
        if (has_flag(parameter, DW_AT_artificial)) continue;  // A member function's `this`.
        if (!parameters.empty()) parameters += ", ";
        parameters += tag_of(parameter) == DW_TAG_unspecified_parameters
                          ? "..."
                          : spell_type(referred_type(parameter, DW_AT_type), "", depth + 16);
      }
      return spell_inner(fmt::format("{}({})", bracketed(), parameters));
    }
    default:
      return qualified_name(*type, depth + 1) + declarator;
  }
}

std::string DebugInfo::spell_argument(Die parameter, int depth) {
  if (tag_of(parameter) == DW_TAG_GNU_template_template_param) {
    return std::string(text_of(parameter, DW_AT_GNU_template_name));
  }
  std::string type = spell_type(referred_type(parameter, DW_AT_type), "", depth);
  if (tag_of(parameter) == DW_TAG_template_type_parameter) return type;
  const std::string value = constant_of(parameter);
  if (type == "bool") return value == "0" ? "false" : "true";
  return fmt::format("({}){}", type, value);
}

// With -gsimple-template-names a name lacks its arguments, which are only in the entry's children.
std::string DebugInfo::own_name(Die die, int depth) {
  if (const auto in_type_unit = referred_type(die, DW_AT_signature)) die = *in_type_unit;
  const std::string_view name = name_of(die);
  const bool may_be_template = is_aggregate_tag(tag_of(die)) || tag_of(die) == DW_TAG_subprogram ||
                               tag_of(die) == DW_TAG_inlined_subroutine;
  if (!may_be_template || name.empty() || name.find('<') != std::string_view::npos) {
    return std::string(name);
  }
  if (const auto origin = referred_to(die, DW_AT_abstract_origin)) die = *origin;
  // The entry is made first, so that a type that is its own argument ends the recursion.
  const auto [entry, is_new] = template_arguments_.try_emplace(die.addr);
  std::string& arguments = entry->second;
  if (const auto parameters = is_new ? template_parameters_of(die) : std::nullopt) {
    std::string list;
    for (const Die& parameter : *parameters) {
      if (list.size() > kMaxNameBytes) break;
      list += (list.empty() ? "" : ", ") + spell_argument(parameter, depth + 1);
    }
    arguments = normal_type_name('<' + list + '>');
  }
  return std::string(name) + arguments;
}

std::string DebugInfo::qualified_name(Die die, int depth) {
  if (const auto in_type_unit = referred_type(die, DW_AT_signature)) die = *in_type_unit;
  // A struct without a tag goes by its typedef.
  if (name_of(die).empty()) die = naming_typedef(die).value_or(die);
  std::string name = own_name(die, depth);
  if (name.empty()) return name;
  for (; depth < kMaxDepth; ++depth) {
    const auto parent = parent_of(die);
    if (!parent) break;
    die = referred_type(*parent, DW_AT_signature).value_or(*parent);
    if (tag_of(die) == DW_TAG_subprogram || tag_of(die) == DW_TAG_lexical_block) break;
    const std::string scope = own_name(die, depth);
    if (!scope.empty()) name.insert(0, scope + "::");
  }
  return name;
}

std::string DebugInfo::enumerator_name(const std::string& enumeration, std::string_view value) {
  const auto candidates = types().find(bare_name(enumeration));
  if (candidates == types().end()) return {};
  for (Die die : candidates->second) {
    if (tag_of(die) == DW_TAG_typedef) die = referred_type(die, DW_AT_type).value_or(die);
    if (tag_of(die) != DW_TAG_enumeration_type) continue;
    if (normal_type_name(qualified_name(die)) != enumeration) continue;
    for (const Die& enumerator : children_of(die)) {
      if (tag_of(enumerator) != DW_TAG_enumerator || constant_of(enumerator) != value) continue;
      // The enumerators of a plain enum are in the scope around it.
      const std::string scope =
          has_flag(die, DW_AT_enum_class)
              ? enumeration + "::"
              : enumeration.substr(0, enumeration.size() - bare_name(enumeration).size());
      return scope + std::string(name_of(enumerator));
    }
  }
  return {};
}

std::string DebugInfo::respell(std::string_view type_name) {
  return with_enumerators(normal_type_name(type_name),
                          [this](const std::string& enumeration, std::string_view value) {
                            const std::pair key(enumeration, std::string(value));
                            if (!enumerators_.contains(key))
                              enumerators_[key] = enumerator_name(enumeration, value);
                            return enumerators_[key];
                          });
}

}  // namespace inspector
