// Checks a libauto heap: the collector's own metadata, and the mistakes by which a program loses a
// block that it still uses, or never frees one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/dangling_pointers.h"
#include "debugger/analysis/labels.h"

namespace inspector {

class View;

enum class FaultKind : std::uint8_t {
  kDamagedMetadata,
  kMissedBarrier,     // An old block points to a young one from a clean card.
  kSharedLocalBlock,  // Something outside its thread points to a local block.
  kFreedBlock,        // A strong slot points to one.
  kOverwrittenWeakSlot,
  kRootCycle,       // A root keeps its own owner alive, and nothing else holds either.
  kMemberInMalloc,  // A Member lies where the collector does not look.
};

struct Fault {
  FaultKind kind = FaultKind::kDamagedMetadata;
  Address slot = 0;  // 0 for metadata, and for a register.
  Address value = 0;
  std::optional<BlockLabel> holder;  // With `field`, for a slot in a block.
  SlotLabel field;
  std::optional<RootLabel> outside;  // For a slot anywhere else. One in malloc memory has both.
  std::optional<BlockLabel> target;
  // What is damaged; or the thread that a local block belongs to; or what a freed block is now.
  std::string detail;
  std::string why_hint;             // Empty for a problem.
  std::optional<FreedFacts> freed;  // If its target is in the quarantine. Without its pointers.
};

// A problem has a reachable holder and a slot that is known to be a pointer. Any other word that
// looks wrong is a hint.
struct VerifyReport {
  std::uint64_t problem_count = 0;
  std::uint64_t hint_count = 0;
  std::vector<Fault> problems;
  std::vector<Fault> hints;
  std::uint64_t blocks_checked = 0;
  // While there is one, finding no problem proves nothing.
  std::vector<std::string> blind_spots;
  // Checks that mean nothing at this stop, such as those of cards during marking.
  std::vector<std::string> skipped;
};

struct VerifyOptions {
  std::optional<std::uint32_t> zone;
  std::uint64_t most_listed = 1000;  // Of problems, and of hints.
};

// Throws Error unless the heap is libauto's, in a process or a core.
VerifyReport verify_heap(View& view, const VerifyOptions& options);

}  // namespace inspector
