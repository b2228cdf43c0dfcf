#include "debugger/heap/libauto/known_threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "debugger/heap/libauto/fake_stack.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/heap/thread_stacks.h"
#include "debugger/support/address_ranges.h"
#include "debugger/symbols/unwind.h"
#include "debugger/target/x86_64/processor.h"
#include "debugger/target/x86_64/signal_context.h"

namespace inspector::auto_heap {
namespace {

constexpr std::uint64_t kMostStaticStorageBytes = 1 << 30;

std::vector<Register> read_saved_registers(const Target& target, Address address) {
  const auto saved = target.read_value<format::SavedRegisters>(address);
  return saved ? named_registers(*saved) : std::vector<Register>();
}

// The main thread's stack is mapped only as far down as it has been used.
AddressRange mapped_part(const Target& target, AddressRange stack) {
  Address begin = stack.end;
  while (begin > stack.begin) {
    const Region* region = region_containing(target, begin - 1);
    if (region == nullptr || !region->readable) break;
    begin = region->range.begin;
  }
  // If none of the stack is mapped we return all of it, so that the failed read reports the loss.
  return begin == stack.end ? stack : AddressRange{std::max(begin, stack.begin), stack.end};
}

class ThreadFinder {
 public:
  ThreadFinder(Collector& collector, const Symbols& symbols)
      : collector_(collector), target_(collector.target()), symbols_(symbols) {
    for (const ZoneTables& zone : collector.zones()) {
      for (const format::RangeEntry& stack : zone.fiber_stacks) {
        fibers_.push_back({stack.begin, stack.end});
      }
    }
  }

  void describe_registered(KnownThread& known) {
    const format::ThreadRecord& record = known.entry->record;
    for (std::size_t index = 0; index < collector_.zones().size(); ++index) {
      if ((record.zone_mask & collector_.zones()[index].bit()) != 0) known.zones |= 1U << index;
    }
    known.thread.scanned = known.zones != 0;
    known.thread.belongs_to_collector = record.role != format::Role::kProgram;
    known.thread.stack = own_stack_of(record);
    // gcore may write zeros in place of a stack. core_file.cpp detects that, but not in a core that
    // is read through a debugger.
    if (target_.read_value<Address>(record.pthread) == Address{0}) {
      note_gap(known, "has zeros in place of its stack in " + target_.description());
    }
    if (!find_registers(known)) return;
    find_live_stacks(known);
    if (record.fake_stack != 0) add_fake_frames(known);
  }

  void describe_unregistered(KnownThread& known) const {
    known.stack_pointer = find_stack_pointer(known.in_target->registers).value_or(0);
    AddressRange& stack = known.thread.stack = stack_in_use(target_, *known.in_target);
    if (stack.empty()) return;
    // glibc puts a thread's storage and descriptor at the top of its stack.
    const Address storage = static_storage_at(known.thread_pointer(),
                                              collector_.published().thread_storage.static_bytes);
    if (stack.contains(storage) && storage > known.stack_pointer) stack.end = storage;
    known.thread.live_stacks = {{std::max(stack.begin, known.stack_pointer - kRedZoneBytes),
                                 std::min(stack.end, known.stack_pointer + kUsualStackBytes)}};
  }

 private:
  // The main thread's stack may have grown past the start that the collector knows, if the program
  // has raised its limit. We know that thread by its storage, which lies far below its stack.
  AddressRange own_stack_of(const format::ThreadRecord& record) const {
    const AddressRange recorded{record.stack_begin, record.stack_end};
    if (record.role != format::Role::kProgram || record.pthread >= recorded.begin ||
        region_containing(target_, recorded.end - 1) == nullptr) {
      return recorded;
    }
    const Address mapped = mapped_part(target_, {record.pthread, recorded.end}).begin;
    return {mapped > record.pthread ? std::min(recorded.begin, mapped) : recorded.begin,
            recorded.end};
  }

  // What is not known about a thread matters only if a collection would scan it.
  void note_gap(const KnownThread& known, std::string_view what) {
    if (!known.thread.scanned) return;
    collector_.note_gap(fmt::format("thread id {} {}", known.thread.os_id, what));
  }

