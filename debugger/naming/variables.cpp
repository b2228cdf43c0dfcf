#include "debugger/naming/variables.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/heap/memory_cache.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

VariableSlot named_by_symbol(const ElfSymbol& symbol, std::uint64_t offset) {
  VariableSlot found{.name = {source_name(symbol.name)}};
  if (symbol.size > kWordBytes) found.name.member.field = fmt::format("+{}", offset);
  return found;
}

std::string describe_vacant_slot(std::optional<Die> other_owner) {
  const std::string doubt = "stack slot with no variable: may be stale";
  if (!other_owner || name_of(*other_owner).empty()) return doubt;
  const std::string file = file_of(*other_owner, DW_AT_decl_file);
  return fmt::format("{}; {} ({}:{}) uses it while in scope", doubt, name_of(*other_owner),
                     file.substr(file.rfind('/') + 1),
                     number_of(*other_owner, DW_AT_decl_line).value_or(0));
}

DebugInfo* program_debug_info(LoadedModule* module) {
  return module != nullptr && !module->is_runtime() ? module->debug_info() : nullptr;
}

}  // namespace

const std::vector<Register>& Variables::ThreadState::registers() const {
  return is_parked() || in_target == nullptr ? in_heap.interrupted_registers : in_target->registers;
}

Variables::Variables(const Target& target, const Symbols& symbols, const Heap& heap, Types& types)
    : target_(target),
      symbols_(symbols),
      heap_(heap),
      types_(types),
      scopes_(symbols.modules(), types) {}

std::map<std::uint64_t, Variables::ThreadState>& Variables::threads() {
  if (threads_) return *threads_;
  std::map<std::uint64_t, ThreadState> threads;
  for (const Thread& thread : target_.threads()) threads[thread.os_id].in_target = &thread;
  for (const HeapThread& thread : heap_.threads()) threads[thread.os_id].in_heap = thread;
  for (auto& [os_id, thread] : threads) thread.os_id = os_id;
  return threads_.emplace(std::move(threads));
}

CallStack& Variables::present_stack(ThreadState& thread) {
  if (thread.present == nullptr) {
    thread.present = std::make_unique<CallStack>(
        scopes_, thread.in_target != nullptr ? thread.in_target->registers : thread.registers());
  }
  return *thread.present;
}

CallStack& Variables::own_stack(ThreadState& thread) {
  if (!thread.is_parked()) return present_stack(thread);
  if (thread.interrupted == nullptr) {
    thread.interrupted = std::make_unique<CallStack>(scopes_, thread.registers());
  }
  return *thread.interrupted;
}

const std::vector<ThreadStorageBlock>& Variables::storage(ThreadState& thread) {
  if (thread.storage) return *thread.storage;
  if (!thread_storage_) thread_storage_.emplace(symbols_);
  std::optional<Address> pointer;
  if (thread.in_target != nullptr) pointer = find_thread_pointer(thread.in_target->registers);
  if (!pointer) pointer = find_thread_pointer(thread.registers());
  return thread.storage.emplace(thread_storage_->blocks(pointer.value_or(0)));
}

bool Variables::stack_covers(const ThreadState& thread, Address slot) const {
  const auto& live = thread.in_heap.live_stacks;
  if (std::any_of(live.begin(), live.end(), [&](auto range) { return range.contains(slot); })) {
    return true;
  }
  if (!thread.in_heap.stack.empty()) return thread.in_heap.stack.contains(slot);
  const std::optional<Address> top = find_stack_pointer(thread.registers());
  const Region* region = top ? region_containing(target_, *top) : nullptr;
  return region != nullptr && region->range.contains(slot);
}

void Variables::name_thread(std::uint64_t os_id, RootName& name) {
  const auto thread = threads().find(os_id);
  if (thread == threads().end() || thread->second.in_target == nullptr) return;
  name.thread_number = thread->second.in_target->number;
  name.thread_name = thread->second.in_target->name;
}

