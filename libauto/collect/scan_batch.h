// A copy of the words of several blocks, with a mask of those that may be pointers. No branch and
// no store's address depends on a word that is read, so the processor can wait for all of the
// blocks' cache misses at once.
#pragma once

#include <bit>

#include "libauto/collect/work_array.h"
#include "libauto/os/x86_64/vectors.h"

namespace libauto {

class ScanBatch {
 public:
  // A batch has a word for each bit of its mask. A longer block must be cut into pieces.
  static constexpr std::size_t kWords = 64;
  static constexpr std::size_t kBytes = kWords * kWordBytes;

  static bool accepts(Work work) { return work.bytes <= kBytes; }

  // Takes work from the top of a stack, while it is acceptable and there is room.
  [[gnu::always_inline]] ScanBatch(Range arena, const Work* bottom, Work*& top) {
    const RangeFilter near_arena(arena);
    std::size_t room = kBytes;
    std::uint64_t candidates = 0;
    for (; top != bottom && top[-1].bytes <= room; --top) {
      Address granule = top[-1].begin;
      const Address end = granule + top[-1].bytes;
      do {
        const WordPair pair = read_word_pair(granule);
        room -= format::kGranuleBytes;
        // This stops the compiler from deriving `room` from the block's size, which would make the
        // address of the store below wait for a load.
        asm("" : "+r"(room));
        write_word_pair(address_of(words_) + room, pair);
        candidates = candidates * 4 + near_arena.test(pair);
      } while ((granule += format::kGranuleBytes) != end);
    }
    candidates_ = candidates << (room / kWordBytes % kWords);
  }

  // Visits the block that was on top of the stack last, so that the blocks that it points at end up
  // on top. The trace then stays depth-first.
  template <typename Visit>
  [[gnu::always_inline]] void for_each_candidate(const Visit& visit) const {
    for (std::uint64_t left = candidates_; left != 0; left &= left - 1) {
      visit(words_[static_cast<unsigned>(std::countr_zero(left))]);
    }
  }

 private:
  alignas(WordPair) Address words_[kWords];
  std::uint64_t candidates_;
};

}  // namespace libauto
