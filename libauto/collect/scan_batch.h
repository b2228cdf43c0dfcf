// The words of several blocks, gathered so that their cache misses overlap, with a mask of those
// that may be pointers. No branch here depends on a word, and no store's address does.
#pragma once

#include <emmintrin.h>

#include <bit>

#include "libauto/collect/work_array.h"

namespace libauto {

class ScanBatch {
 public:
  // As many as a mask has bits. A longer block must be cut into pieces.
  static constexpr std::size_t kWords = 64;
  static constexpr std::size_t kBytes = kWords * kWordBytes;

  static bool accepts(Work work) { return work.bytes <= kBytes; }

  // Takes work from the top of a stack, while it is acceptable and there is room.
  [[gnu::always_inline]] ScanBatch(Range arena, const Work* bottom, Work*& top) {
    // SSE2 compares only signed 32-bit numbers, so this passes whole stretches of 4 GiB.
    constexpr Address kSign = Address{1} << 63;
    const __m128i lowest = each(arena.begin + kSign);
    const __m128i bound = each(arena.size() + kSign + (Address{1} << 32));
    std::size_t room = kBytes;
    std::uint64_t candidates = 0;
    for (; top != bottom && top[-1].bytes <= room; --top) {
      Address granule = top[-1].begin;
      const Address end = granule + top[-1].bytes;
      do {
        const __m128i pair = read_granule(granule);
        room -= format::kGranuleBytes;
        asm("" : "+r"(room));  // Or it would be worked out from the block's size, which is loaded.
        _mm_store_si128(pointer_to<__m128i>(address_of(words_) + room), pair);
        const __m128i is_near = _mm_cmpgt_epi32(bound, _mm_sub_epi64(pair, lowest));
        candidates =
            candidates * 4 + static_cast<unsigned>(_mm_movemask_pd(_mm_castsi128_pd(is_near)));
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
  static __m128i each(Address word) { return _mm_set1_epi64x(static_cast<long long>(word)); }
  // The program may be writing these words. Each is read whole, either before or after.
  __attribute__((no_sanitize("address", "thread"))) static __m128i read_granule(Address granule) {
    return _mm_load_si128(pointer_to<__m128i>(granule));
  }

  alignas(16) Address words_[kWords];
  std::uint64_t candidates_;
};

}  // namespace libauto
