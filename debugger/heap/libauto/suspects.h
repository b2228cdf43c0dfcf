// Finds the words that break the collector's rules if they are pointers. Whether they are, and
// whether their holders matter, is for the caller to judge.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "debugger/heap/libauto/cards.h"

namespace inspector::auto_heap {

struct Suspect {
  enum class Reason : std::uint8_t { kCleanCard, kLocalTarget, kFreedTarget, kOverwrittenWeakSlot };

  Reason reason;
  BlockId holder = kNoBlock;  // If the word is in a block.
  // The word, as a root there would be described. Its `block` may be kNoBlock.
  Root place;
  std::string_view excuse;  // Why it may be harmless even as a pointer.
  // A check has failed in its holder's zone: the collector took a word like this for a pointer.
  bool follows_failed_check = false;
};

struct SuspectSearch {
  std::uint64_t blocks_checked = 0;
  std::vector<std::string> skipped;
};

// `zones` has a bit for the index of each zone whose blocks, as holders or as targets, count.
SuspectSearch find_suspects(const LibautoHeap& heap, const CardMap& cards, const Symbols& symbols,
                            std::uint32_t zones, Progress& progress,
                            const std::function<void(const Suspect&)>& visit);

}  // namespace inspector::auto_heap
