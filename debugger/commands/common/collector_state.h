// What the commands that look inside the collector and its threads share.
#pragma once

#include <optional>
#include <span>
#include <unordered_set>

#include "debugger/commands/command.h"
#include "debugger/commands/common/namer.h"
#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector {

// Throws Error, saying that there is no `thing` to show, for another collector or a snapshot.
const auto_heap::LibautoHeap& require_libauto(Session& session, std::string_view thing);

// A word's value, and the block that it points into, if any.
struct Pointee {
  Address value = 0;
  std::optional<BlockLabel> block;

  // "Node 0x7f3a100024c0", with "+8" if it points inside; "NULL"; or the bare value.
  Text text() const;
  // value, block
  void write_fields(JsonWriter& json) const;
};

Pointee find_pointee(Session& session, Namer& namer, Address value);

// Whether the value is in a block of the zone that --zone names; true without that option.
bool is_in_wanted_zone(Request& request, Address value);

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
  std::optional<std::uint64_t> register_value(std::string_view name) const;
  // From the red zone up, on each stack that it has frames on.
  std::vector<AddressRange> stack_in_use() const;
};

std::vector<InspectedThread> all_threads(Session& session);
// The thread that a number, an OS id or a name stands for. Throws Error if there is not just one.
InspectedThread find_thread(Session& session, const std::string& word);
// The one that the operand names; without an operand, all but the collector's own idle ones.
std::vector<InspectedThread> chosen_threads(Request& request);

// The slots that keep a block alive from outside the heap.
std::unordered_set<Address> root_slots(const Heap& heap);

}  // namespace inspector
