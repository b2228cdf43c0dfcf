// A plain depth-first trace through slots and associations, for what need not be fast. In a pause.
// It calls no mark procedure, so it ends at a block that has one.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

class SlowTracer {
 public:
  // `claim` is told each block that is reached and the slot that led to it (0 if there is none),
  // and returns true the first time that the trace should go on through it.
  using Claim = FunctionRef<bool(const Cell& block, Address slot)>;

  SlowTracer(Zone& zone, Claim claim) : zone_(zone), claim_(claim) {}

  void reach(Address value, Address slot = 0) {
    const Cell block = find_block(zone_, value);
    if (block && claim_(block, slot)) pending_.push_back(block.address);
  }

  void scan(Range range) {
    for (Address slot = round_up(range.begin, kWordBytes); slot + kWordBytes <= range.end;
         slot += kWordBytes) {
      reach(read_word(slot), slot);
    }
  }

  void drain() {
    while (!pending_.empty()) {
      const Cell block = CellFinder(zone_.number).at(pending_.back());
      pending_.pop_back();
      if (!zone_.classes.rules.has_procedure(block)) {
        zone_.classes.for_each_scanned_range(block, [&](Range range) { scan(range); });
      }
      zone_.references.associations.for_each_in({block.address, 0}, {block.address + 1, 0},
                                                [&](const auto& entry) { reach(entry.value); });
    }
  }

 private:
  Zone& zone_;
  Claim claim_;
  Vector<Address> pending_;
};

}  // namespace libauto
