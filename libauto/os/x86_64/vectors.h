// Operations on sixteen bytes at a time, in SSE2, which every x86-64 processor has.
#pragma once

#include <emmintrin.h>

#include <cstddef>
#include <cstdint>

#include "libauto/os/memory.h"

namespace libauto {

// The operators &, | and ~ work on it too. Every address given below must be aligned to 16.
using ByteVector = __m128i;
inline constexpr std::size_t kVectorBytes = sizeof(ByteVector);

// Other threads may read or write single bytes during these two. That is safe, because each byte is
// seen whole, either before or after its change.
__attribute__((no_sanitize("thread"))) inline ByteVector load_bytes(const std::uint8_t* bytes) {
  return _mm_load_si128(reinterpret_cast<const __m128i*>(bytes));
}
__attribute__((no_sanitize("thread"))) inline void store_bytes(std::uint8_t* bytes,
                                                               ByteVector vector) {
  _mm_store_si128(reinterpret_cast<__m128i*>(bytes), vector);
}

inline ByteVector repeat_byte(unsigned byte) { return _mm_set1_epi8(static_cast<char>(byte)); }
// 0xff in each place where the bytes are equal, and 0 elsewhere.
inline ByteVector match_bytes(ByteVector left, ByteVector right) {
  return _mm_cmpeq_epi8(left, right);
}
// Bit n is set if byte n matched.
inline unsigned bits_of(ByteVector matches) { return _mm_movemask_epi8(matches); }

// Counts the bytes that matched. Each of the sixteen places can count up to 255.
class MatchCounter {
 public:
  void add(ByteVector matches) { counts_ = _mm_sub_epi8(counts_, matches); }
  std::size_t total() const {
    const __m128i sums = _mm_sad_epu8(counts_, _mm_setzero_si128());
    return _mm_cvtsi128_si32(sums) + _mm_extract_epi16(sums, 4);
  }

 private:
  __m128i counts_ = _mm_setzero_si128();
};

using WordPair = __m128i;

// The program may be writing these words. Each is read whole, either before or after its change.
__attribute__((no_sanitize("address", "thread"))) inline WordPair read_word_pair(Address first) {
  return _mm_load_si128(pointer_to<__m128i>(first));
}
inline void write_word_pair(Address first, WordPair pair) {
  _mm_store_si128(pointer_to<__m128i>(first), pair);
}

// Tests two words against a range without a branch. It passes every word in the range, and also
// some up to 4 GiB past its end, because SSE2 compares only signed 32-bit numbers.
class RangeFilter {
 public:
  explicit RangeFilter(Range range)
      : lowest_(repeat_word(range.begin + kSign)),
        bound_(repeat_word(range.size() + kSign + (Address{1} << 32))) {}

  // Bit n is set if word n passes.
  unsigned test(WordPair pair) const {
    const __m128i is_near = _mm_cmpgt_epi32(bound_, _mm_sub_epi64(pair, lowest_));
    return _mm_movemask_pd(_mm_castsi128_pd(is_near));
  }

 private:
  static constexpr Address kSign = Address{1} << 63;
  static __m128i repeat_word(Address word) { return _mm_set1_epi64x(static_cast<long long>(word)); }

  __m128i lowest_;
  __m128i bound_;
};

}  // namespace libauto
