#include "debugger/heap/malloc/mapped_chunks.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/heap/malloc/page_search.h"
#include "debugger/support/address_ranges.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::glibc {
namespace {

// How far into a mapping we look for an aligned chunk that realloc() has moved.
constexpr std::uint64_t kMostMovedLeadBytes = 4 << 20;
// From glibc 2.43 on, this bit of a mapped chunk's prev_size says that it is on huge pages.
constexpr std::uint64_t kOnHugePages = 1;

struct MappedChunk {
  AddressRange range;  // Of its mapping.
  Address chunk = 0;
  // From glibc 2.43 on, the chunk's size leaves out the last two words of the mapping.
  bool has_trailer = false;
};

// A mapped chunk's prev_size is its `lead`: its distance from the start of its mapping.
std::optional<MappedChunk> chunk_of(ChunkHeader header, Address page, std::uint64_t lead) {
  const std::uint64_t rest = -(lead + header.size()) % kTargetPageBytes;
  if (header.flags() != kIsMapped || (header.prev_size & ~kOnHugePages) != lead ||
      header.size() < kSmallestChunkBytes || (rest != 0 && rest != kHeaderBytes)) {
    return std::nullopt;
  }
  const AddressRange range{page, page + lead + header.size() + rest};
  if (range.empty() || range.size() < header.size()) return std::nullopt;
  return MappedChunk{range, page + lead, rest != 0};
}

class MappedSearch {
 public:
  MappedSearch(const Target& target, const Parameters& parameters, bool tries_every_lead)
      : target_(target), parameters_(parameters), tries_every_lead_(tries_every_lead) {}

  void run(const std::vector<AddressRange>& known, Progress& progress) {
    const auto probe = [&](Address page, Address limit) -> std::optional<Address> {
      const std::optional<MappedChunk> chunk = recognise(page);
      if (!chunk || chunk->range.end > limit) return std::nullopt;
      found_.push_back(*chunk);
      bytes_ += chunk->range.size();
      if (found_.size() % 1024 == 0) progress.step("reading malloc's mappings", 0);
      return chunk->range.end;
    };
    search_pages(
        target_, known, probe, [&] { return found_.size() >= wanted(); }, progress);
    sort_by_address(found_);
  }

  const std::vector<MappedChunk>& found() const { return found_; }
  std::size_t wanted() const { return static_cast<std::size_t>(parameters_.n_mmaps); }
  bool has_met_blank_page() const { return has_met_blank_page_; }
  bool is_exact() const { return parameters_.mmapped_mem - bytes_ < kTargetPageBytes; }

  bool adds_up() const {
    if (found_.size() != wanted() || bytes_ > parameters_.mmapped_mem) return false;
    const auto overlap = [](const MappedChunk& a, const MappedChunk& b) {
      return a.range.end > b.range.begin;
    };
    if (std::adjacent_find(found_.begin(), found_.end(), overlap) != found_.end()) return false;
    // glibc 2.43 counts two words too many at each realloc() of a mapped chunk.
    return is_exact() || found_.empty() || found_[0].has_trailer;
  }

 private:
  std::optional<MappedChunk> chunk_at(Address page, std::uint64_t lead) const {
    const auto header = target_.read_value<ChunkHeader>(page + lead);
    return header ? chunk_of(*header, page, lead) : std::nullopt;
  }

  // memalign() writes a second header further in, and the first then only marks the mapping's
  // start: realloc() does not keep its size true.
  std::optional<MappedChunk> recognise(Address page) {
    const std::optional<MappedChunk> whole = chunk_at(page, 0);
    if (!whole) return std::nullopt;
    const auto headers =
        target_.read_value<std::array<ChunkHeader, kTargetPageBytes / kHeaderBytes>>(page);
    if (!headers) return std::nullopt;
    for (std::uint64_t alignment = kSmallestChunkBytes; alignment <= kTargetPageBytes;
         alignment *= 2) {
      const std::uint64_t lead = alignment - kHeaderBytes;
      if (auto aligned = chunk_of((*headers)[lead / kHeaderBytes], page, lead)) return aligned;
    }
    // Nobody writes to the bytes before an aligned chunk, so any data there rules one out.
    const auto is_blank = [&](const ChunkHeader& words) {
      return words.prev_size == (*headers)[1].prev_size && words.size_and_flags == words.prev_size;
    };
    if (!std::all_of(headers->begin() + 1, headers->end(), is_blank)) return whole;
    has_met_blank_page_ = true;
    return find_beyond_first_page(whole->range).value_or(*whole);
  }

  std::optional<MappedChunk> find_beyond_first_page(AddressRange mapping) const {
    for (Address start = mapping.begin + kTargetPageBytes;
         start > mapping.begin && start < mapping.end;) {
      const std::uint64_t lead = start - kHeaderBytes - mapping.begin;
      if (auto aligned = chunk_at(mapping.begin, lead)) return aligned;
      // Adding an address's lowest bit gives the next one that is better aligned.
      start += tries_every_lead_ && lead < kMostMovedLeadBytes ? kTargetPageBytes : start & -start;
    }
    return std::nullopt;
  }

  const Target& target_;
  const Parameters& parameters_;
  const bool tries_every_lead_;
  std::vector<MappedChunk> found_;
  std::uint64_t bytes_ = 0;
  bool has_met_blank_page_ = false;
};

}  // namespace

std::string add_mapped_chunks(const Target& target, const Parameters& parameters,
                              const std::vector<AddressRange>& known, ChunkList& list,
                              Progress& progress) {
  std::optional<MappedSearch> search(std::in_place, target, parameters, false);
  search->run(known, progress);
  // realloc() may have moved an aligned chunk off its alignment. That is slow to find, and rare.
  if (!search->is_exact() && search->has_met_blank_page()) {
    search.emplace(target, parameters, true).run(known, progress);
  }
  // Only the totals can show that a chunk's size is true, so we take all of the chunks or none.
  if (search->found().size() < search->wanted()) {
    return fmt::format("only {} of the {} chunks that malloc has mapped could be found",
                       search->found().size(), search->wanted());
  }
  if (!search->adds_up()) {
    return "the chunks that malloc has mapped do not add up to its own count of them";
  }
  for (const MappedChunk& one : search->found()) {
    list.add(one.chunk, true);
    list.close_segment(one.range, one.range.end - (one.has_trailer ? kHeaderBytes : kWordBytes));
  }
  return {};
}

}  // namespace inspector::glibc
