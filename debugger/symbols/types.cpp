// Reading types, and finding them by name. Questions about their layout are in type_layout.cpp.
#include "debugger/symbols/types.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr int kMaxDepth = 64;

// Two C files may each have a `struct node` of their own, so a name does not identify a type. The
// members' names, which this lists, tell such types apart.
std::string member_signature(Die aggregate) {
  std::string signature;
  for (const Die& child : children_of(aggregate)) {
    if (tag_of(child) != DW_TAG_member || is_declaration(child)) continue;
    // The compilers name the vtable pointer differently.
    if (!name_of(child).starts_with("_vptr")) (signature += ' ') += name_of(child);
  }
  return signature;
}

// A dimension goes before those that the element already has: two of "int[3]" is "int[2][3]".
std::string with_dimension(std::string name, const Type& element, std::uint64_t count) {
  std::size_t at = name.size();
  for (const Type* inner = &element; inner->kind == TypeKind::kArray; inner = inner->target) {
    at = name.rfind('[', at - 1);
  }
  return name.insert(at, count != 0 ? fmt::format("[{}]", count) : "[]");
}

// The part of a qualified name before its last component, without template arguments.
std::string_view scopes_of(std::string_view name) {
  return name.substr(0, name.substr(0, name.find('<')).rfind(':') + 1);
}

// A lambda's class has no name. GCC lists members for it that tell. Clang may list none, but it
// calls it a class, and a program's own unnamed types are structs or have a typedef.
bool is_closure(DebugInfo& source, Die die) {
  if (!is_aggregate_tag(tag_of(die)) || !name_of(die).empty()) return false;
  for (const Die& child : children_of(die)) {
    if (tag_of(child) != DW_TAG_subprogram) continue;
    const std::string_view name = name_of(child);
    if (name.ends_with("<lambda>")) return true;
    if (name.starts_with("operator()") && has_flag(child, DW_AT_artificial)) return true;
  }
  Die unit;
  if (tag_of(die) != DW_TAG_class_type || has_flag(die, DW_AT_export_symbols) ||
      dwarf_diecu(&die, &unit, nullptr, nullptr) == nullptr ||
      text_of(unit, DW_AT_producer).starts_with("GNU ")) {
    return false;
  }
  const std::optional<Die> naming = source.naming_typedef(die);
  return !naming || source.qualified_name(*naming).starts_with("std::");
}

std::string closure_name(Die die) {
  const std::string file = file_of(die, DW_AT_decl_file);
  if (file.empty()) return "lambda";
  return fmt::format("lambda ({}:{})", file.substr(file.rfind('/') + 1),
                     number_of(die, DW_AT_decl_line).value_or(0));
}

}  // namespace

Types::Types(ModuleSet& modules) : modules_(modules) {
  opaque_ = &add({TypeKind::kOpaque, "void", "void"});
}

Type& Types::keep(Type type, const std::string& identity) {
  type.identity = identities_.emplace(identity, identities_.size()).first->second;
  return types_.emplace_back(std::move(type));
}

Type& Types::add(Type type) {
  const std::string identity = type.qualified_name;
  return keep(std::move(type), identity);
}

const Type& Types::pointer_to(const Type& target) {
  const Type*& pointer = pointers_[&target];
  if (pointer == nullptr) {
    pointer = &add({.kind = TypeKind::kPointer,
                    .name = target.name + '*',
                    .qualified_name = target.qualified_name + '*',
                    .size = kWordBytes,
                    .target = &target});
  }
  return *pointer;
}

const Type& Types::read_referred(DebugInfo& source, Die die, int depth) {
  const auto type = source.referred_type(die, DW_AT_type);
  return type ? read(source, *type, depth + 1) : opaque();
}

const Type& Types::read(DebugInfo& source, Die die, int depth) {
  if (const auto known = by_die_.find(die.addr); known != by_die_.end()) return *known->second;
  if (depth > kMaxDepth) return opaque();
  const Type& type = read_new(source, die, depth);
  by_die_[die.addr] = &type;
  return type;
}

