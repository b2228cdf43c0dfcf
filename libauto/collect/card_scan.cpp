// The part of a cycle that goes through the dirty cards.
#include <algorithm>

#include "libauto/collect/zone.h"
#include "libauto/heap/cards.h"
#include "libauto/references/types.h"

namespace libauto {

// Any store may have gone into a block without barriers, so the cards of such a block stay dirty.
void Cycle::clean_cards(Cards action) {
  const bool may_stay_dirty = peek(zone_.has_unbarriered_blocks);
  clean_dirty_cards(zone_.number, [&](Range card) {
    if (action == Cards::kScanAndClean) scan_dirty_card(card);
    if (!may_stay_dirty || !has_unbarriered_block(card)) return;
    poke(card_of(card.begin), format::kDirtyCard);
    root_bytes_ += kCardBytes;
  });
}

bool Cycle::has_unbarriered_block(Range card) const {
  const CellFinder finder(zone_.number);
  for (Address next = card.begin; next < card.end;) {
    const Cell cell = finder.at(next);
    if (format::is_block(cell.life()) && is_of_unbarriered_type(cell)) return true;
    next = cell.range().end;
  }
  return false;
}

void Cycle::scan_dirty_card(Range card) {
  ++report_.dirty_cards;
  const CellFinder finder(zone_.number);
  Range pending;  // Neighbouring old blocks are scanned as one.
  for (Address next = card.begin; next < card.end;) {
    const Cell cell = finder.at(next);
    next = cell.range().end;
    if (cell.life() != zone_.marked_life) continue;
    zone_.classes.for_each_scanned_range(cell, [&](Range range) {
      range = {std::max(range.begin, card.begin), std::min(range.end, card.end)};
      if (range.begin >= range.end) return;
      if (range.begin != pending.end) marker_.scan_later(std::exchange(pending, range));
      pending.end = range.end;
    });
  }
  marker_.scan_later(pending);
}

}  // namespace libauto
