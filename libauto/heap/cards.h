// The card map. Barriers dirty cards, pauses clean them, and a span's owner alone changes whether
// they are exempt. A card with a global block on it, in a barriered zone, is never exempt.
#pragma once

#include "libauto/heap/cell.h"
#include "libauto/os/function_ref.h"

namespace libauto {

// Sets the cards that lie wholly in the range.
void fill_cards(Range range, format::Card value);

// Makes stores into the range take the barrier again. Call it before a block there becomes global.
inline void end_exemption(Range range) {
  for (std::uint8_t *card = &card_of(range.begin), *last = &card_of(range.end - 1); card <= last;
       ++card) {
    if (peek(*card) == format::kExemptCard) poke(*card, format::kCleanCard);
  }
}

// Dirties each card that the range touches.
inline void dirty_cards(Range range) {
  for (std::uint8_t* card = &card_of(range.begin); card <= &card_of(range.end - 1); ++card) {
    poke(*card, format::kDirtyCard);
  }
}

// In a pause. Cleans each dirty card of the zone, and visits the memory that it covers.
void clean_dirty_cards(std::uint32_t zone_number, FunctionRef<void(Range)> visit);

// The barrier window is the part of the arena whose cards auto_store() reads inline. While it is
// closed, every store takes the slow path, even on an exempt card. These calls nest.
void close_barrier_window();
void reopen_barrier_window();
// With the arena's monitor held: the cards of this much of the arena can now be read.
void widen_barrier_window(std::size_t bytes);
// The window is also closed while stores are traced. A debugger closes it for that by itself, once
// this has told it where the window is, but cannot know whether it may reopen it.
void publish_barrier_window();
void reopen_barrier_window_after_tracing();

}  // namespace libauto
