#include "debugger/naming/program_words.h"

#include <algorithm>

#include "debugger/heap/memory_cache.h"
#include "debugger/heap/thread_stacks.h"
#include "debugger/support/address_ranges.h"
#include "debugger/symbols/thread_storage.h"

namespace inspector {
namespace {

bool is_collector(const ModuleLayout& module) {
  return module.name.starts_with("libauto") || module.name.starts_with("libgc.so");
}

std::vector<AddressRange> live_stacks_of(const Target& target, const Thread& thread,
                                         const HeapThread& known) {
  if (!known.live_stacks.empty()) return known.live_stacks;
  // A fiber's stack is left to whatever memory it lies in.
  const Address top = find_stack_pointer(thread.registers).value_or(0);
  const AddressRange stack = own_stack(target, thread);
  if (!stack.contains(top)) return {};
  return {{std::max(stack.begin, top - kRedZoneBytes), stack.end}};
}

}  // namespace

void for_each_program_word(const Target& target, const Symbols& symbols, const Heap& heap,
                           const std::function<void(const Root& place)>& visit) {
  MemoryCache memory(target);
  const auto sweep = [&](const std::vector<AddressRange>& ranges, Root place) {
    for (const AddressRange range : ranges) {
      memory.for_each_word(range, [&](Address slot, Address value) {
        place.slot = slot;
        place.value = value;
        if (value >= kTargetPageBytes) visit(place);
      });
    }
  };
  for (const ModuleLayout& module : symbols.module_layouts()) {
    if (!is_collector(module)) sweep(module.data, {});
  }

  const ThreadStorage storage(symbols);
  const std::vector<HeapThread> known_threads = heap.threads();
  for (const Thread& thread : target.threads()) {
    const auto found = std::ranges::find(known_threads, thread.os_id, &HeapThread::os_id);
    const HeapThread known = found != known_threads.end() ? *found : HeapThread();
    if (known.belongs_to_collector) continue;

    std::vector<AddressRange> variables;
    for (const auto& block : storage.blocks(find_thread_pointer(thread.registers).value_or(0))) {
      variables.push_back(block.range);
    }
    sweep(variables, {.kind = RootKind::kThreadStorage, .thread = thread.os_id});
    sweep(subtract_ranges(live_stacks_of(target, thread, known), variables),
          {.kind = RootKind::kStack, .thread = thread.os_id});

    // A root's `detail` must outlive this call, so the names come from the target's own registers.
    const bool is_parked = !known.interrupted_registers.empty();
    for (const Register& named : thread.registers) {
      const auto own = std::ranges::find(known.interrupted_registers, named.name, &Register::name);
      if (is_parked && own == known.interrupted_registers.end()) continue;
      for (const Address value : is_parked ? own->words : named.words) {
        visit({RootKind::kRegister, false, kNoBlock, 0, value, thread.os_id, named.name});
      }
    }
  }
}

DynamicMemory::DynamicMemory(const Target& target, const Symbols& symbols, const Heap& heap) {
  std::vector<AddressRange> writable;
  for (const Region& region : target.regions()) {
    if (region.readable && region.writable && !region.name.starts_with("/dev/")) {
      writable.push_back(region.range);
    }
  }
  std::vector<AddressRange> holes = heap.collector_memory();
  for (const ModuleLayout& module : symbols.module_layouts()) holes.push_back(module.range);
  for (const Thread& thread : target.threads()) holes.push_back(own_stack(target, thread));
  for (const AddressRange stack : stacks_of_ended_threads(target)) holes.push_back(stack);
  std::erase_if(holes, [](const AddressRange& hole) { return hole.empty(); });
  ranges_ = subtract_ranges(std::move(writable), std::move(holes));
  if (!ranges_.empty()) bounds_ = {ranges_.front().begin, ranges_.back().end};
}

bool DynamicMemory::search(Address value) {
  const auto next =
      std::ranges::partition_point(ranges_, [&](auto one) { return one.end <= value; });
  if (next != ranges_.end() && next->begin <= value) {
    last_range_ = *next;
    return true;
  }
  last_gap_ = {next != ranges_.begin() ? next[-1].end : 0,
               next != ranges_.end() ? next->begin : ~Address{0}};
  return false;
}

}  // namespace inspector
