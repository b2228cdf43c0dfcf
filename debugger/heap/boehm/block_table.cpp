#include "debugger/heap/boehm/block_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "debugger/support/address_ranges.h"

namespace inspector::boehm {
namespace {

// The library's header for a run of pages.
struct Header {
  Address next;
  Address previous;
  Address block;
  std::uint8_t kind;
  std::uint8_t flags;
  std::uint16_t last_swept;  // The low bits of the collection count.
  std::uint64_t bytes;       // Of one object; of the whole run if it is free.
  std::uint64_t descriptor;
  Address size_map;
  std::uint64_t mark_count;
};
static_assert(sizeof(Header) == 64);

constexpr std::uint8_t kIgnoresLaterPages = 0x01, kUnmapped = 0x02, kFree = 0x04;
constexpr std::uint8_t kMarksFromDeadCells = 0x10;
constexpr std::uint64_t kGranulesPerPage = kPageBytes / kGranuleBytes;
constexpr Address kAddressLimit = Address{1} << 47;

// The second level of the index. An entry below 4096 is not a header's address.
struct IndexLevel {
  std::array<Address, 1024> headers;
  Address higher;
  Address lower;
  // The first address that this level covers, divided by 4 MiB.
  std::uint64_t group;
  Address next_in_chain;
};

// A page's marks. Builds that mark in parallel use a byte for each granule, and the others a bit.
// The library always sets the mark after the last cell, so where we find that mark tells which
// build this is.
class Marks {
 public:
  Marks(MemoryCache& memory, Address header, bool bytes) : bytes_(bytes) {
    const std::size_t size = bytes ? raw_.size() : kGranulesPerPage / 8 + 1;
    memory.read(header + sizeof(Header), std::as_writable_bytes(std::span(raw_).first(size)));
  }
  bool at(std::uint64_t granule) const {
    return bytes_ ? raw_[granule] == 1 : (raw_[granule / 8] >> (granule % 8) & 1) != 0;
  }
  bool has_end_mark(const Span& span) const {
    return at(span.large() ? kGranulesPerPage
                           : span.cell_count() * span.cell_bytes / kGranuleBytes);
  }

 private:
  std::array<std::uint8_t, kGranulesPerPage + 1> raw_{};
  bool bytes_;
};

std::map<std::uint64_t, Address> index_levels_by_group(const Library& library) {
  constexpr std::size_t kMostLevels = 1 << 18;  // A terabyte of heap.
  struct Links {
    std::uint64_t group;
    Address next;
  };
  std::map<std::uint64_t, Address> levels;
  for (Address level : library.index_chains) {
    while (level != library.empty_index) {
      const auto links = library.target.read_value<Links>(level + offsetof(IndexLevel, group));
      if (!links) {
        throw Error(fmt::format("Boehm GC's index of blocks at {} is missing from {}", hex(level),
                                library.target.description()));
      }
      if (links->group >= kAddressLimit >> 22 || levels.size() == kMostLevels ||
          !levels.emplace(links->group, level).second) {
        library.refuse(fmt::format("its index of blocks is circular or wrong at {}", hex(level)));
      }
      level = links->next;
    }
  }
  return levels;
}

bool describes_used_pages(const Header& header, Address page, const Library& library) {
  const bool large = header.bytes > kLargestSmallBytes;
  return header.block == page && header.kind < library.kinds.size() &&
         header.bytes % kGranuleBytes == 0 &&
         header.size_map == library.size_maps[large ? 0 : header.bytes / kGranuleBytes];
}

void note_header(Address header, Library& library) {
  const Address page = header & ~(kPageBytes - 1);
  if (!library.scratch.empty() && library.scratch.back().contains(header + sizeof(Header) - 1) &&
      library.scratch.back().contains(header)) {
    return;
  }
  library.scratch.push_back({page, std::max(page + kPageBytes, header + sizeof(Header))});
}

// Stores each span's marks, and returns the bytes that are marked.
std::uint64_t read_marks(std::vector<Span>& spans, const std::vector<Address>& headers,
                         Library& library, MemoryCache& memory) {
  const auto ends_are_marked = [&](bool bytes) {
    const std::size_t sample = std::min<std::size_t>(spans.size(), 64);
    std::size_t marked = 0;
    for (std::size_t i = 0; i < sample; ++i) {
      marked += Marks(memory, headers[i], bytes).has_end_mark(spans[i]) ? 1 : 0;
    }
    return marked + (library.interrupted ? 1 : 0) >= sample;
  };
  const bool bytes = ends_are_marked(true);
  if (!bytes && !ends_are_marked(false)) library.mismatch("its marks are neither bytes nor bits");

  std::uint64_t marked_bytes = 0;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    Span& span = spans[i];
    span.marks = headers[i] + sizeof(Header);
    span.marks_are_bytes = bytes;
    const Marks marks(memory, headers[i], bytes);
    for (unsigned cell = 0; cell < span.cell_count(); ++cell) {
      if (marks.at(cell * span.cell_bytes / kGranuleBytes)) span.marked.add(cell);
    }
    marked_bytes += span.marked.count() * span.cell_bytes;
  }
  return marked_bytes;
}

}  // namespace