const Type& Types::read_new(DebugInfo& source, Die die, int depth) {
  if (const auto in_type_unit = source.referred_type(die, DW_AT_signature)) {
    return read(source, *in_type_unit, depth + 1);
  }
  switch (tag_of(die)) {
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
      return read_referred(source, die, depth);
    case DW_TAG_typedef: {
      const Type& meant = read_referred(source, die, depth);
      // A struct without a tag may be in another unit than the typedef that names it. It then has
      // no name yet, and takes the typedef's here.
      const bool is_unnamed = meant.is_aggregate() && meant.name.starts_with("(unnamed");
      if (meant.kind != TypeKind::kScalar && !is_unnamed) return meant;
      Type& alias = types_.emplace_back(meant);  // "uintptr_t" says more than "unsigned long".
      alias.name = name_of(die);
      if (is_unnamed) alias.qualified_name = source.respell(source.qualified_name(die));
      return alias;
    }
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return pointer_to(read_referred(source, die, depth));
    case DW_TAG_array_type:
      return read_array(source, die, depth);
    case DW_TAG_subroutine_type:
      return add({TypeKind::kOpaque, "function", "function"});
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      return read_named(source, die);
    default:
      return opaque();
  }
}

const Type& Types::read_named(DebugInfo& source, Die die) {
  const int tag = tag_of(die);
  Type type{.kind = tag == DW_TAG_union_type ? TypeKind::kUnion
                    : is_aggregate_tag(tag)  ? TypeKind::kStruct
                                             : TypeKind::kScalar,
            .size = number_of(die, DW_AT_byte_size).value_or(0),
            .source = &source,
            .die = die};
  const std::optional<Die> naming = name_of(die).empty() ? source.naming_typedef(die) : die;
  type.is_closure = is_closure(source, die);
  if (type.is_closure) {
    type.name = type.qualified_name = closure_name(die);
  } else if (naming) {
    type.qualified_name = source.respell(source.qualified_name(*naming));
    type.name = short_type_name(type.qualified_name);
  } else {
    type.name = type.qualified_name = type.kind == TypeKind::kUnion    ? "(unnamed union)"
                                      : type.kind == TypeKind::kStruct ? "(unnamed struct)"
                                                                       : "(unnamed enum)";
  }
  type.is_declared_only = type.is_aggregate() && is_declaration(die);
  if (!type.is_aggregate() || type.is_declared_only) return add(std::move(type));
  const std::string identity =
      fmt::format("{} {}{}", type.qualified_name, type.size, member_signature(die));
  return keep(std::move(type), identity);
}

const Type& Types::read_array(DebugInfo& source, Die die, int depth) {
  const Type* element = &defined(read_referred(source, die, depth));
  const std::vector<Die> dimensions = children_of(die);
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension) {
    if (tag_of(*dimension) != DW_TAG_subrange_type) continue;
    std::uint64_t count = element_count(*dimension);
    std::uint64_t size = 0;
    if (__builtin_mul_overflow(count, element->size, &size)) count = size = 0;
    element = &add({.kind = TypeKind::kArray,
                    .name = with_dimension(element->name, *element, count),
                    .qualified_name = with_dimension(element->qualified_name, *element, count),
                    .size = size,
                    .target = element,
                    .count = count});
  }
  return *element;
}

bool Types::matches(DebugInfo& source, Die die, const std::string& name, Match match) {
  // In C, `struct node` and a typedef `node` may be different things.
  if ((tag_of(die) == DW_TAG_typedef) != (match == Match::kTypedef)) return false;
  // We check the entry's own name first, because finding its scopes means indexing its whole unit.
  std::string& own = own_names_[die.addr];
  if (own.empty()) own = source.respell(source.own_name(die));
  const auto qualified = [&] { return source.respell(source.qualified_name(die)); };
  if (match == Match::kTag || match == Match::kTypedef) {
    return name.ends_with(own) && qualified() == name;
  }
  const auto& optional_scopes = source.inline_namespaces();
  const std::string written = short_type_name(name);
  const std::string shown = short_type_name(own);
  const bool leaves_out_more = match == Match::kDefaultsLeftOut || match == Match::kScopesLeftOut;
  if (leaves_out_more ? !abbreviates(written, shown, {}) : written != shown) return false;
  if (match == Match::kScopesLeftOut) {
    return abbreviates(scopes_of(name), scopes_of(qualified()), optional_scopes) &&
           name.ends_with('>');
  }
  return abbreviates(name, qualified(), optional_scopes);
}

