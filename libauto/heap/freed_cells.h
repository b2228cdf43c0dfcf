// The small cells that one thread has freed explicitly, and will use again before any others. A
// program that frees most of what it allocates then takes no lock, and reuses cached memory.
//
// Such a cell has the life kQuarantined, so it is no block, and its span's owner passes it by. Only
// the thread in a Busy section, or a pause, uses the lists. Each pause of a cycle empties them.
#pragma once

#include "libauto/heap/size_classes.h"
#include "libauto/heap/space.h"
#include "libauto/heap/store_log.h"

namespace libauto {

class FreedCells {
 public:
  // The cell's span must be swept, since the sweeper rewrites the states of others without a lock.
  void add(const Cell& cell) {
    publish(*cell.state, format::kQuarantined);
    Link*& list = lists_[size_class_of(cell.bytes)];
    list = new (pointer_to(cell.address))
        Link{list, cell.first_page,
             static_cast<std::uint32_t>(cell.state - span_states(cell.first_page))};
    bytes_ += cell.bytes;
  }

  bool has(unsigned size_class) const { return lists_[size_class] != nullptr; }
  // The cell is zeroed, and becomes a block when the caller writes its state.
  [[gnu::always_inline]] Cell take(unsigned size_class) {
    Link* const link = std::exchange(lists_[size_class], lists_[size_class]->next);
    const Cell cell{address_of(link), kSizeClasses[size_class].cell_bytes,
                    span_states(link->span) + link->index, link->span};
    bytes_ -= cell.bytes;
    if (cell.bytes > 2 * format::kGranuleBytes) {
      std::memset(pointer_to(cell.address), 0, cell.bytes);
    } else {
      std::memset(pointer_to(cell.address), 0, format::kGranuleBytes);
      std::memset(pointer_to(cell.range().end - format::kGranuleBytes), 0, format::kGranuleBytes);
    }
    forget_stores(cell.range());
    return cell;
  }

  bool is_full() const { return bytes_ > kMostBytes; }
  // Makes all the cells free, for any thread and any size.
  void give_back(Space& space) {
    if (bytes_ == 0) return;
    const DataLock lock(space.monitor);
    for (Link*& list : lists_) {
      while (list != nullptr) {
        const Link link = *std::exchange(list, list->next);
        // Neighbours are often freed in a row, and their span needs to hear of only the last.
        if (link.next != nullptr && link.next->span == link.span) {
          publish(span_states(link.span)[link.index], 0);
        } else {
          space.make_free(cell_in_span(link.span, link.index));
        }
      }
    }
    bytes_ = 0;
  }

 private:
  static constexpr std::size_t kMostBytes = 256 * kKiB;

  struct Link {
    Link* next;
    PageNumber span;
    std::uint32_t index;
  };

  Link* lists_[kSizeClassCount] = {};
  std::size_t bytes_ = 0;
};

}  // namespace libauto