CellSet CellSet::first(unsigned count) {
  CellSet cells;
  for (unsigned word = 0; word < count / 64; ++word) cells.words_[word] = ~std::uint64_t{0};
  if (count % 64 != 0) cells.words_[count / 64] = (std::uint64_t{1} << (count % 64)) - 1;
  return cells;
}

unsigned CellSet::count_before(unsigned cell) const {
  unsigned total = std::popcount(words_[cell / 64] & ((std::uint64_t{1} << (cell % 64)) - 1));
  for (unsigned word = 0; word < cell / 64; ++word) total += std::popcount(words_[word]);
  return total;
}

unsigned CellSet::count() const {
  unsigned total = 0;
  for (const std::uint64_t word : words_) total += std::popcount(word);
  return total;
}

unsigned CellSet::nth(unsigned n) const {
  for (unsigned index = 0; index < words_.size(); ++index) {
    std::uint64_t word = words_[index];
    const unsigned here = std::popcount(word);
    if (n >= here) {
      n -= here;
      continue;
    }
    for (; n > 0; --n) word &= word - 1;
    return index * 64 + std::countr_zero(word);
  }
  return 0;
}

BlockTable::BlockTable(Library& library, Progress& progress) : library_(library) {
  read_headers(progress);
  index_pages();
}

void BlockTable::read_headers(Progress& progress) {
  MemoryCache memory(library_.target);
  std::vector<Address> header_addresses;
  std::uint64_t total_bytes = 0;
  Address first_bad_page = 0;
  for (const auto& [group, level_address] : index_levels_by_group(library_)) {
    progress.step("reading the heap", double(total_bytes) / double(library_.heap_bytes + 1));
    const auto level = memory.value<IndexLevel>(level_address);
    if (!level) library_.refuse("part of its index of blocks is missing");
    for (std::uint64_t slot = 0; slot < level->headers.size(); ++slot) {
      if (level->headers[slot] < kPageBytes) continue;
      const Address page = (group << kGroupShift) + slot * kPageBytes;
      const auto header = memory.value<Header>(level->headers[slot]);
      if (!header) {
        throw Error(fmt::format("the header of Boehm GC's block at {} is missing from {}",
                                hex(page), library_.target.description()));
      }
      note_header(level->headers[slot], library_);
      const bool free = (header->flags & kFree) != 0;
      Span span{.address = page, .cell_bytes = header->bytes, .descriptor = header->descriptor};
      const AddressRange range = span.range();
      if (header->bytes == 0 || header->bytes > kAddressLimit - page ||
          (!extents_.empty() && page < extents_.back().end) ||
          !(free || describes_used_pages(*header, page, library_)) ||
          (!free && region_containing(library_.target, range.end - 1) == nullptr)) {
        if (first_bad_page == 0) first_bad_page = page;
        continue;
      }
      total_bytes += range.size();
      if (extents_.empty() || extents_.back().end != page) extents_.push_back(range);
      extents_.back().end = range.end;
      if (free) {
        ((header->flags & kUnmapped) != 0 ? unmapped_bytes_ : free_bytes_) += range.size();
        continue;
      }
      span.kind = header->kind;
      span.swept = header->last_swept == static_cast<std::uint16_t>(library_.collections);
      span.ignores_later_pages = (header->flags & kIgnoresLaterPages) != 0;
      span.marks_from_dead_cells = (header->flags & kMarksFromDeadCells) != 0;
      spans_.push_back(span);
      header_addresses.push_back(level->headers[slot]);
    }
  }
  Address unused = library_.free_headers;
  for (std::uint64_t most = total_bytes / kPageBytes; unused != 0 && most > 0; --most) {
    note_header(unused, library_);
    unused = memory.word(unused).value_or(0);
  }
  if (first_bad_page != 0) {
    library_.mismatch(fmt::format("the header of the block at {} is wrong", hex(first_bad_page)));
  } else if (total_bytes != library_.heap_bytes) {
    library_.mismatch(fmt::format("its blocks add up to {} bytes, but its heap has {}", total_bytes,
                                  library_.heap_bytes));
  }

  const std::uint64_t marked_bytes = read_marks(spans_, header_addresses, library_, memory);
  // A collection clears the marks before it records that it has begun, so its own flag is not
  // enough to tell whether the marks can be trusted.
  includes_dead_cells_ = library_.marking ||
                         (library_.interrupted && marked_bytes < library_.bytes_live_at_collection);
  for (Span& span : spans_) {
    // Marks tell which cells are allocated in a page that is not swept yet, and in a page of
    // uncollectable cells, which stay marked while in use. They never matter for a large object,
    // because a collection frees a dead one at once.
    const bool marks_decide = !span.large() && (is_uncollectable(span.kind) || !span.swept);
    const bool marks_are_sound = !includes_dead_cells_ || is_uncollectable(span.kind);
    span.allocated =
        marks_decide && marks_are_sound ? span.marked : CellSet::first(span.cell_count());
    free_list_budget_ += span.cell_count();
  }
}