  // Whether a signal handler has interrupted the call that saved the thread's registers. A pause
  // would then scan the thread as it stands, and has already decided so for one that it has parked.
  bool is_in_handler_below_saved_registers(const KnownThread& known) const {
    const format::ThreadRecord& record = known.entry->record;
    const bool is_away = record.stop_state >= format::kAway;
    if (record.signal_context != 0 || is_away || known.in_target == nullptr) return false;
    const std::vector<Register> caller = read_saved_registers(target_, record.saved_registers);
    if (caller.empty()) return false;
    for (const Frame& frame : unwind(symbols_.modules(), known.in_target->registers)) {
      if (frame.is_signal_frame) return true;
      if (frame.pc == find_program_counter(caller) ||
          frame.stack.end == find_stack_pointer(caller)) {
        break;
      }
    }
    return false;
  }

  bool find_registers(KnownThread& known) {
    const format::ThreadRecord& record = known.entry->record;
    known.has_frozen_roots =
        record.saved_registers != 0 && !is_in_handler_below_saved_registers(known);
    if (known.has_frozen_roots || record.signal_context != 0) {
      std::vector<Register>& registers = known.thread.interrupted_registers;
      registers = known.has_frozen_roots ? read_saved_registers(target_, record.saved_registers)
                                         : read_signal_context(target_, record.signal_context);
      if (registers.empty()) {
        note_gap(known, "is parked, and its registers are missing from " + target_.description());
        return false;
      }
      registers.push_back(thread_pointer_register(record.pthread));
    }
    known.stack_pointer = find_stack_pointer(known.registers()).value_or(0);
    if (known.stack_pointer != 0) return true;
    note_gap(known, known.in_target == nullptr
                        ? "is registered with libauto, but is not in " + target_.description()
                        : "is not parked, and its registers cannot be read");
    return false;
  }

  std::optional<AddressRange> fiber_at(Address address) const {
    for (const AddressRange fiber : fibers_) {
      if (fiber.contains(address)) return fiber;
    }
    return std::nullopt;
  }

  std::optional<AddressRange> alternate_stack_of(const KnownThread& known) const {
    const Address top = known.stack_pointer;
    const format::ThreadRecord& record = known.entry->record;
    const AddressRange alternate{record.alternate_stack_begin, record.alternate_stack_end};
    if (alternate.contains(top)) return alternate;
    if (known.thread.stack.contains(top)) return std::nullopt;
    return alternate_stack_in_use(target_, top);
  }

  // What the program has said about the stack that the thread runs on; 0 if nothing.
  Address announced_stack_end(const KnownThread& known) const {
    const Address slot = known.entry->record.stack_end_slot;
    return slot != 0 ? target_.read_value<Address>(slot).value_or(0) : 0;
  }

  // Whether a stack that ends there could have this stack pointer.
  bool leads_to(Address top, Address end) const {
    return top < end && mapped_part(target_, {top, end}).begin == top &&
           region_containing(target_, end - 1) != nullptr && is_present(target_, {top, end});
  }

  void find_live_stacks(KnownThread& known) {
    const Address top = known.stack_pointer;
    const bool has_red_zone = !known.has_frozen_roots;
    const auto from_top = [&](AddressRange stack) {
      return AddressRange{std::max(stack.begin, top - (has_red_zone ? kRedZoneBytes : 0)),
                          stack.end};
    };
    const AddressRange own = mapped_part(target_, known.thread.stack);
    const std::optional<AddressRange> fiber = fiber_at(top);
    if (const std::optional<AddressRange> other = fiber ? fiber : alternate_stack_of(known)) {
      known.is_on_alternate_stack = !fiber;
      known.thread.live_stacks = {from_top(*other), own};
    } else if (known.thread.stack.contains(top)) {
      // After a stack overflow the stack pointer is below what is mapped.
      known.thread.live_stacks = {from_top(own)};
      const Address end = announced_stack_end(known);
      if (end != 0 &&
          (end <= known.thread.stack.begin || (end > own.end && !leads_to(own.end, end)))) {
        note_gap(known, "is switching to a stack that ends at " + hex(end));
      }
    } else if (const Address end = announced_stack_end(known); leads_to(top, end)) {
      known.thread.live_stacks = {from_top({region_containing(target_, top)->range.begin, end})};
    } else if (const Region* region = region_containing(target_, top);
               region == nullptr || !region->readable) {
      known.thread.live_stacks = {own};
      if (top < own.begin && own.begin - top < kUsualStackBytes) return;
      note_gap(known, "has the stack pointer " + hex(top) + ", where there is no memory");
    } else {
      known.thread.live_stacks = {
          from_top({region->range.begin, std::min(region->range.end, top + kUsualStackBytes)}),
          own};
      note_gap(known, "runs on a stack that is not registered: see auto_zone_register_stack");
    }
  }