std::vector<const Type*> Types::named_in(DebugInfo& source, std::string name, Match match) {
  std::vector<const Type*> found;
  const auto candidates = source.types().find(bare_name(name));
  if (candidates == source.types().end()) return found;
  name = source.respell(name);
  for (const Die& die : candidates->second) {
    if (!matches(source, die, name, match)) continue;
    const Type& type = match != Match::kTypedef ? of(source, die) : defined(of(source, die));
    if (std::none_of(found.begin(), found.end(),
                     [&](const Type* other) { return other->identity == type.identity; })) {
      found.push_back(&type);
    }
  }
  return found;
}

std::vector<const Type*> Types::named(std::string_view qualified_name) {
  std::string name = normal_type_name(qualified_name);
  for (const std::string_view keyword : {"struct ", "class ", "union ", "enum "}) {
    if (name.starts_with(keyword)) name.erase(0, keyword.size());
  }
  const std::size_t stars = name.size() - (name.find_last_not_of('*') + 1);
  name.resize(name.size() - stars);

  std::vector<const Type*> found;
  for (const auto& module : modules_.all()) {
    if (!found.empty()) break;
    if (module->is_runtime() || module->debug_info() == nullptr) continue;
    for (const Match match : {Match::kTag, Match::kTypedef, Match::kLibraryDefaultsLeftOut,
                              Match::kDefaultsLeftOut, Match::kScopesLeftOut}) {
      if (found.empty()) found = named_in(*module->debug_info(), name, match);
    }
  }
  if (name == "void" && stars != 0) found.push_back(&opaque());
  for (const Type*& type : found) {
    for (std::size_t star = 0; star < stars; ++star) type = &pointer_to(*type);
  }
  return found;
}

const Type& Types::find_definition(const Type& type) {
  if (type.definition != nullptr) return *type.definition;
  // Clang leaves std::string's definition to libstdc++, whose debug info few machines have.
  if (type.name == "string" && type.source->qualified_name(type.die).starts_with("std::__cxx11")) {
    constexpr std::uint64_t kStringBytes = 32;
    Type& string = add({TypeKind::kStruct, type.name, type.qualified_name, kStringBytes});
    string.fields = {
        {"", 0, &pointer_to(add({TypeKind::kScalar, "char", "char", 1}))},
        {"", kWordBytes, &add({TypeKind::kOpaque, "", "", kStringBytes - kWordBytes})}};
    return *(type.definition = &string);
  }
  std::vector<const Type*> found = named_in(*type.source, type.qualified_name, Match::kTag);
  // The same can happen under libc++. Choices reads such a string without knowing its members.
  if (found.empty() && type.name == "string" &&
      type.source->qualified_name(type.die).starts_with("std::__1::")) {
    found.push_back(&add({TypeKind::kStruct, type.name, type.qualified_name, 3 * kWordBytes}));
  }
  if (found.empty()) {
    for (const auto& module : modules_.all()) {
      DebugInfo* other = module->is_runtime() ? nullptr : module->debug_info();
      if (other == nullptr || other == type.source) continue;
      for (const Type* match : named_in(*other, type.qualified_name, Match::kTag)) {
        if (found.empty() || found.front()->identity != match->identity) found.push_back(match);
      }
    }
  }
  type.definition = found.size() == 1 ? found.front() : &type;
  return *type.definition;
}

}  // namespace inspector