void BlockTable::index_pages() {
  pages_.resize(kGroupPages);
  if (spans_.empty()) return;
  if (spans_.size() >= kNoBlock) library_.refuse("it has more pages than can be numbered");
  first_group_ = spans_.front().address >> kGroupShift;
  groups_.resize(((spans_.back().range().end - 1) >> kGroupShift) - first_group_ + 1);
  for (std::uint32_t index = 0; index < spans_.size(); ++index) {
    const AddressRange range = spans_[index].range();
    for (Address page = range.begin; page < range.end; page += kPageBytes) {
      std::uint32_t& place = groups_[(page >> kGroupShift) - first_group_];
      if (place == 0) {
        place = pages_.size() / kGroupPages;
        pages_.resize(pages_.size() + kGroupPages);
      }
      pages_[place * kGroupPages + page / kPageBytes % kGroupPages].span = index + 1;
    }
  }
}

std::uint64_t BlockTable::remove_free_list(Address head, unsigned kind, MemoryCache& memory) {
  std::uint64_t bytes = 0;
  // A link that cannot be read leaves free cells counted as blocks; the missing page is reported.
  for (Address cell = head; cell != 0; cell = memory.word(cell).value_or(0)) {
    const Span* span = span_of_cell(cell);
    if (span == nullptr || span->large() || span->kind != kind || free_list_budget_ == 0) {
      if (std::exchange(reported_bad_free_list_, true)) break;
      library_.blind_spots.push_back(
          fmt::format("the free list that starts at {} {}: was a freed block written to, or freed "
                      "twice?",
                      hex(head), free_list_budget_ == 0 ? "is circular" : "leads to " + hex(cell)));
      break;
    }
    --free_list_budget_;
    spans_[span - spans_.data()].allocated.remove((cell - span->address) / span->cell_bytes);
    bytes += span->cell_bytes;
  }
  return bytes;
}

void BlockTable::number_blocks() {
  std::uint64_t total = 0;
  for (Span& span : spans_) {
    const unsigned here = span.allocated.count();
    if (total + here >= kNoBlock) throw Error("the heap has more than 4,294,967,294 blocks");
    span.first_id = total;
    total += here;
    if (span.large() || here != span.cell_count()) continue;
    Page& page = pages_[page_at(span.address) - pages_.data()];
    page.first_id = span.first_id;
    page.reciprocal = (std::uint64_t{1} << 32) / span.cell_bytes + 1;
    page.cell_bytes = span.cell_bytes;
    page.cells_if_full = here;
  }
  count_ = total;
}

const Span& BlockTable::span_of(BlockId id) const {
  return *std::prev(std::ranges::upper_bound(spans_, id, {}, &Span::first_id));
}

const Span* BlockTable::span_at(Address address) const {
  const Page* page = page_at(address);
  return page == nullptr ? nullptr : &spans_[page->span - 1];
}

const Span* BlockTable::span_of_cell(Address address) const {
  const Span* span = span_at(address);
  if (span == nullptr) return nullptr;
  const std::uint64_t offset = address - span->address;
  const bool starts_cell =
      offset % span->cell_bytes == 0 && offset / span->cell_bytes < span->cell_count();
  return starts_cell ? span : nullptr;
}

Address BlockTable::address_of(BlockId id) const {
  const Span& span = span_of(id);
  return span.cell_address(span.allocated.nth(id - span.first_id));
}

BlockId BlockTable::find(Address address) const {
  const Span* span = span_at(address);
  if (span == nullptr) return kNoBlock;
  const std::uint64_t offset = address - span->address;
  if (span->large()) return offset < span->cell_bytes ? span->first_id : kNoBlock;
  const unsigned cell = static_cast<unsigned>(offset) / static_cast<unsigned>(span->cell_bytes);
  if (!span->allocated.contains(cell)) return kNoBlock;
  return span->first_id + span->allocated.count_before(cell);
}

BlockId BlockTable::resolve_slowly(Address value) const {
  const Span& span = *span_at(value);
  const std::uint64_t offset = value - span.address;
  if (!span.large()) {
    const bool valid =
        library_.all_interior_pointers ||
        library_
            .valid_offsets[static_cast<unsigned>(offset) % static_cast<unsigned>(span.cell_bytes)];
    return valid ? find(value) : kNoBlock;
  }
  // The marker does not compare an offset in the first page with the object's size.
  if (offset < kPageBytes) return library_.valid_offsets[offset] ? span.first_id : kNoBlock;
  return library_.all_interior_pointers && !span.ignores_later_pages ? find(value) : kNoBlock;
}

std::optional<std::string> BlockTable::describe_non_block(Address address) const {
  if (const Span* span = span_at(address)) {
    if ((address - span->address) / span->cell_bytes >= span->cell_count()) {
      return fmt::format("unused space after {} {}-byte {}", span->large() ? "a" : "a page of",
                         span->cell_bytes, span->large() ? "block" : "cells");
    }
    return fmt::format("a free {}-byte cell", span->cell_bytes);
  }
  if (library_.arrays.contains(address)) return "in Boehm GC's own tables";
  if (any_contains(extents_, address)) return "a free page of the heap";
  return {};
}

}  // namespace inspector::boehm
