#include "debugger/heap/boehm/thread_records.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "debugger/heap/memory_cache.h"
#include "debugger/heap/thread_stacks.h"
#include "debugger/support/address_ranges.h"
#include "debugger/support/format.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::boehm {
namespace {

// A record ends with four rows of free lists: one for each of the first three kinds, and one for
// gcj objects whose first entry is always -1. The other fields are found backwards from the rows.
constexpr std::size_t kListsPerRow = 25;
constexpr std::size_t kRows = 4;
constexpr std::size_t kFieldsBeforeRows = 9;
constexpr std::size_t kMostFieldWords = 20;
constexpr std::uint8_t kFinished = 1, kMainThread = 4, kAllFlags = 0x1f;

// The library keeps a count of allocations in a list's head until the list is first filled, so a
// value of up to a page is no pointer.
bool read_free_lists(std::span<const std::uint64_t> rows, const BlockTable& blocks,
                     std::vector<ThreadFreeList>& lists) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] <= kPageBytes || i == (kRows - 1) * kListsPerRow) continue;
    const Span* span = blocks.span_of_cell(rows[i]);
    const std::size_t row = i / kListsPerRow;
    if (span == nullptr || (row < kRows - 1 && span->kind != row) ||
        span->cell_bytes != std::max<std::size_t>(i % kListsPerRow, 1) * kGranuleBytes) {
      return false;
    }
    lists.push_back({rows[i], span->kind});
  }
  return true;
}

std::optional<ThreadRecord> read_record(Address address, const Library& library,
                                        const BlockTable& blocks, MemoryCache& memory) {
  std::array<std::uint64_t, kMostFieldWords + kRows * kListsPerRow> words{};
  const Span* span = blocks.span_of_cell(address);
  const bool in_heap = span != nullptr && !span->large() && span->cell_bytes >= sizeof(words) - 64;
  if (address % kWordBytes != 0 || !(in_heap || any_contains(library.data, address))) return {};
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = memory.word(address + i * kWordBytes).value_or(0);
  }
  for (std::size_t first = kFieldsBeforeRows + 2; first < kMostFieldWords; ++first) {
    if (words[first + (kRows - 1) * kListsPerRow] != ~std::uint64_t{0}) continue;
    const std::uint64_t* fields = &words[first - kFieldsBeforeRows];
    const std::uint8_t flags = fields[1] & 0xff, blocked = fields[1] >> 8 & 0xff;
    // Some builds of 8.0 have a flag between the saved stack pointer and the fields after it.
    const Address saved_stack_top = fields[0] > kPageBytes ? fields[0] : fields[-1];
    ThreadRecord record{.address = address,
                        .pthread = words[1],
                        .finished = (flags & kFinished) != 0,
                        .blocked = blocked != 0,
                        .saved_stack_top = saved_stack_top,
                        .stack_end = (flags & kMainThread) ? library.main_stack_end : fields[2],
                        .alternate_stack = {fields[3], fields[3] + fields[4]},
                        .active_section = fields[7]};
    if (flags > kAllFlags || blocked > 1 || record.pthread <= kPageBytes) return {};
    if (!read_free_lists(std::span(words).subspan(first, kRows * kListsPerRow), blocks,
                         record.free_lists)) {
      return {};
    }
    return record;
  }
  return {};
}

// glibc keeps the kernel's id of a thread in the structure that its pthread_t points to.
std::optional<std::int32_t> read_kernel_id(Address pthread, const Target& target) {
  constexpr std::uint64_t kKernelIdOffset = 0x2d0;
  return target.read_value<std::int32_t>(pthread + kKernelIdOffset);
}

// A pthread_t equals the thread pointer. If that register is not known, we use the kernel's id.
bool is_thread(Address pthread, const Thread& thread, const Target& target) {
  if (const auto pointer = find_thread_pointer(thread.registers)) return *pointer == pthread;
  return read_kernel_id(pthread, target) == static_cast<std::int64_t>(thread.os_id);
}

// The kernel clears the id when a thread exits, and pthread_join sets it to -1. The structure's
// first word is its own address, which tells a cleared id from a page that a core has as zeros.
bool has_exited(Address pthread, const Target& target) {
  return target.read_value<Address>(pthread) == pthread &&
         read_kernel_id(pthread, target).value_or(1) <= 0;
}

// Each GC_call_with_gc_active leaves a record on the stack. The frames between it and the
// GC_do_blocking around it are not scanned.
std::vector<AddressRange> active_parts(AddressRange stack, Address section, const Target& target) {
  struct Section {
    Address blocked_at;
    Address outer;
  };
  std::vector<AddressRange> parts;
  while (section != 0 && parts.size() < 1024) {
    const auto record = target.read_value<Section>(section);
    if (!record || record->blocked_at <= section || record->blocked_at > stack.end) break;
    if (section >= stack.begin) parts.push_back({stack.begin, section});
    stack.begin = std::max(stack.begin, record->blocked_at);
    if (record->outer != 0 && record->outer <= section) break;
    section = record->outer;
  }
  parts.push_back(stack);
  return parts;
}

// The end of the run of adjacent, readable regions that starts with `region`.
Address end_of_mapping(const Region* region, Address wanted, const Target& target) {
  while (region->range.end < wanted) {
    const Region* next = region_containing(target, region->range.end);
    if (next == nullptr || !next->readable) break;
    region = next;
  }
  return region->range.end;
}

