// The pointers to a doomed block that the collector will not see, each with its name.
#pragma once

#include "debugger/analysis/block_facts.h"
#include "debugger/analysis/explained_path.h"
#include "debugger/analysis/namer.h"
#include "debugger/analysis/unscanned_search.h"

namespace inspector {

class RootSearch;

struct UnscannedHolder {
  UnscannedPlace place = UnscannedPlace::kMalloc;
  Address slot = 0;
  Address value = 0;
  Disguise disguise = Disguise::kNone;
  std::uint64_t tag = 0;
  std::string doubt;                // Why this may be no pointer that the program still has.
  std::optional<BlockFacts> block;  // With `field`, for a slot in the heap.
  SlotLabel field;
  RootLabel outside;  // For a slot anywhere else, or a register.
  // For a register, its thread. For a slot without a name, what describe_address() says.
  std::string whereabouts;
  ExplainedPath path;  // From the block that it points to.

  bool may_match_by_chance() const;
};

class HolderNamer {
 public:
  HolderNamer(Session& session, std::string malloc_shortfall);
  // Leaves the path empty.
  UnscannedHolder describe(const UnscannedPointer& pointer);

 private:
  bool may_match_by_chance(const UnscannedPointer& pointer, const UnscannedHolder& holder);
  void describe_in_heap(const UnscannedPointer& pointer, UnscannedHolder& holder);
  void describe_outside(const UnscannedPointer& pointer, UnscannedHolder& holder);
  bool is_thread_storage(Address slot) const;

  Session& session_;
  Namer namer_;
  const std::string malloc_shortfall_;
  std::vector<AddressRange> thread_storage_;
};

// The API in which to put advice to the programmer.
enum class Advice : std::uint8_t { kC, kCpp, kBoehm };
Advice choose_advice(View& view);

struct UnscannedHolders {
  std::uint64_t count = 0;
  std::vector<UnscannedHolder> listed;  // Those with a name first, then the nearest.
  Advice advice = Advice::kC;
  bool may_be_roots = false;  // The program's code may mark from them, so they need no advice.
};

// For a block whose `search` found no root. At most `most` holders are listed.
UnscannedHolders find_unscanned_holders(View& view, const RootSearch& search, std::size_t most,
                                        const PathLimits& limits);

}  // namespace inspector
