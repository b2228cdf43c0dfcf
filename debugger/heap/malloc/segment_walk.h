// Steps from chunk to chunk through the segments of one arena. A wrong size would lead into the
// program's data, where anything may look like a chunk. So a segment counts only if its chunks lead
// exactly to one of the marks with which malloc ends a segment.
#pragma once

#include <optional>
#include <vector>

#include "debugger/heap/malloc/chunk_list.h"
#include "debugger/heap/malloc/fast_bins.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/support/progress.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::glibc {

// What a walk notes for the checks that follow it.
struct WalkNotes {
  FlatArray<FastLink> fast_links;
  std::vector<ChunkList::Index> possible_caches;
  // Each free chunk's link to the next in its bin, less its own address, summed. Together with the
  // bins' own links this makes zero, as each member of a ring is pointed at once.
  std::uint64_t ring_balance = 0;
};

class SegmentWalk {
 public:
  struct Arena {
    AddressRange top;  // Its unused room, which ends its newest segment.
    bool is_main = false;
    bool has_fast_bins = false;
  };

  struct Outcome {
    std::optional<Address> end;  // Of the segment, if it was added.
    Address last_chunk = 0;
    std::uint64_t steps = 0;
  };

  SegmentWalk(const Target& target, ChunkList& list, WalkNotes& notes, Progress& progress)
      : dense_(target),
        sparse_(target, kTargetPageBytes),
        list_(list),
        notes_(notes),
        progress_(progress) {}

  // The segment starts where `room` does, and must end within it.
  Outcome add_segment(const Arena& arena, AddressRange room, Address first_chunk);

 private:
  // 0 if it cannot be read, which no walk accepts as a size.
  std::uint64_t word(Address address) {
    if (address - window_begin_ >= window_.size_bytes()) return move_window(address);
    return window_[(address - window_begin_) / kWordBytes];
  }
  std::uint64_t move_window(Address address);
  std::optional<Address> walk(const Arena& arena, AddressRange room, Outcome& outcome);
  std::optional<Address> end_after_fenceposts(const Arena& arena, Address chunk, Address limit);
  void add_used(const Arena& arena, Address chunk, std::uint64_t size, std::uint64_t first_word);

  MemoryCache dense_;
  MemoryCache sparse_;  // For the headers of large chunks, which lie far apart.
  Address window_begin_ = 0;
  std::span<const std::uint64_t> window_;
  ChunkList& list_;
  WalkNotes& notes_;
  Progress& progress_;
};

}  // namespace inspector::glibc
