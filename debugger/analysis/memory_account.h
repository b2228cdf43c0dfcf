// The analysis behind memory: what each resident byte of the process is used for. It holds only
// names and numbers, so it outlives the program.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/census.h"

namespace inspector {

enum class MemoryPart : std::uint8_t {
  kLive,
  kGarbage,
  kFragmentation,  // Free cells in pages that have a block.
  kFreePages,
  kMetadata,
  kMalloc,
  kStacks,
  kOther,
};
inline constexpr std::size_t kMemoryParts = 8;

// The pages that are cut into cells of one size.
struct SizeClass {
  // Live blocks of one type that are held in one way, in the emptiest of those pages.
  struct Pin {
    std::string path;  // As in Census::paths.
    std::uint64_t count = 0;
    Address example = 0;
  };

  std::uint64_t cell_bytes = 0;  // 0 for the large blocks.
  std::uint64_t page_bytes = 0;
  std::uint64_t free_bytes = 0;
  // These two are filled only for a class that wastes a fair share of the process.
  std::vector<CensusRow> pinning_types;
  std::vector<Pin> pins;
};

// Words that point into free pages, where Boehm GC then puts no block that they could keep alive.
struct FalsePointers {
  struct Source {
    std::string name;  // "g_hashes[]", "Entry.hash", "(stack of main)".
    std::uint64_t count = 0;
    Address slot = 0;  // Of the first.
  };

  std::uint64_t count = 0;
  std::vector<Source> sources;          // The largest few.
  std::uint64_t free_bytes = 0;         // Of all the free pages, resident or not.
  std::uint64_t longest_run = 0;        // Of free pages, in bytes.
  std::uint64_t longest_clean_run = 0;  // The same, if no such word may point into it.
};

struct MemoryAccount {
  struct Mapping {
    std::string name;
    std::uint64_t bytes = 0;
  };

  // Without it the parts are estimates: pages with blocks count whole, and others if written to.
  std::optional<std::uint64_t> resident_bytes;
  std::uint64_t swapped_bytes = 0;
  std::array<std::uint64_t, kMemoryParts> parts{};

  std::vector<SizeClass> size_classes;  // Those with free cells, the most free bytes first.
  FalsePointers false_pointers;
  std::uint64_t malloc_in_use_bytes = 0;
  std::uint64_t malloc_owned_bytes = 0;  // By reachable blocks alone, resident or not.
  std::string malloc_shortfall;          // Why `other` may have malloc memory in it.
  std::uint64_t thread_count = 0;
  std::vector<Mapping> other;  // The largest few.
  bool is_collection_disabled = false;
  bool has_libauto_api = false;

  std::uint64_t& operator[](MemoryPart part) { return parts[static_cast<std::size_t>(part)]; }
  std::uint64_t operator[](MemoryPart part) const { return parts[static_cast<std::size_t>(part)]; }
  std::uint64_t total() const;
  MemoryPart largest() const;
};

// Throws Error for a snapshot.
MemoryAccount take_memory_account(Session& session);

}  // namespace inspector
