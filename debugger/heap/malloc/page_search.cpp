#include "debugger/heap/malloc/page_search.h"

#include <algorithm>

#include "debugger/support/address_ranges.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::glibc {
namespace {

constexpr std::uint64_t kMostMisses = 1 << 19;

// The part of one mapping that has not been probed yet.
struct Piece {
  AddressRange rest;
  Address limit = 0;
};

bool is_anonymous(const Region& region) {
  return region.name.empty() || region.name == "[heap]" || region.name.starts_with("[anon") ||
         region.name.starts_with("/anon_hugepage");
}

std::vector<Piece> list_pieces(const Target& target, std::vector<AddressRange> known) {
  // A chunk spans several mappings if the program has protected a part of it.
  std::vector<AddressRange> anonymous;
  for (const Region& region : target.regions()) {
    if (is_anonymous(region)) anonymous.push_back(region.range);
  }
  const std::vector<AddressRange> unknown = subtract_ranges(std::move(anonymous), std::move(known));

  std::vector<Piece> pieces;
  for (const Region& region : target.regions()) {
    if (!region.readable || !region.writable) continue;
    auto run = std::partition_point(unknown.begin(), unknown.end(), [&](const AddressRange& one) {
      return one.end <= region.range.begin;
    });
    for (; run != unknown.end() && run->begin < region.range.end; ++run) {
      const Address begin = std::max(run->begin, region.range.begin);
      const Address page = begin + -begin % kTargetPageBytes;
      const Address end = std::min(run->end, region.range.end) & ~(kTargetPageBytes - 1);
      if (page >= begin && page < end) pieces.push_back({{page, end}, run->end});
    }
  }
  return pieces;
}

}  // namespace

void search_pages(const Target& target, std::vector<AddressRange> known, const PageProbe& probe,
                  const std::function<bool()>& is_complete, Progress& progress) {
  if (is_complete()) return;
  std::vector<Piece> pieces = list_pieces(target, std::move(known));
  std::uint64_t all_misses = 0;
  // Each round goes twice as deep into every piece. So a large stack or reservation costs no more
  // than the foreign pages that really lie before a chunk.
  for (std::uint64_t depth = 1; !pieces.empty(); depth *= 2) {
    Address recognised_end = 0;
    for (Piece& piece : pieces) {
      Address& page = piece.rest.begin;
      page = std::max(page, recognised_end);
      for (std::uint64_t misses = 0; misses < depth && !piece.rest.empty();) {
        if (const std::optional<Address> end = probe(page, piece.limit)) {
          page = recognised_end = *end;
          continue;
        }
        page += kTargetPageBytes;
        ++misses;
        if (++all_misses == kMostMisses) return;
        if (all_misses % 4096 == 0) {
          progress.step("looking for malloc's mappings", double(all_misses) / kMostMisses);
        }
      }
      if (is_complete()) return;
    }
    std::erase_if(pieces, [](const Piece& piece) { return piece.rest.empty(); });
  }
}

}  // namespace inspector::glibc
