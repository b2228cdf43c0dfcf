#include "libauto/heap/states.h"

#include <bit>
#include <cstring>

namespace libauto {
namespace {

using namespace state_group;

__m128i each(unsigned byte) { return _mm_set1_epi8(static_cast<char>(byte)); }

// Counts matches in byte lanes, which the 128 groups of the longest span cannot overflow.
class Counter {
 public:
  void add(__m128i matches) { lanes_ = _mm_sub_epi8(lanes_, matches); }
  std::size_t total() const {
    const __m128i sums = _mm_sad_epu8(lanes_, _mm_setzero_si128());
    return _mm_cvtsi128_si32(sums) + _mm_extract_epi16(sums, 4);
  }

 private:
  __m128i lanes_ = _mm_setzero_si128();
};

__m128i relabelled(__m128i states, __m128i matches, Life to) {
  const __m128i cleared = each(to == format::kFree ? 0xff : format::kLifeMask);
  return _mm_or_si128(_mm_andnot_si128(_mm_and_si128(matches, cleared), states),
                      _mm_and_si128(matches, each(to)));
}

// Other threads read single bytes meanwhile, and see each whole, either before or after.
__attribute__((no_sanitize("thread"))) void store_group(std::uint8_t* states, __m128i group) {
  _mm_store_si128(reinterpret_cast<__m128i*>(states), group);
}

}  // namespace

Tally relabel(PageNumber span, Relabelling first, Relabelling second, Neighbours neighbours) {
  std::uint8_t* const states = span_states(span);
  const std::size_t count = round_up(span_record(span).cell_count, kGroup);
  Counter firsts;
  Counter seconds;
  Counter frees;
  for (std::size_t index = 0; index < count; index += kGroup) {
    const __m128i before = load_group(states + index);
    const __m128i lives = _mm_and_si128(before, each(format::kLifeMask));
    const __m128i is_first = _mm_cmpeq_epi8(lives, each(first.from));
    const __m128i is_second = _mm_cmpeq_epi8(lives, each(second.from));
    const __m128i after = relabelled(relabelled(before, is_first, first.to), is_second, second.to);
    firsts.add(is_first);
    seconds.add(is_second);
    frees.add(is_zero(after));
    unsigned changed = bits_of(_mm_or_si128(is_first, is_second));
    if (changed == 0) continue;
    if (neighbours == Neighbours::kQuiet || (changed | bits_of(is_zero(before))) == kWholeGroup) {
      store_group(states + index, after);
      continue;
    }
    alignas(kGroup) std::uint8_t bytes[kGroup];
    _mm_store_si128(reinterpret_cast<__m128i*>(bytes), after);
    for (; changed != 0; changed &= changed - 1) {
      poke(states[index + std::countr_zero(changed)], bytes[std::countr_zero(changed)]);
    }
  }
  return {firsts.total(), seconds.total(), count - frees.total()};
}

std::size_t count_used_cells(PageNumber span) {
  const std::size_t count = round_up(span_record(span).cell_count, kGroup);
  Counter frees;
  for (std::size_t index = 0; index < count; index += kGroup) {
    frees.add(is_zero(load_group(span_states(span) + index)));
  }
  return count - frees.total();
}

void poison_cells(PageNumber span, Life first, Life second) {
  for_each_used_cell(span, [&](const Cell& cell) {
    if (cell.life() == first || cell.life() == second) {
      std::memset(pointer_to(cell.address), kPoisonByte, cell.bytes);
    }
  });
}

}  // namespace libauto
