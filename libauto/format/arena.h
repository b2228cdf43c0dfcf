// The published format, part 1: the arena and the tables beside it. The collector runs on these
// very structs and the inspector copies them out of a process, so any change needs a new kVersion.
//
// The arena is cut into pages. A span is a run of pages that holds cells of one size, or one large
// block. Page 0 is never used, so the arena's own address points at no block.
#pragma once

#include <cstdint>

namespace libauto::format {

using Address = std::uint64_t;

inline constexpr std::uint64_t kGranuleBytes = 16;
inline constexpr std::uint64_t kCardBytes = 512;
inline constexpr std::uint64_t kPageBytes = 8192;
inline constexpr std::uint64_t kGranulesPerPage = kPageBytes / kGranuleBytes;
inline constexpr std::uint64_t kCardsPerPage = kPageBytes / kCardBytes;
inline constexpr std::uint64_t kLargestCellBytes = 32768;

// The cross map has one of these for each page. It leads from any address, such as a card's first
// byte, to the block that covers it, in constant time.
struct PageRecord {
  std::uint32_t first_page;  // Of its span.
  std::uint32_t reciprocal;  // reciprocal_of(cell_bytes); 0 in a large block.
  std::uint32_t cell_bytes;  // 0 in a large block, whose size is that of its span.
  // The zone's number, or 0 for a free page, whose other fields are stale. When a span opens, this
  // is written after the other fields, and on the span's first page last. When it closes, the first
  // page is cleared first. So a span whose first page has a zone is complete.
  std::uint32_t zone;
};
static_assert(sizeof(PageRecord) == 16);

constexpr std::uint32_t reciprocal_of(std::uint32_t cell_bytes) { return ~0U / cell_bytes + 1; }

// For the unused bytes at a span's end this returns cell_count, where the state is always 0.
constexpr std::uint64_t cell_index(const PageRecord& page, std::uint64_t offset_in_span) {
  return offset_in_span * page.reciprocal >> 32;
}

// Where a cell's state and annotation are in their tables.
constexpr std::uint64_t cell_entry(std::uint32_t first_page, std::uint64_t index) {
  return first_page * kGranulesPerPage + index;
}

// The table has an entry for each page, but only that of a span's first page is in use.
struct SpanRecord {
  Address owner;  // The ThreadRecord that allocates from it and owns its local blocks, or 0.
  std::uint32_t page_count;
  std::uint16_t cell_count;
  std::uint16_t common_type;  // The annotation of each cell whose state lacks kAnnotated.
  std::uint32_t swept_epoch;  // See ZoneRecord::epoch.
  // The rest is the allocator's own.
  std::uint32_t next_available;
  std::uint32_t next_owned;
  std::uint16_t free_cells;
  std::uint8_t bin;
  std::uint8_t flags;
};
static_assert(sizeof(SpanRecord) == 32);

// A cell's state is a byte: 0 when free, else a Life, an auto_memory_type_t and two flags.
enum Life : std::uint8_t {
  kFree = 0,
  kLocal = 1,        // Only the thread that owns its span can reach it.
  kLocalTraced = 2,  // The same, and reached by the local collection that is under way.
  kYoung = 3,        // Global, and never marked.
  kMarkedEven = 4,   // Old. A full collection swaps which of the two means "marked".
  kMarkedOdd = 5,
  kCondemned = 6,  // Garbage that waits for finalizers: local garbage, or what was set aside.
  // Freed, and no block, but held back from its span: by the quarantine, or in a zone with the flag
  // kRecycles by the thread that freed it. Not in version 1.
  kQuarantined = 7,
};
constexpr bool is_block(std::uint8_t life) { return life != kFree && life != kQuarantined; }
inline constexpr std::uint8_t kLifeMask = 7;
inline constexpr int kTypeShift = 3;
inline constexpr std::uint8_t kUnscanned = 1 << kTypeShift;
inline constexpr std::uint8_t kObject = 2 << kTypeShift;
inline constexpr std::uint8_t kPointersOnly = 4 << kTypeShift;
inline constexpr std::uint8_t kTypeMask = 7 << kTypeShift;
inline constexpr std::uint8_t kRetained = 64;  // The count is 1 + BlockNote::extra_retains.
// It has its own annotation, and does not use its span's common_type.
inline constexpr std::uint8_t kAnnotated = 128;

// Whether a block with this life was left unmarked by the last collection. In a span that is not
// yet swept, such a block is dead.
constexpr bool is_unmarked(std::uint8_t life, std::uint8_t marked_life) {
  return life == kYoung || life == (marked_life ^ 1);
}

// A cell's annotation is 16 bits: its number in PublishedHeap::types (0 for none) and this flag.
inline constexpr std::uint16_t kHasSite = 0x8000;

enum Card : std::uint8_t {
  kCleanCard = 0,
  kDirtyCard = 1,   // An old block may point at a young one from here.
  kExemptCard = 2,  // Stores need no work: a plain zone, or only local blocks and free cells.
};

struct ArenaRecord {
  Address reservation;  // All of the collector's memory but its threads' and the store log.
  std::uint64_t reservation_bytes;
  Address base;
  std::uint64_t reserved_pages;
  std::uint64_t used_pages;  // No span lies past this, and every table is readable up to it.
  Address cross_map;         // PageRecord for each page.
  Address spans;             // SpanRecord for each page.
  Address states;            // A byte for each granule, indexed by cell_entry().
  Address annotations;       // Two bytes, likewise.
  Address cards;             // A Card for each kCardBytes. Clean on free pages.
  // This is 0 until something is logged. Then it has 32 bits for each granule: the number in
  // PublishedHeap::sites of the last logged block that started there. That may be an earlier block,
  // so the number counts only if the present block's annotation has kHasSite.
  Address block_sites;
};

}  // namespace libauto::format
