// The published format, part 4: what the collector remembers and watches for an inspector. Version
// 1 has none of it.
#pragma once

#include "libauto/format/arena.h"

namespace libauto::format {

enum class EventKind : std::uint8_t {
  kNone,
  // These end a block.
  kFullCollection,
  kGenerationalCollection,
  kLocalCollection,
  kExplicitFree,
  // These make a reference to one.
  kStore,
  kRootStore,
  kRetain,
  kAssociation,
};

// What ended a block.
struct Ending {
  // Of the collection, among its zone's collections of that kind, from 1. For an explicit free it
  // is the number of the call's site, or 0.
  std::uint32_t number;
  std::uint32_t thread : 24;  // OS id; 0 for a heap collection.
  EventKind kind : 8;
};

// A cell whose life is kQuarantined. It keeps its annotation and its site.
struct QuarantineEntry {
  Address block;
  Address first_word;  // As it was before the poison: it may name the block's class.
  Ending ending;
};

// The store log has one of these for each word of the arena. It is cleared before a cell is used
// again, and counts only while the word still holds a value with this check.
struct alignas(8) StoreEntry {
  std::uint32_t site;
  std::uint32_t value_check;
};
constexpr std::uint32_t check_of(Address value) { return static_cast<std::uint32_t>(value >> 3); }

// How many return addresses the commonest stores of optimised code are logged with. Two lead from a
// container's code to the program's line. All other stores get kMaxSiteDepth.
inline constexpr std::uint32_t kUsualStoreLogDepth = 2;
inline constexpr std::uint32_t kMaxWatches = 16;

// While either is not 0, every barrier takes its slowest path. An inspector that sets one must then
// write 0 to the word at History::barrier_window, which turns off the barrier's inline part.
struct alignas(4) StoreSwitch {
  std::uint16_t log_depth;
  std::uint16_t watches;  // Bit n is set if references to History::watched[n] are reported.
};

struct History {
  StoreSwitch store_switch;
  std::uint32_t death_watches;  // Bit n is set if the end of watched[n] is reported.
  // Negated, so that they keep nothing alive. The collector clears a block's bits when it ends.
  Address watched[kMaxWatches];
  Address barrier_window;
  Address store_log;  // 0 until a store is logged. It is readable up to the arena's used pages.
};

// The collector reports by calling this function, on which a debugger breaks. The calling thread's
// record describes the event meanwhile.
inline constexpr char kWatchFunction[] = "auto_watch_event";

struct WatchEvent {
  Address negated_block;
  Address negated_slot;  // For a store. For an association, its owner.
  Ending what;           // Its kind is kNone while there is no event.
  // 1 if the dead block is kept for a finalizer, which may revive it. The watch then goes on.
  std::uint64_t is_kept;
};

}  // namespace libauto::format