void find_stack(const ThreadRecord& record, Library& library, KnownThread& known) {
  const std::uint64_t os_id = known.thread.os_id;
  const std::optional<Address> top =
      record.blocked ? record.saved_stack_top : find_stack_pointer(known.in_target->registers);
  const Region* region = top ? region_containing(library.target, *top) : nullptr;
  if (region == nullptr) {
    library.blind_spots.push_back(fmt::format("the stack of thread id {} cannot be found", os_id));
    return;
  }
  AddressRange live{*top, record.stack_end};
  if (!record.blocked) live.begin = std::max(region->range.begin, *top - kRedZoneBytes);
  if (record.alternate_stack.contains(*top)) {
    live.end = record.alternate_stack.end;
  } else if (live.end < *top || end_of_mapping(region, live.end, library.target) < live.end) {
    live.end = std::min(region->range.end, *top + kUsualStackBytes);
    library.blind_spots.push_back(
        fmt::format("thread id {} runs on a stack that Boehm GC was not told about", os_id));
  }
  const AddressRange own = own_stack(library.target, *known.in_target);
  known.thread.stack = {own.contains(*top) ? own.begin : region->range.begin, live.end};
  known.thread.live_stacks = active_parts(live, record.active_section, library.target);
}

}  // namespace

std::vector<ThreadRecord> find_thread_records(Library& library, const BlockTable& blocks) {
  if (!library.has_threads) return {};
  struct Pointer {
    Address slot;
    Address value;
  };
  std::vector<Pointer> candidates;
  MemoryCache memory(library.target, kPageBytes);
  for (const AddressRange range : library.data) {
    memory.for_each_word(range, [&](Address slot, Address value) {
      if (value > kPageBytes) candidates.push_back({slot, value});
    });
  }
  std::vector<ThreadRecord> records;
  std::unordered_set<Address> seen;
  for (Pointer next : candidates) {
    while (seen.insert(next.value).second) {
      std::optional<ThreadRecord> record = read_record(next.value, library, blocks, memory);
      if (!record) break;
      record->slot = next.slot;
      record->exited = !record->finished && has_exited(record->pthread, library.target);
      records.push_back(std::move(*record));
      next = {next.value, memory.word(next.value).value_or(0)};
    }
  }
  if (records.empty()) library.mismatch("no record of a thread was found");
  return records;
}

std::vector<KnownThread> match_threads(Library& library, const std::vector<ThreadRecord>& records) {
  std::unordered_set<Address> words_of_library;
  MemoryCache memory(library.target);
  for (const AddressRange range : library.data) {
    memory.for_each_word(range, [&](Address, Address value) { words_of_library.insert(value); });
  }
  std::vector<KnownThread> threads;
  for (const Thread& thread : library.target.threads()) {
    KnownThread& known = threads.emplace_back(KnownThread{{.os_id = thread.os_id}, &thread});
    const auto record = std::ranges::find_if(records, [&](const ThreadRecord& one) {
      return !one.finished && is_thread(one.pthread, thread, library.target);
    });
    // A build without threads scans the stack of the thread that started it, and no other.
    if (!library.has_threads &&
        own_stack(library.target, thread).contains(library.main_stack_end - 1)) {
      known.thread.scanned = known.scans_registers = true;
      find_stack({.stack_end = library.main_stack_end}, library, known);
      continue;
    }
    if (record == records.end()) {
      // A parallel marker thread has no record, but the library keeps its pthread_t among its
      // variables.
      const Address pthread = find_thread_pointer(thread.registers).value_or(0);
      known.thread.belongs_to_collector =
          thread.name.starts_with("GC-marker") ||
          (pthread != 0 && words_of_library.contains(pthread) &&
           std::ranges::none_of(records,
                                [&](const ThreadRecord& one) { return one.pthread == pthread; }));
      known.thread.stack = stack_in_use(library.target, thread);
      continue;
    }
    known.thread.scanned = true;
    known.scans_registers = !record->blocked;
    find_stack(*record, library, known);
  }
  const auto running = std::ranges::count_if(
      records, [](const ThreadRecord& record) { return !record.finished && !record.exited; });
  const auto found =
      std::ranges::count_if(threads, [](const KnownThread& known) { return known.thread.scanned; });
  if (!library.has_threads && found == 0) {
    library.blind_spots.emplace_back("no thread runs on the stack that Boehm GC scans");
  }
  if (found < running) {
    library.blind_spots.push_back(
        fmt::format("Boehm GC knows {} threads, but {} shows only {} of them", running,
                    library.target.description(), found));
  }
  return threads;
}

std::vector<Address> find_exited_threads(Library& library,
                                         const std::vector<ThreadRecord>& records) {
  std::vector<Address> exited;
  for (const ThreadRecord& record : records) {
    if (record.exited) exited.push_back(record.pthread);
  }
  if (!exited.empty()) {
    library.blind_spots.push_back(
        fmt::format("{} exited without unregistering, so it is not known what Boehm GC will scan",
                    counted(exited.size(), "thread has", "threads have")));
  }
  return exited;
}

}  // namespace inspector::boehm