  void add_fake_frames(KnownThread& known) {
    const FakeStack fake(target_, known.entry->record.fake_stack);
    if (!fake.is_readable()) return note_gap(known, "has an ASan fake stack that cannot be read");
    std::vector<AddressRange> frames;
    const auto follow = [&](Address, Address value) {
      if (const auto frame = fake.frame_at(value)) frames.push_back(*frame);
    };
    MemoryCache memory(target_);
    for (const AddressRange stack : known.thread.live_stacks) memory.for_each_word(stack, follow);
    for (const Register& held : known.registers()) {
      for (const std::uint64_t word : held.words) follow(0, word);
    }
    for (const AddressRange frame : merge_ranges(std::move(frames))) {
      known.thread.live_stacks.push_back(frame);
    }
  }

  Collector& collector_;
  const Target& target_;
  const Symbols& symbols_;
  std::vector<AddressRange> fibers_;
};

}  // namespace

std::span<const Register> KnownThread::registers() const {
  if (!thread.interrupted_registers.empty() || in_target == nullptr) {
    return thread.interrupted_registers;
  }
  return in_target->registers;
}

Address KnownThread::thread_pointer() const {
  return entry != nullptr ? entry->record.pthread : find_thread_pointer(registers()).value_or(0);
}

std::vector<KnownThread> find_threads(Collector& collector, const Symbols& symbols,
                                      Progress& progress) {
  std::vector<KnownThread> threads;
  std::unordered_map<std::uint64_t, std::size_t> by_os_id;
  std::unordered_map<Address, std::size_t> by_thread_pointer;
  for (const Thread& thread : collector.target().threads()) {
    by_os_id.emplace(thread.os_id, threads.size());
    if (const auto pointer = find_thread_pointer(thread.registers)) {
      by_thread_pointer.emplace(*pointer, threads.size());
    }
    threads.push_back({.thread = {.os_id = thread.os_id}, .in_target = &thread});
  }
  // A program in a container knows its threads by other ids than a debugger outside it does.
  const auto match = [&](const format::ThreadRecord& record) -> KnownThread& {
    const auto by_pointer = by_thread_pointer.find(record.pthread);
    const auto by_id = by_os_id.find(record.os_id);
    const std::size_t index = by_pointer != by_thread_pointer.end() ? by_pointer->second
                              : by_id != by_os_id.end()             ? by_id->second
                                                                    : threads.size();
    if (index < threads.size() && threads[index].entry == nullptr) return threads[index];
    return threads.emplace_back(KnownThread{.thread = {.os_id = record.os_id}});
  };
  for (const ThreadEntry& entry : collector.threads()) match(entry.record).entry = &entry;

  ThreadFinder finder(collector, symbols);
  for (KnownThread& known : threads) {
    progress.step("reading threads", double(&known - threads.data()) / double(threads.size()));
    if (known.entry != nullptr) {
      finder.describe_registered(known);
    } else {
      finder.describe_unregistered(known);
    }
  }
  return threads;
}

std::vector<AddressRange> thread_storage_ranges(const Collector& collector,
                                                const ThreadStorage& storage, Address pthread) {
  const format::ThreadStorageLayout& layout = collector.published().thread_storage;
  std::vector<AddressRange> ranges{
      {static_storage_at(pthread, std::min(layout.static_bytes, kMostStaticStorageBytes)),
       pthread}};
  for (const ThreadStorageBlock& block : storage.blocks(pthread)) {
    if (block.module != nullptr) ranges.push_back(block.range);
  }
  using KeyBlocks = std::array<Address, 32>;
  constexpr std::uint64_t kKeyBlockBytes = kWordBytes * 2 * 32;
  if (layout.specific_offset != 0) {
    const auto blocks = collector.target().read_value<KeyBlocks>(pthread + layout.specific_offset);
    for (const Address block : blocks.value_or(KeyBlocks{})) {
      if (block != 0) ranges.push_back({block, block + kKeyBlockBytes});
    }
  }
  return merge_ranges(std::move(ranges));
}

}  // namespace inspector::auto_heap
