// The program's threads, each as the target and the collector together know it.
#pragma once

#include <optional>
#include <span>

#include "debugger/commands/command.h"
#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector {

struct ThreadLabel {
  std::optional<std::uint32_t> number;  // As the debugger has it.
  std::uint64_t os_id = 0;
  std::string name;

  // thread 3 "autosave"
  std::string title() const;
  // number, os_id, name
  void write_fields(JsonWriter& json) const;
};

ThreadLabel label_thread(const Thread* in_target, std::uint64_t os_id);
// By the id that the collector has recorded.
ThreadLabel label_thread(const auto_heap::LibautoHeap& heap, std::uint64_t os_id);

// A thread of any collector.
struct InspectedThread {
  ThreadLabel label;
  const Thread* in_target = nullptr;
  HeapThread in_heap;

  bool is_parked() const { return !in_heap.interrupted_registers.empty(); }
  // Those that the program's own code last had.
  std::span<const Register> registers() const;
  // From the red zone up, on each stack that it has frames on.
  std::vector<AddressRange> stack_in_use() const;
};

std::vector<InspectedThread> all_threads(Session& session);
// The thread that a number, an OS id or a name stands for. Throws Error if there is not just one.
InspectedThread find_thread(Session& session, const std::string& word);
// The one that the operand names; without an operand, all but the collector's own idle ones.
std::vector<InspectedThread> chosen_threads(Request& request);

}  // namespace inspector
