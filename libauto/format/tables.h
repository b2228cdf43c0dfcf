// The published format, part 2: the tables of roots, references, classes and sites.
#pragma once

#include "libauto/format/arena.h"

namespace libauto::format {

// An array of `count` entries. One whose first word is 0 is unused; that word is written last and
// cleared first. An entry's number is its index plus 1. Entries about a dead block stay until its
// finalizer has run.
struct Table {
  Address entries;
  std::uint64_t count;
};

struct RootEntry {
  Address slot;
  std::uint8_t in_module;  // Dropped, by the next collection, once its module is unloaded.
  // The rest is 0 in version 1.
  std::uint8_t has_barrier;  // 1 if the program changes the slot only by calling the collector.
  // As in a StoreEntry, with the low half of the check.
  std::uint16_t value_check;
  std::uint32_t site;
};

struct RangeEntry {
  Address begin;
  Address end;
};

// What the program has said about a registered stack. Most stacks have no such entry.
struct FiberEntry {
  Address stack_end;
  // Where the fiber's stack pointer is saved while it is suspended, or 0. If that word points into
  // the stack, the stack is a root only from there, less the red zone. The word is not believed
  // while any thread of the zone is on its alternate signal stack: that may have interrupted the
  // fiber.
  Address stack_pointer_slot;
  Address context;  // Its ucontext_t, or 0. The general registers there are roots.
  char name[48];
};

enum class WeakForm : std::uint32_t {
  kPlain,    // The slot holds `value`.
  kNegated,  // It holds -value.
  kOpaque,   // It holds anything: Boehm's disappearing link.
  // The same, but it is cleared only once no finalizer can revive `value`: Boehm's long link.
  kOpaqueAndLong,
};

constexpr bool is_opaque(WeakForm form) { return form >= WeakForm::kOpaque; }

struct WeakEntry {
  Address slot;
  Address value;  // May be interior.
  Address callback;
  WeakForm form;
  std::uint32_t in_module;
};

struct AssociationEntry {
  Address owner;  // A block's start, or global data, which makes the entry a root.
  Address key;
  Address value;  // May be interior, or no block at all.
  std::uint64_t in_module;
};

// Facts that only a few blocks need, kept in a table by address so that the rest pay nothing.
struct BlockNote {
  Address block;  // A block's start. A note that has only a hash may be about global data.
  std::uint64_t hash;
  std::uint32_t extra_retains;
  std::uint32_t tracked;  // 0, or 1 + the collections that it has survived while tracked.
};

// The name and layouts of the objects whose first word is `class_word`. A layout applies only to an
// object that is scanned, and that is not marked as all pointers.
struct ClassEntry {
  Address class_word;
  Address name;  // Strings that end in 0, or 0 for none.
  Address layout;
  Address weak_layout;
  // 1 for a copy of what the layout callbacks said. If they have answered differently for one class
  // word, the layouts are 0.
  std::uint64_t from_callback;
};

enum class FinalizerOrder : std::uint32_t {
  kUnordered,
  kOrdered,  // Waits for the finalizers of the blocks that reach it.
  kOrderedIgnoringSelf,
  kAfterUnordered,  // Ordered, and it also waits for unordered finalizers of blocks that reach it.
};

// `data` is a root, and so is `block` once its finalizer is due. A collection that finds `block`
// dead keeps it, and all that it reaches, for the finalizer.
struct FinalizerEntry {
  Address block;
  Address function;  // 0 for an object whose finalization is deferred.
  Address data;
  FinalizerOrder order;
  std::uint32_t due;
};

struct TypeEntry {
  Address name;
  Address finalize;
  std::uint64_t flags;  // AUTO_TYPE_IS_ARRAY 1, AUTO_TYPE_NAME_IS_MANGLED 2, and the one below.
};
// Stores into blocks of the type have no barrier, so their cards stay dirty.
inline constexpr std::uint64_t kUnbarrieredType = std::uint64_t{1} << 32;

// Where the pointers are in the blocks of one type. It applies to a block of that type whose memory
// type is exactly kPointersOnly.
struct ScanRuleEntry {
  std::uint64_t type;  // Its number in PublishedHeap::types.
  // The program's function that finds the pointers, or 0 if the map below says where they are.
  Address procedure;
  Address map;  // Words with a bit for each word of the block, lowest first. 1 is a pointer.
  std::uint64_t map_bits;
  // If this is not 0, the map repeats after this many words. Otherwise the rest is not scanned.
  std::uint64_t period_words;
};

// A pointer to a block that the program's own code gave to the last collection.
struct PushEntry {
  Address value;
  Address slot;    // Where the value was, 0 if the program did not say, or kKeptUnscanned.
  Address holder;  // The block whose mark procedure pushed it, or 0 for the root callback.
};
// The block was to be kept, and its own words were not to be scanned.
inline constexpr Address kKeptUnscanned = 1;

enum class PushRecord : std::uint64_t {
  kPartial,   // No collection has ended yet, one is under way, or there were too many to record.
  kComplete,  // As of the last collection.
  kCurrent,   // And none of the program's code has run since.
};

inline constexpr std::uint32_t kMaxSiteDepth = 8;

struct SiteEntry {
  Address frames[kMaxSiteDepth];  // Return addresses, innermost first, then zeros.
};

struct LogEntry {
  Address block;
  std::uint64_t size;  // As requested.
  std::uint32_t site;
  std::uint32_t zone;
};

inline constexpr std::uint32_t kLogPageEntries = 2048;
inline constexpr std::uint32_t kLogHistoryPages = 32;

struct LogPage {
  std::uint64_t thread;    // OS id.
  std::uint64_t sequence;  // Unique, and rises with the time at which a page was begun.
  std::uint64_t count;     // Raised after the entry is written.
  LogEntry entries[kLogPageEntries];
};

}  // namespace libauto::format
