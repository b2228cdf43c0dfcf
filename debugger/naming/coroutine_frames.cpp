#include "debugger/naming/coroutine_frames.h"

#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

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
  if (described == nullptr) return &frame;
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
