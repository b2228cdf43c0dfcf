#include "debugger/heap/chunks.h"

#include <algorithm>

namespace inspector {
namespace {

constexpr std::uint64_t kPageBytes = 512;
// A longer gap or a larger chunk ends its stretch, so that it needs no entries for its pages.
constexpr std::uint64_t kMostBytesInPages = 32 << 10;

}  // namespace

void Chunks::add_malloc_chunk(AddressRange usable) {
  if (stretches_.empty() || usable.begin - extents_.back().begin > kMostBytesInPages) {
    stretches_.push_back({usable, first_in_page_.size()});
  }
  Stretch& stretch = stretches_.back();
  stretch.range.end = usable.end;
  const std::size_t own_page =
      stretch.first_page + (usable.begin - stretch.range.begin) / kPageBytes;
  // The chunk before this one may reach into the new pages, so a search starts from that.
  const ChunkId first = usable.begin == stretch.range.begin ? count() : count() - 1;
  while (first_in_page_.size() <= own_page) first_in_page_.push_back(first);
  extents_.push_back(usable);
}

ChunkId Chunks::add_object(AddressRange extent) {
  const auto after = objects_.lower_bound(extent.end);
  if (after != objects_.begin() && extents_[std::prev(after)->second].end > extent.begin) {
    return kNoChunk;
  }
  objects_.emplace_hint(after, extent.begin, count());
  extents_.push_back(extent);
  return count() - 1;
}

ChunkId Chunks::find(Address address) const {
  if (const auto after = objects_.upper_bound(address); after != objects_.begin()) {
    const ChunkId object = std::prev(after)->second;
    if (extents_[object].contains(address)) return object;
  }
  return find_malloc_chunk(address);
}

ChunkId Chunks::find_beside(ChunkId neighbour, Address address) const {
  if (!objects_.empty()) return find(address);
  ChunkId id = neighbour;
  while (id > 0 && address < extents_[id].begin) --id;
  while (id + 1 < count() && extents_[id].end <= address) ++id;
  return extents_[id].contains(address) ? id : kNoChunk;
}

const ChunkId* Chunks::index_entry(Address address) const {
  if (stretches_.empty() || address < stretches_.front().range.begin ||
      address >= stretches_.back().range.end) {
    return nullptr;
  }
  const auto next = std::ranges::partition_point(
      stretches_, [&](const Stretch& stretch) { return stretch.range.begin <= address; });
  const Stretch& stretch = next[-1];
  if (address >= stretch.range.end) return nullptr;
  const std::size_t end_page = next != stretches_.end() ? next->first_page : first_in_page_.size();
  const std::size_t page = stretch.first_page + (address - stretch.range.begin) / kPageBytes;
  return &first_in_page_[std::min(page, end_page - 1)];
}

ChunkId Chunks::find_malloc_chunk(Address address) const {
  const ChunkId* first = index_entry(address);
  if (first == nullptr) return kNoChunk;
  ChunkId id = *first;
  while (extents_[id].end <= address) ++id;
  return extents_[id].begin <= address ? id : kNoChunk;
}

ChunkId Chunks::prefetch_near(Address address) const {
  const ChunkId* first = index_entry(address);
  if (first == nullptr) return kNoChunk;
  // A cache line has four extents, and a page of small chunks has about a dozen.
  for (const ChunkId ahead : {0, 4, 8}) prefetch_extent(std::min(*first + ahead, count() - 1));
  return *first;
}

}  // namespace inspector
