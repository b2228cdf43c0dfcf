// The words of several blocks, gathered so that their cache misses overlap, with a mask of those
// that may be pointers. No branch here depends on a word, and no store's address does.
#pragma once

#include <bit>

#include "libauto/collect/work_array.h"
#include "libauto/os/x86_64/vectors.h"

namespace libauto {

class ScanBatch {
 public:
  // As many as a mask has bits. A longer block must be cut into pieces.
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
        asm("" : "+r"(room));  // Or it would be worked out from the block's size, which is loaded.
        write_word_pair(address_of(words_) + room, pair);
        candidates = candidates * 4 + near_arena.test(pair);
      } while ((granule += format::kGranuleBytes) != end);
    }
    candidates_ = candidates << (room / kWordBytes % kWords);
  }

  // Last block first, so that what the top of the stack leads to ends up on top again.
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
