// The chunks that have been found so far, in use or not. A chunk in a fast bin or a thread's cache
// looks as if it were in use, so it is entered as such, and struck off when its list is read.
#pragma once

#include <optional>
#include <vector>

#include "debugger/heap/chunks.h"
#include "debugger/heap/malloc/glibc_layout.h"

namespace inspector::glibc {

class ChunkList {
 public:
  using Index = std::size_t;

  // A segment is memory in which each chunk starts where the one before ends. Its chunks are added
  // in order, and then it is either closed or abandoned.
  Index add(Address chunk, bool in_use) {
    entries_.push_back(chunk | (in_use ? kInUse : 0));
    return entries_.size() - 1;
  }
  void close_segment(AddressRange range, Address end_of_last_chunk);
  void abandon_segment() { entries_.resize(first_open_); }

  // Must follow the last segment, and come before the calls below. Throws Unreadable if two
  // overlap.
  void sort_segments();
  std::optional<Index> find_in_use(Address chunk) const;
  // Adds the chunks that are in use.
  void copy_to(Chunks& chunks) const;

  std::vector<AddressRange> segments() const;
  Address address(Index index) const { return entries_[index] & ~kInUse; }
  std::uint64_t size(Index index) const { return address(index + 1) - address(index); }
  bool is_in_use(Index index) const { return (entries_[index] & kInUse) != 0; }
  void strike_off(Index index) { entries_[index] &= ~kInUse; }

 private:
  static constexpr Address kInUse = 1;

  struct Segment {
    AddressRange range;
    Index first = 0;
    Index end = 0;  // This entry only marks where the last chunk ends.
  };

  FlatArray<Address> entries_;
  std::vector<Segment> segments_;
  Index first_open_ = 0;
};

}  // namespace inspector::glibc
