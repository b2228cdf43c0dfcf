#include "libauto/heap/states.h"

#include <bit>
#include <cstring>

namespace libauto {
namespace {

using state_group::is_zero;
using state_group::kWholeGroup;

static_assert(kSmallestSpanBytes / format::kGranuleBytes / kVectorBytes <= 255,
              "a MatchCounter can count the span that has the most cells");

ByteVector relabelled(ByteVector states, ByteVector matches, Life to) {
  const ByteVector cleared = repeat_byte(to == format::kFree ? 0xff : format::kLifeMask);
  return (~(matches & cleared) & states) | (matches & repeat_byte(to));
}

}  // namespace

Tally relabel(PageNumber span, Relabelling first, Relabelling second, Neighbours neighbours) {
  std::uint8_t* const states = span_states(span);
  const std::size_t count = round_up(span_record(span).cell_count, kVectorBytes);
  MatchCounter firsts;
  MatchCounter seconds;
  MatchCounter frees;
  for (std::size_t index = 0; index < count; index += kVectorBytes) {
    const ByteVector before = load_bytes(states + index);
    const ByteVector lives = before & repeat_byte(format::kLifeMask);
    const ByteVector is_first = match_bytes(lives, repeat_byte(first.from));
    const ByteVector is_second = match_bytes(lives, repeat_byte(second.from));
    const ByteVector after =
        relabelled(relabelled(before, is_first, first.to), is_second, second.to);
    firsts.add(is_first);
    seconds.add(is_second);
    frees.add(is_zero(after));
    unsigned changed = bits_of(is_first | is_second);
    if (changed == 0) continue;
    if (neighbours == Neighbours::kQuiet || (changed | bits_of(is_zero(before))) == kWholeGroup) {
      store_bytes(states + index, after);
      continue;
    }
    // Storing the whole group could undo another thread's change to a state that we leave alone.
    alignas(kVectorBytes) std::uint8_t bytes[kVectorBytes];
    store_bytes(bytes, after);
    for (; changed != 0; changed &= changed - 1) {
      poke(states[index + std::countr_zero(changed)], bytes[std::countr_zero(changed)]);
    }
  }
  return {firsts.total(), seconds.total(), count - frees.total()};
}

std::size_t count_used_cells(PageNumber span) {
  const std::size_t count = round_up(span_record(span).cell_count, kVectorBytes);
  MatchCounter frees;
  for (std::size_t index = 0; index < count; index += kVectorBytes) {
    frees.add(is_zero(load_bytes(span_states(span) + index)));
  }
  return count - frees.total();
}

bool has_cell_of_type(PageNumber span, std::uint8_t type) {
  const std::uint8_t* states = span_states(span);
  ByteVector matches = repeat_byte(0);
  for (std::size_t index = 0; index < span_record(span).cell_count; index += kVectorBytes) {
    matches |=
        match_bytes(load_bytes(states + index) & repeat_byte(format::kTypeMask), repeat_byte(type));
  }
  return bits_of(matches) != 0;
}

void poison_cells(PageNumber span, Life first, Life second) {
  for_each_used_cell(span, [&](const Cell& cell) {
    if (cell.life() == first || cell.life() == second) {
      std::memset(pointer_to(cell.address), kPoisonByte, cell.bytes);
    }
  });
}

}  // namespace libauto
