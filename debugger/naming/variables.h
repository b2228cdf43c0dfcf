// Finds the global, thread-local or local variable that a slot or a register belongs to.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "debugger/naming/names.h"
#include "debugger/symbols/call_stack.h"
#include "debugger/symbols/debug_info.h"
#include "debugger/symbols/thread_storage.h"

namespace inspector {

struct VariableSlot {
  RootName name;               // Its `member` is set only where there is no type.
  const Type* type = nullptr;  // The whole variable's; null if unknown.
  std::uint64_t offset = 0;
  // The variable's address; 0 if an optimiser has split it up or keeps it in a register.
  Address start = 0;
  bool is_local = false;
  bool may_be_unset = false;  // Its initialiser may still be running.
};

class Variables {
 public:
  // Names cost more: they need frame numbers and lines.
  enum class Want : std::uint8_t { kType, kTypeAndName };

  Variables(const Target& target, const Symbols& symbols, const Heap& heap, Types& types);

  // Nothing if the slot is in no module, thread storage or stack.
  std::optional<VariableSlot> find(const Root& root, Want want);
  void name_thread(std::uint64_t os_id, RootName& name);

 private:
  struct ThreadState {
    std::uint64_t os_id = 0;
    const Thread* in_target = nullptr;
    HeapThread in_heap;
    std::unique_ptr<CallStack> present;      // From the registers that it has now.
    std::unique_ptr<CallStack> interrupted;  // From those that the collector parked it with.
    std::optional<std::vector<ThreadStorageBlock>> storage;
    std::map<Address, std::uint32_t> frame_numbers;  // The debugger's, by frame address.

    bool is_parked() const { return !in_heap.interrupted_registers.empty(); }
    const std::vector<Register>& registers() const;
  };

  std::map<std::uint64_t, ThreadState>& threads();
  CallStack& present_stack(ThreadState& thread);
  CallStack& own_stack(ThreadState& thread);
  const std::vector<ThreadStorageBlock>& storage(ThreadState& thread);
  bool stack_covers(const ThreadState& thread, Address slot) const;

  VariableSlot in_module(LoadedModule& module, Address slot, Want want);
  // `address` is `slot`, or for thread-local variables its offset in their block.
  std::optional<VariableSlot> in_debug_info(DebugInfo& source,
                                            const std::vector<StaticVariable>& variables,
                                            Address address, Address slot, Want want);
  std::optional<VariableSlot> in_thread_storage(ThreadState& thread, Address slot, Want want);
  VariableSlot in_stack(ThreadState& thread, Address slot, Want want);
  VariableSlot in_register(ThreadState& thread, const Root& root, Want want);
  std::uint32_t machine_frame_number(ThreadState& thread, CallStack& stack, std::size_t frame);
  VariableSlot in_frame(ThreadState& thread, CallStack& stack, const FramePlace& place, Want want);
  std::string key_name(std::uint32_t key);

  const Target& target_;
  const Symbols& symbols_;
  const Heap& heap_;
  Types& types_;
  CodeScopes scopes_;
  std::optional<std::map<std::uint64_t, ThreadState>> threads_;
  std::optional<ThreadStorage> thread_storage_;
  std::map<std::uint32_t, std::string> key_names_;
};

}  // namespace inspector
