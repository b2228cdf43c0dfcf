#include "debugger/heap/malloc/chunk_list.h"

#include <algorithm>

#include "debugger/support/address_ranges.h"

namespace inspector::glibc {

void ChunkList::close_segment(AddressRange range, Address end_of_last_chunk) {
  segments_.push_back({range, first_open_, add(end_of_last_chunk, false)});
  first_open_ = entries_.size();
}

void ChunkList::sort_segments() {
  sort_by_address(segments_);
  for (std::size_t i = 1; i < segments_.size(); ++i) {
    if (segments_[i].range.begin < segments_[i - 1].range.end) {
      throw Unreadable::damaged("heap", segments_[i].range.begin);
    }
  }
}

std::optional<ChunkList::Index> ChunkList::find_in_use(Address chunk) const {
  const Segment* segment = chunk % kHeaderBytes == 0 ? covering(segments_, chunk) : nullptr;
  if (segment == nullptr) return std::nullopt;
  const Address* found =
      std::lower_bound(entries_.begin() + segment->first, entries_.begin() + segment->end, chunk);
  if (*found != (chunk | kInUse)) return std::nullopt;
  return static_cast<Index>(found - entries_.begin());
}

void ChunkList::copy_to(Chunks& chunks) const {
  for (const Segment& segment : segments_) {
    for (Index index = segment.first; index < segment.end; ++index) {
      if (!is_in_use(index)) continue;
      chunks.add_malloc_chunk({address(index) + kHeaderBytes, address(index + 1) + kWordBytes});
    }
  }
}

std::vector<AddressRange> ChunkList::segments() const {
  std::vector<AddressRange> ranges;
  ranges.reserve(segments_.size());
  for (const Segment& segment : segments_) ranges.push_back(segment.range);
  return ranges;
}

}  // namespace inspector::glibc
