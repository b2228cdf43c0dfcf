#include "debugger/naming/coroutine_frames.h"

#include <algorithm>
#include <set>

#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

constexpr int kMaxDepth = 64;  // Of nested scopes.

// "request_1" without its number; nothing if the name does not end in one.
std::optional<std::string_view> without_number(std::string_view name) {
  const std::size_t mark = name.find_last_not_of("0123456789");
  if (mark == std::string_view::npos || mark + 1 == name.size() || name[mark] != '_') return {};
  return name.substr(0, mark);
}

// GCC passes the frame to the function as a parameter, and Clang describes it as a variable.
const Type* described_frame(Types& types, DebugInfo& source, Die function) {
  for (const Die& child : children_of(function)) {
    const std::string_view name = name_of(child);
    if (name != "__coro_frame" && name != "frame_ptr") continue;
    const Type& type = types.declared_for(source, child);
    return &types.defined(type.kind == TypeKind::kPointer ? *type.target : type);
  }
  return nullptr;
}

// Nothing for what the compiler keeps for itself.
std::optional<std::string_view> variable_name(const Field& field, bool is_from_gcc) {
  const std::string_view name = field.name;
  if (name == "_Coro_promise" || name == "__promise") return "promise";
  if (name.starts_with("_Coro_") || name.starts_with("__")) return std::nullopt;
  const std::optional<std::string_view> stem = without_number(name);
  if (!stem) return name;
  // GCC adds two numbers for the variable's scope.
  if (is_from_gcc) return without_number(*stem).value_or(name);
  // Clang names a value that it cannot trace to a variable after a made-up type, which may call a
  // pointer a number.
  const bool is_made_up = stem->empty() || *stem == field.type->name || *stem == "PointerType" ||
                          stem->starts_with("struct_") || stem->starts_with("class_");
  return is_made_up ? std::nullopt : std::optional(name);
}

// While the code is in `code`, a variable lies at `offset` from the address in a register.
struct Whereabouts {
  Die variable;
  AddressRange code;
  unsigned operation;  // It names the register.
  std::uint64_t offset;
};

void add_whereabouts(Die scope, std::vector<Whereabouts>& all, int depth = 0) {
  for (Die child : children_of(scope)) {
    if (tag_of(child) == DW_TAG_lexical_block && depth < kMaxDepth) {
      add_whereabouts(child, all, depth + 1);
    }
    Dwarf_Attribute location;
    if (dwarf_attr(&child, DW_AT_location, &location) == nullptr) continue;
    Dwarf_Addr base = 0;
    AddressRange code;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    for (ptrdiff_t at = 0; (at = dwarf_getlocations(&location, at, &base, &code.begin, &code.end,
                                                    &operations, &count)) > 0;) {
      if (count != 1 || operations->atom < DW_OP_breg0 || operations->atom > DW_OP_breg31) continue;
      // A single location holds throughout its scope, and not at every address.
      if (code.begin == 0 &&
          (dwarf_lowpc(&scope, &code.begin) != 0 || dwarf_highpc(&scope, &code.end) != 0)) {
        continue;
      }
      all.push_back({child, code, operations->atom, operations->number});
    }
  }
}

// An object's offset from the address in some register, and the identity of its type.
using PlacedObjects = std::set<std::pair<std::uint64_t, std::uint32_t>>;

// The objects whose destructors are inlined straight into the function that destroys a frame. That
// function has no objects of its own, so they are all in the frame.
void add_destroyed_objects(Types& types, DebugInfo& source, Die scope, PlacedObjects& destroyed,
                           int depth = 0) {
  for (const Die& child : children_of(scope)) {
    if (tag_of(child) == DW_TAG_lexical_block && depth < kMaxDepth) {
      add_destroyed_objects(types, source, child, destroyed, depth + 1);
    }
    if (tag_of(child) != DW_TAG_inlined_subroutine || !name_of(child).starts_with('~')) continue;
    std::vector<Whereabouts> all;
    add_whereabouts(child, all);
    for (const Whereabouts& one : all) {
      if (name_of(one.variable) != "this") continue;
      const Type& pointer = types.declared_for(source, one.variable);
      if (pointer.kind != TypeKind::kPointer) continue;
      destroyed.emplace(one.offset, types.defined(*pointer.target).identity);
    }
  }
}

