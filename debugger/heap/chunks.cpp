#include "debugger/heap/chunks.h"

#include <algorithm>
#include <span>

namespace inspector {
namespace {

constexpr std::uint64_t kPageBytes = 512;
// A longer gap or a larger chunk ends its stretch, so that it needs no entries for its pages.
constexpr std::uint64_t kMostBytesInPages = 32 << 10;

// A chunk at or beside the address, on the guess that the chunks of its page are of one size.
ChunkId estimate(const ChunkId* entry, const FlatArray<ChunkId>& index, Address address) {
  const ChunkId last = entry + 1 != index.end() ? entry[1] : *entry;
  return std::min<ChunkId>(last,
                           *entry + 1 + (last - *entry) * (address % kPageBytes) / kPageBytes);
}

// Steps from `id` to the chunk that covers the address.
ChunkId search_from(ChunkId id, std::span<const AddressRange> extents, Address address) {
  while (id > 0 && address < extents[id].begin) --id;
  while (id + 1 < extents.size() && extents[id].end <= address) ++id;
  return extents[id].contains(address) ? id : kNoChunk;
}

}  // namespace

void Chunks::add_malloc_chunk(AddressRange usable) {
  if (stretches_.empty() || usable.begin - extents_.back().begin > kMostBytesInPages) {
    stretches_.push_back({usable, first_in_page_.size()});
  }
  Stretch& stretch = stretches_.back();
  stretch.range.end = usable.end;
  const std::size_t own_page =
      stretch.first_page + usable.begin / kPageBytes - stretch.range.begin / kPageBytes;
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
  return objects_.empty() ? search_from(neighbour, extents_, address) : find(address);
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
  const std::size_t page =
      stretch.first_page + address / kPageBytes - stretch.range.begin / kPageBytes;
  return &first_in_page_[std::min(page, end_page - 1)];
}

ChunkId Chunks::find_malloc_chunk(Address address) const {
  const ChunkId* entry = index_entry(address);
  if (entry == nullptr) return kNoChunk;
  return search_from(estimate(entry, first_in_page_, address),
                     {extents_.data(), malloc_chunk_count()}, address);
}

ChunkId Chunks::prefetch_near(Address address) const {
  const ChunkId* entry = index_entry(address);
  if (entry == nullptr) return kNoChunk;
  const ChunkId near = estimate(entry, first_in_page_, address);
  // The estimate is often out by one, and the neighbour may be in another cache line.
  prefetch_extent(near - std::min<ChunkId>(near, 1));
  prefetch_extent(std::min(near + 1, count() - 1));
  return near;
}

}  // namespace inspector
