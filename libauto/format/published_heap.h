// The published format's entry point: the one exported struct from which an inspector finds all
// else. The collector fills a structure before it links it in, and frees the old one after, so the
// heap can be read at any instruction.
#pragma once

#include "libauto/format/arena.h"
#include "libauto/format/history.h"
#include "libauto/format/tables.h"
#include "libauto/format/threads.h"

namespace libauto::format {

inline constexpr char kSymbol[] = "auto_published_heap";
inline constexpr std::uint64_t kMagic = 0x006f74756162696c;  // "libauto"
inline constexpr std::uint32_t kVersion = 2;
inline constexpr std::uint32_t kDefaultStopSignal = 41;  // SIGRTMIN + 7

enum ZoneFlag : std::uint32_t {
  // Stores have no barrier. Modules' writable segments, and thread storage, are roots too.
  kPlain = 1,
  kChecking = 2,
  kStress = 4,
  kNoModuleData = 8,  // In a plain zone: the segments are not roots after all.
  // The zone had a layout callback at its last collection, so `classes` may lack some layouts.
  kHasLayoutCallback = 16,
  kCheckFailed = 32,  // Checking mode has found that a collection missed a block, and aborts.
  kRecycles = 64,     // A thread keeps the cells that it frees explicitly, to use them again.
  // These two are about the latest collection of a plain zone.
  kTracksPages = 128,       // It marked concurrently, and the kernel told it of written pages.
  kCannotTrackPages = 256,  // It wanted to, but the kernel refused or lost track.
};

enum class Phase : std::uint32_t {
  kIdle,
  kPaused,      // The world is stopped for marking; lives and cards are in flux.
  kMarking,     // Concurrently. Stores enliven, and dirty no cards.
  kFinalizing,  // Finalizers are running, so the dead cells of unswept spans still count as blocks.
};

struct ZoneRecord {
  char name[48];
  std::uint32_t number;  // From 1.
  std::uint32_t flags;
  Phase phase;
  // Raised when marking ends. In a span whose swept_epoch differs, a cell for which
  // is_unmarked(life, marked_life) holds is dead, and no block.
  std::uint32_t epoch;
  std::uint32_t marked_life;
  std::uint32_t disable_count;
  // A cycle was given up half way. Ages and cards mean nothing until the next, which is full.
  std::uint32_t marks_are_stale;
  std::uint32_t unused;

  Table roots;          // RootEntry
  Table root_ranges;    // RangeEntry: scanned conservatively.
  Table fiber_stacks;   // RangeEntry: scanned from a stack pointer if one is known, or else whole.
  Table data_segments;  // RangeEntry: not scanned.
  Table weak_slots;     // WeakEntry
  Table associations;   // AssociationEntry
  Table notes;          // BlockNote
  Table classes;        // ClassEntry
  Table finalizers;     // FinalizerEntry

  std::uint64_t span_bytes;
  std::uint64_t heap_limit_bytes;
  std::uint64_t marked_bytes;  // When the last collection ended.
  std::uint64_t full_collections;
  std::uint64_t generational_collections;
  std::uint64_t local_collections;
  std::uint64_t longest_pause_nanoseconds;

  // The record of version 1 ends here.
  Table fibers;  // FiberEntry
  // Block addresses, one word an entry: the garbage of a collection whose finalizer did not return.
  // It is condemned, and what it refers to is a root.
  Table set_aside;
  // The ThreadRecord of the thread that runs a heap collection's finalizers and weak callbacks, or
  // 0.
  Address finalizing_thread;
  std::uint64_t finalizer_is_stalled;  // 1 once another thread has given up waiting for that call.
  Table quarantine;                    // QuarantineEntry
  std::uint64_t quarantine_bytes;      // How many must follow a freed cell before it is used again.
  Table excluded_ranges;  // RangeEntry: no roots, though they lie in modules' data or a root range.
  Table scan_rules;       // ScanRuleEntry
  Table pushes;           // PushEntry
  PushRecord push_record;
  // The variable that holds the program's root callback, or 0. There is no callback while that
  // variable holds 0 or `idle_root_callback`.
  Address root_callback_slot;
  Address idle_root_callback;
};

// `gc alloc-log` writes this in one piece: {0, depth} for on, {kFastPathLimit, 0} for off. An
// allocation must compare its size with a limit anyway, so a log that is off costs nothing.
struct LogSwitch {
  std::uint32_t fast_path_limit;
  std::uint32_t depth;
};
inline constexpr std::uint32_t kFastPathLimit = 256;

struct PublishedHeap {
  // These three keep their places in every version, and are valid before any code has run.
  std::uint64_t magic;
  std::uint32_t version;
  std::uint32_t stop_signal;

  LogSwitch log_switch;
  ArenaRecord arena;              // `base` is written last; 0 until the collector has started.
  Address zones[kMaxZones];       // ZoneRecord of zone n at n - 1, or 0.
  Address threads;                // The first ThreadRecord.
  Address monitors;               // The first MonitorRecord.
  std::uint64_t stopping_thread;  // OS id of the thread that is stopping the others, or 0.
  ThreadStorageLayout thread_storage;
  Table types;  // TypeEntry
  Table sites;  // SiteEntry
  // The LogPages that threads have finished with, or 0. For a moment a page may be both here and in
  // its thread's record.
  Address log_history[kLogHistoryPages];
  std::uint64_t log_pages_dropped;

  // The struct of version 1 ends here.
  History history;
};

static_assert(sizeof(PublishedHeap) == 680 && sizeof(ZoneRecord) == 424 &&
              sizeof(ThreadRecord) == 248 && sizeof(MonitorRecord) == 104);

}  // namespace libauto::format
