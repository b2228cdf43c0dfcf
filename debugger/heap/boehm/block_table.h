// Which cells of a Boehm heap are allocated, their ids, and which of them a word keeps alive.
//
// The library records no such thing as "allocated". A cell is allocated if it is on no free list,
// and either survived the last collection or lies in a page that has been swept since.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "debugger/heap/boehm/library.h"
#include "debugger/heap/heap.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/support/flat_array.h"
#include "debugger/support/progress.h"

namespace inspector::boehm {

// One bit for each cell of a page.
class CellSet {
 public:
  bool contains(unsigned cell) const { return (words_[cell / 64] >> (cell % 64) & 1) != 0; }
  void add(unsigned cell) { words_[cell / 64] |= std::uint64_t{1} << (cell % 64); }
  void remove(unsigned cell) { words_[cell / 64] &= ~(std::uint64_t{1} << (cell % 64)); }
  static CellSet first(unsigned count);
  unsigned count_before(unsigned cell) const;
  unsigned count() const;
  unsigned nth(unsigned n) const;

 private:
  std::array<std::uint64_t, kPageBytes / kGranuleBytes / 64> words_{};
};

// A page of equal cells, or the pages of one large object.
struct Span {
  Address address = 0;
  std::uint64_t cell_bytes = 0;
  std::uint64_t descriptor = 0;
  Address marks = 0;  // Where its header has them.
  CellSet marked;     // By the last collection. It marks the threads' lists of free cells too.
  CellSet allocated;
  BlockId first_id = 0;
  std::uint8_t kind = 0;
  bool marks_are_bytes = false;
  bool swept = false;
  bool ignores_later_pages = false;  // Only pointers into its first page count.
  // The marker follows the pointers in dead cells too, so that a disclaim procedure can use them.
  bool marks_from_dead_cells = false;

  bool large() const { return cell_bytes > kLargestSmallBytes; }
  unsigned cell_count() const { return large() ? 1 : kPageBytes / cell_bytes; }
  AddressRange range() const {
    return {address, address + (cell_bytes + kPageBytes - 1) / kPageBytes * kPageBytes};
  }
  Address cell_address(unsigned cell) const { return address + cell * cell_bytes; }
};

class BlockTable {
 public:
  BlockTable(Library& library, Progress& progress);

  // To build the table, call this for every free list and then number the blocks that are left.
  // Returns the bytes on the list.
  std::uint64_t remove_free_list(Address head, unsigned kind, MemoryCache& memory);
  void number_blocks();

  BlockId count() const { return count_; }
  const std::vector<Span>& spans() const { return spans_; }
  const Span& span_of(BlockId id) const;
  const Span* span_at(Address address) const;
  // The span in which a cell starts exactly at `address`, allocated or not.
  const Span* span_of_cell(Address address) const;
  Address address_of(BlockId id) const;

  // The block that covers an address.
  BlockId find(Address address) const;
  // The block that a word of the heap or of global data keeps alive.
  BlockId resolve(Address value) const {
    const Page* page = page_at(value);
    if (page == nullptr) return kNoBlock;
    const std::uint64_t offset = value % kPageBytes;
    const std::uint64_t cell = offset * page->reciprocal >> 32;
    if (cell < page->cells_if_full && library_.valid_offsets[offset - cell * page->cell_bytes]) {
      return page->first_id + cell;
    }
    return resolve_slowly(value);
  }
  // The same for a word of a stack or a register, where any offset counts.
  BlockId resolve_on_stack(Address value) const {
    return library_.all_interior_pointers ? resolve(value) : find(value);
  }

  std::optional<std::string> describe_non_block(Address address) const;
  const std::vector<AddressRange>& extents() const { return extents_; }
  std::uint64_t free_bytes() const { return free_bytes_; }
  std::uint64_t unmapped_bytes() const { return unmapped_bytes_; }
  // The marks were being rewritten, so every cell that is on no free list counts as a block.
  bool includes_dead_cells() const { return includes_dead_cells_; }

 private:
  // What resolve() needs for a page with no free cell, small enough to stay in cache.
  struct Page {
    std::uint32_t span;  // Index plus one; 0 if the page is not in use.
    BlockId first_id;
    std::uint32_t reciprocal;  // Of cell_bytes, in 32 fractional bits.
    std::uint16_t cell_bytes;
    std::uint16_t cells_if_full;
  };
  static constexpr unsigned kGroupShift = 22;
  static constexpr std::uint64_t kGroupPages = (1 << kGroupShift) / kPageBytes;

  const Page* page_at(Address address) const {
    const std::uint64_t group = (address >> kGroupShift) - first_group_;
    if (group >= groups_.size()) return nullptr;
    const Page* page = &pages_[groups_[group] * kGroupPages + address / kPageBytes % kGroupPages];
    return page->span == 0 ? nullptr : page;
  }
  BlockId resolve_slowly(Address value) const;
  void read_headers(Progress& progress);
  void index_pages();

  Library& library_;
  std::vector<Span> spans_;  // By address.
  std::vector<AddressRange> extents_;
  std::uint64_t first_group_ = 0;
  FlatArray<std::uint32_t> groups_;  // For each 4 MiB, its place in pages_; place 0 is all unused.
  FlatArray<Page> pages_;
  BlockId count_ = 0;
  std::uint64_t free_bytes_ = 0;
  std::uint64_t unmapped_bytes_ = 0;
  std::uint64_t free_list_budget_ = 0;
  bool includes_dead_cells_ = false;
  bool reported_bad_free_list_ = false;
};

}  // namespace inspector::boehm