// An optimising Clang may not describe the frame at all. But the promise has a fixed place in it,
// so the promise's location tells which register holds the frame's address. The variables that are
// found through the same register at the same time are in the frame too. So is a variable that has
// the offset and the type of a `destroyed` object, which helps when the promise has no location.
void add_located_variables(Types& types, DebugInfo& source, Die function,
                           const PlacedObjects& destroyed, std::vector<Field>& found) {
  constexpr std::uint64_t kLargestFrame = 1 << 24;
  const auto add = [&](std::string_view name, std::uint64_t offset, Die variable) {
    const auto is_same = [&](const Field& field) {
      return field.name == name && field.offset == offset;
    };
    if (name.empty() || std::ranges::any_of(found, is_same)) return;
    found.push_back({name, offset, &types.defined(types.declared_for(source, variable))});
  };
  std::uint64_t promise_offset = 0;
  for (const Die& child : children_of(function)) {
    if (name_of(child) != "__promise") continue;
    promise_offset = std::max(2 * kWordBytes, types.alignment(types.declared_for(source, child)));
    add("promise", promise_offset, child);
  }
  std::vector<Whereabouts> all;
  add_whereabouts(function, all);
  for (const Whereabouts& promise : all) {
    if (name_of(promise.variable) != "__promise" || promise.offset != promise_offset) continue;
    for (const Whereabouts& other : all) {
      if (other.operation == promise.operation && other.offset > promise.offset &&
          other.offset < kLargestFrame && other.code.begin < promise.code.end &&
          promise.code.begin < other.code.end) {
        add(name_of(other.variable), other.offset, other.variable);
      }
    }
  }
  for (const Whereabouts& one : all) {
    const Type& type = types.defined(types.declared_for(source, one.variable));
    if (one.operation != DW_OP_breg0 + dwarf_register::kStackPointer &&
        one.offset > promise_offset && one.offset < kLargestFrame &&
        destroyed.contains({one.offset, type.identity})) {
      add(name_of(one.variable), one.offset, one.variable);
    }
  }
}

std::vector<Field> located_variables(Types& types, LoadedModule& module, Die destroy,
                                     const std::string& coroutine) {
  DebugInfo& source = *module.debug_info();
  std::vector<Field> found;
  PlacedObjects destroyed;
  add_destroyed_objects(types, source, destroy, destroyed);
  add_located_variables(types, source, destroy, destroyed, found);
  for (const std::string& name : {coroutine, coroutine + ".resume"}) {
    const ElfSymbol* symbol = module.symbols().find(name);
    if (symbol == nullptr) continue;
    const std::vector<Die> scopes = source.scopes_at(symbol->value + module.bias());
    // Another file may have a static function of the same name.
    if (!scopes.empty() && scopes.front().cu == destroy.cu) {
      add_located_variables(types, source, scopes.front(), destroyed, found);
    }
  }
  // Variables of different scopes may share their room, and we cannot tell which is there now.
  std::vector<Field> sure;
  for (const Field& field : found) {
    const auto overlaps = [&](const Field& other) {
      return other.offset < field.offset + field.type->size &&
             field.offset < other.offset + other.type->size;
    };
    if (std::ranges::count_if(found, overlaps) == 1) sure.push_back(field);
  }
  return sure;
}

}  // namespace

const Type* coroutine_frame(Types& types, Address destroy) {
  LoadedModule* module = types.modules().at(destroy);
  if (module == nullptr) return nullptr;
  const ElfSymbol* symbol = module->symbols().containing(destroy - module->bias());
  if (symbol == nullptr || !symbol->is_function || symbol->value + module->bias() != destroy) {
    return nullptr;
  }
  const std::string_view linker_name = symbol->name;
  const std::size_t suffix = std::min(linker_name.find(".destroy"), linker_name.find(".cleanup"));
  if (suffix == std::string_view::npos) return nullptr;

  DebugInfo* source = module->debug_info();
  const std::vector<Die> scopes =
      source != nullptr ? source->scopes_at(destroy) : std::vector<Die>();
  std::string function = scopes.empty() ? "" : source->qualified_name(scopes.front());
  if (function.empty() || function.starts_with("_Z")) {
    function = source_name(linker_name.substr(0, suffix));
  }
  Type& frame = types.add({.kind = TypeKind::kStruct,
                           .name = short_type_name(function) + "() frame",
                           .qualified_name = function + "() frame"});
  std::vector<Field>& variables = frame.fields.emplace();
  const Type* described =
      scopes.empty() ? nullptr : described_frame(types, *source, scopes.front());
  if (described == nullptr) {
    if (scopes.empty()) return &frame;
    variables = located_variables(types, *module, scopes.front(),
                                  std::string(linker_name.substr(0, suffix)));
    std::ranges::sort(variables, {}, &Field::offset);
    if (!variables.empty()) frame.size = variables.back().offset + variables.back().type->size;
    return &frame;
  }
  frame.size = described->size;
  const std::vector<Field>& fields = types.fields(*described);
  const bool is_from_gcc = !fields.empty() && fields.front().name.starts_with("_Coro_");
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const Field& field = fields[index];
    if (const auto name = variable_name(field, is_from_gcc)) {
      variables.push_back({*name, field.offset, field.type});
    } else {
      // An unnamed gap, so that a variable of unknown size before it does not claim its slots.
      const Type& gap = types.add({.kind = TypeKind::kOpaque, .size = field.type->size});
      if (gap.size != 0) variables.push_back({"", field.offset, &gap});
    }
  }
  return &frame;
}

}  // namespace inspector
