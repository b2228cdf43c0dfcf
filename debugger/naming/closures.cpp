#include "debugger/naming/closures.h"

#include "debugger/naming/containers.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

// libstdc++ keeps a closure inside the std::function if it is small and trivially copyable.
std::optional<bool> is_stored_inside(Types& types, const Type& handler, const Type& closure) {
  if (closure.size > 2 * kWordBytes) return false;
  if (!closure.is_aggregate()) return true;
  std::vector<const Type*> classes = types.bases(handler);
  classes.push_back(&handler);
  for (const Type* each : classes) {
    if (each->source == nullptr) continue;
    for (const Die& child : children_of(each->die)) {
      if (name_of(child) != "__stored_locally") continue;
      if (const auto value = number_of(child, DW_AT_const_value)) return *value != 0;
    }
  }
  // Clang may leave that constant out, but it says whether a class is passed in registers.
  const auto passing = number_of(closure.die, DW_AT_calling_convention);
  if (!passing) return std::nullopt;
  return *passing == DW_CC_pass_by_value && types.alignment(closure) <= kWordBytes;
}

struct Code {
  DebugInfo* source;
  Die function;
};

std::optional<Code> code_at(Types& types, Address pc) {
  LoadedModule* module = types.modules().at(pc);
  DebugInfo* source = module != nullptr && !module->is_runtime() ? module->debug_info() : nullptr;
  const std::vector<Die> scopes = source != nullptr ? source->scopes_at(pc) : std::vector<Die>();
  return scopes.empty() ? std::nullopt : std::optional(Code{source, scopes[0]});
}

}  // namespace

const Type* class_of_code(Types& types, Address pc) {
  const std::optional<Code> code = code_at(types, pc);
  const std::optional<Die> parent = code ? code->source->parent_of(code->function) : std::nullopt;
  if (!code || !parent || !is_aggregate_tag(tag_of(*parent))) return nullptr;
  return &types.defined(types.of(*code->source, *parent));
}

const Type* closure_of_caller(Types& types, Address caller) {
  const std::optional<Code> code = code_at(types, caller);
  // A linker may have merged the function with one of another name that has the same code.
  if (!code || bare_name(name_of(code->function)) != "call") return nullptr;
  const Die described = referred_to(code->function, DW_AT_abstract_origin).value_or(code->function);
  for (const Die& child : children_of(described)) {
    if (tag_of(child) != DW_TAG_template_type_parameter) continue;
    const Type& closure = types.defined(types.declared_for(*code->source, child));
    return closure.size != 0 ? &closure : nullptr;
  }
  return nullptr;
}

std::optional<ManagedClosure> closure_of_manager(Types& types, Address manager) {
  const Type* handler = class_of_code(types, manager);
  if (handler == nullptr || !handler->qualified_name.starts_with("std::_Function_")) return {};
  const std::vector<const Type*> arguments = types.template_arguments(*handler);
  if (arguments.empty()) return std::nullopt;
  const Type& closure = types.defined(*arguments.back());
  if (closure.size == 0) return std::nullopt;
  const std::optional<bool> is_inside = is_stored_inside(types, *handler, closure);
  return is_inside ? std::optional(ManagedClosure{&closure, *is_inside}) : std::nullopt;
}

std::optional<Field> closure_of_vtable(Types& types, MemoryCache& memory, Address vtable) {
  // We ask the function that copies the wrapper. It stores the wrapper's own vtable, so no linker
  // can have merged it with that of another closure.
  constexpr std::uint64_t kCloneEntry = 3;
  const Type* wrapper =
      class_of_code(types, memory.word(vtable + kCloneEntry * kWordBytes).value_or(0));
  if (wrapper == nullptr || !wrapper->qualified_name.starts_with("std::__function::__func<")) {
    return std::nullopt;
  }
  const std::vector<const Type*> arguments = types.template_arguments(*wrapper);
  std::optional<Field> closure = find_member(types, *wrapper, {"__f_", "__func_"});
  if (arguments.empty() || !closure) return std::nullopt;
  closure->type = &types.defined(*arguments.front());
  return closure->type->size != 0 ? closure : std::nullopt;
}

}  // namespace inspector