std::optional<VariableSlot> Variables::in_debug_info(DebugInfo& source,
                                                     const std::vector<StaticVariable>& variables,
                                                     Address address, Address slot, Want want) {
  const auto after =
      std::partition_point(variables.begin(), variables.end(),
                           [&](const auto& each) { return each.address <= address; });
  if (after == variables.begin()) return std::nullopt;
  const StaticVariable& variable = after[-1];
  const Type& type = types_.defined(types_.declared_for(source, variable.die));
  const std::uint64_t into = address - variable.address;
  const std::uint64_t size = variable.size != 0 ? variable.size : type.size;
  if ((into != 0 && into >= size) || name_of(variable.die).empty()) return std::nullopt;
  VariableSlot found{.type = &type, .offset = variable.offset + into};
  if (variable.offset == 0 && size >= type.size) found.start = slot - into;
  if (want == Want::kTypeAndName) {
    found.name.name = source.qualified_name(variable.die);
    found.name.file = file_of(variable.die, DW_AT_decl_file);
    found.name.line = static_cast<int>(number_of(variable.die, DW_AT_decl_line).value_or(0));
  }
  return found;
}

VariableSlot Variables::in_module(LoadedModule& module, Address slot, Want want) {
  if (DebugInfo* source = program_debug_info(&module)) {
    if (auto found = in_debug_info(*source, source->globals(), slot, slot, want)) return *found;
  }
  if (want == Want::kType && !module.layout().is_program) return {};
  const Address linked = slot - module.bias();
  const ElfSymbol* symbol = module.symbols().containing(linked);
  if (symbol == nullptr) return {.name = {module.name_with_offset(slot)}};
  VariableSlot found = named_by_symbol(*symbol, linked - symbol->value);
  if (!module.layout().is_program) return found;

  // When a program uses a library's variable, the linker may copy the variable into the program.
  // Only the library's debug info describes it, so we look it up there.
  for (const auto& library : symbols_.modules().all()) {
    if (library->layout().is_program || library->is_runtime() || !symbol->is_global) continue;
    const ElfSymbol* original = library->symbols().find(found.name.name);
    if (original == nullptr || !original->is_global || original->size != symbol->size) continue;
    found = in_module(*library, library->bias() + original->value + linked - symbol->value, want);
    if (found.start != 0) found.start = slot - found.offset;
    return found;
  }
  return found;
}

// A key is named by the global of type pthread_key_t that holds it, if there is exactly one.
std::string Variables::key_name(std::uint32_t key) {
  if (const auto known = key_names_.find(key); known != key_names_.end()) return known->second;
  std::vector<std::string> names;
  for (const auto& module : symbols_.modules().all()) {
    DebugInfo* source = program_debug_info(module.get());
    if (source == nullptr) continue;
    for (const StaticVariable& global : source->globals()) {
      const auto type = referred_to(global.die, DW_AT_type);
      if (type && name_of(*type) == "pthread_key_t" &&
          target_.read_value<std::uint32_t>(global.address) == key) {
        names.push_back(source->qualified_name(global.die));
      }
    }
  }
  return key_names_[key] = fmt::format("pthread_getspecific({})",
                                       names.size() == 1 ? names.front() : std::to_string(key));
}

std::optional<VariableSlot> Variables::in_thread_storage(ThreadState& thread, Address slot,
                                                         Want want) {
  for (const ThreadStorageBlock& block : storage(thread)) {
    if (!block.range.contains(slot)) continue;
    const std::uint64_t offset = slot - block.range.begin;
    std::optional<VariableSlot> found;
    if (DebugInfo* source = program_debug_info(block.module)) {
      found = in_debug_info(*source, source->thread_locals(), offset, slot, want);
    }
    if (want == Want::kType) return found.value_or(VariableSlot());
    if (const auto key = block.key_at(slot)) found = {.name = {key_name(*key)}};
    if (!found && block.module != nullptr) {
      const ElfSymbol* symbol = block.module->symbols().thread_local_containing(offset);
      found = symbol != nullptr
                  ? named_by_symbol(*symbol, offset - symbol->value)
                  : VariableSlot{.name = {fmt::format("{}+{:#x}", block.module->name(), offset)}};
    }
    if (!found) found.emplace();
    name_thread(thread.os_id, found->name);
    return found;
  }
  return std::nullopt;
}

