// What a freed block was, what ended it, and which slots still point to it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/analysis/unscanned_holders.h"
#include "debugger/heap/freed_block.h"

namespace inspector {

struct NamedEnding {
  EndKind kind = EndKind::kFull;
  std::uint64_t collection = 0;
  std::optional<std::uint32_t> thread_number;  // As the debugger has it.
  std::string thread;                          // "thread 1"; empty for a heap collection.
  std::vector<SourceLocation> site;            // Of an explicit free.
};

NamedEnding name_ending(Session& session, const Ending& ending);

// Why a slot did not keep its block alive, as far as that can be told.
enum class DanglingCause : std::uint8_t { kUnknown, kNotScanned, kMissedBarrier, kNotCleared };

struct DanglingPointer {
  UnscannedHolder holder;  // Without a path.
  DanglingCause cause = DanglingCause::kUnknown;
  bool is_in_frame = false;
};

struct DanglingPointers {
  std::uint64_t count = 0;
  std::vector<DanglingPointer> listed;  // The likeliest first.
  Advice advice;
};

// The slots of reachable blocks, of the program's variables and of malloc memory that point into
// `cells`, which are in order. Only a few thousand are judged: any more are only counted.
DanglingPointers find_dangling_pointers(View& view, std::span<const AddressRange> cells,
                                        std::size_t most);
// The same for one block, with the cause of each.
DanglingPointers find_dangling_pointers(View& view, AddressRange cell, std::uint32_t zone,
                                        std::optional<EndKind> end, std::size_t most);

struct FreedFacts {
  AddressRange extent;
  std::string type;  // Empty if unknown.
  std::vector<SourceLocation> site;
  std::optional<NamedEnding> ending;
  DanglingPointers pointers;
};

// Nothing unless the address is in a cell of the quarantine. With `most_pointers` 0, none is
// sought.
std::optional<FreedFacts> find_freed(View& view, Address address, std::size_t most_pointers);

}  // namespace inspector