std::uint32_t Variables::machine_frame_number(ThreadState& thread, CallStack& stack,
                                              std::size_t frame) {
  // A debugger also counts the frames of the handler in which the collector parked the thread.
  const Address frame_address = stack.frames()[frame].stack.end;
  CallStack& present = present_stack(thread);
  const auto same = &present != &stack ? present.frame_holding(frame_address - 1) : frame;
  const FrameNumber own = same ? present.number(*same) : stack.number(frame);
  // Debuggers differ in the tail calls that they show, and LLDB drops one of the collector's frames
  // at some places where a thread can be parked. Asking is slow, so it is kept to those two cases.
  if (!own.counts_tail_calls && &present == &stack) return own.number;
  const auto [known, is_new] = thread.frame_numbers.try_emplace(frame_address, own.number);
  if (is_new)
    known->second = target_.frame_number(thread.os_id, frame_address).value_or(own.number);
  return known->second;
}

VariableSlot Variables::in_frame(ThreadState& thread, CallStack& stack, const FramePlace& place,
                                 Want want) {
  VariableSlot found{.offset = place.offset, .is_local = true};
  if (place.variable != nullptr) {
    found.type = place.variable->type;
    found.may_be_unset = place.variable->may_be_unset;
  }
  if (want == Want::kType) return found;
  const SourceLocation& location = stack.location(place);
  found.name = {.file = location.file, .line = location.line, .function = location.function};
  if (place.variable != nullptr) found.name.name = name_of(place.variable->die);
  found.name.frame = machine_frame_number(thread, stack, place.frame) -
                     (place.variable != nullptr ? place.variable->inline_depth : 0);
  name_thread(thread.os_id, found.name);
  return found;
}

VariableSlot Variables::in_stack(ThreadState& thread, Address slot, Want want) {
  for (CallStack* stack : {&own_stack(thread), &present_stack(thread)}) {
    const auto place = stack->find_slot(slot);
    if (!place) continue;
    VariableSlot found = in_frame(thread, *stack, *place, want);
    if (place->is_whole) found.start = slot - place->offset;
    if (place->is_vacant && want == Want::kTypeAndName) {
      found.name.doubt = describe_vacant_slot(stack->other_owner(place->frame, slot));
    }
    return found;
  }
  VariableSlot found{.is_local = true};
  name_thread(thread.os_id, found.name);
  return found;
}

VariableSlot Variables::in_register(ThreadState& thread, const Root& root, Want want) {
  const auto number = register_number(root.detail);
  const std::optional<std::uint64_t> held = find_register(thread.registers(), root.detail);
  CallStack& stack = own_stack(thread);
  auto place = number && held ? stack.find_register(*number) : std::nullopt;
  VariableSlot found{.is_local = true};
  if (!place) {
    name_thread(thread.os_id, found.name);
    return found;
  }
  // Which part of a variable an upper lane of a vector register holds is not recorded.
  if (*held != root.value) place->variable = nullptr;
  found = in_frame(thread, stack, *place, want);
  if (place->is_vacant) found.name.doubt = "register with no variable: may be stale";
  return found;
}

std::optional<VariableSlot> Variables::find(const Root& root, Want want) {
  const auto own = threads().find(root.thread);
  if (root.kind == RootKind::kRegister) {
    if (own == threads().end()) return std::nullopt;
    return in_register(own->second, root, want);
  }
  if (root.slot == 0) return std::nullopt;
  // glibc keeps a thread's storage at the top of its stack.
  if (own != threads().end()) {
    if (auto found = in_thread_storage(own->second, root.slot, want)) return found;
    if (root.kind == RootKind::kStack) return in_stack(own->second, root.slot, want);
  }
  if (LoadedModule* module = symbols_.modules().at(root.slot)) {
    return in_module(*module, root.slot, want);
  }
  for (auto& [os_id, thread] : threads()) {
    if (auto found = in_thread_storage(thread, root.slot, want)) return found;
    if (stack_covers(thread, root.slot)) return in_stack(thread, root.slot, want);
  }
  return std::nullopt;
}

}  // namespace inspector
