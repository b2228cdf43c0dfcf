// What every heap reader yields: blocks, the references between them, and roots. Nothing past this
// interface knows which collector, or which snapshot file, is behind it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/heap/capabilities.h"
#include "debugger/support/address.h"
#include "debugger/support/flat_array.h"
#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector {

// Allocated blocks are numbered densely from 0 in address order. Free cells have no id.
using BlockId = std::uint32_t;
inline constexpr BlockId kNoBlock = ~BlockId{0};

// For a heap of up to this many blocks, work over the whole heap is too quick to notice, so
// commands do it without being asked.
inline constexpr BlockId kSmallHeapBlocks = 200'000;

// Which of a block's words the collector follows.
enum class Scanning : std::uint8_t { kConservative, kAllPointers, kLayout, kNone, kAllWeak };

struct Block {
  Address address = 0;
  std::uint64_t size = 0;
  std::uint32_t zone = 0;  // Index into Heap::zones().
  std::uint32_t retain_count = 0;
  std::uint64_t local_to = 0;  // The OS id of the thread that it is local to, or 0.
  Scanning scanning = Scanning::kConservative;
  bool finalized = false;  // It has a finalizer: an "object".
  bool large = false;
  bool young = false;
  // The program has asked collection checking to watch this block.
  bool tracked = false;
  bool condemned = false;  // Already judged dead; it waits for its finalizer.
};

// The few facts about a block that a pass over all of them needs.
struct BlockSummary {
  AddressRange extent;
  // A small number that only blocks with the same registered type share, or 0 if there is none to
  // give. It saves asking for the type of each block.
  std::uint32_t type_number = 0;
  bool is_scanned = true;  // False for Scanning::kNone.
};

enum class ReferenceKind : std::uint8_t {
  kConservative,  // A word that looks like a pointer.
  kExact,         // A slot that the collector was told is a pointer.
  kAssociation,   // `offset` is the key.
  kWeak,          // Keeps nothing alive, and is not an edge of the graph.
};

struct Reference {
  BlockId from = kNoBlock;
  BlockId to = kNoBlock;
  std::uint64_t offset = 0;  // Of the slot in `from`.
  Address value = 0;         // May point into the middle of `to`.
  ReferenceKind kind = ReferenceKind::kConservative;
  // Set if the reader could tell at no cost that `value` is the start of `to`.
  bool is_to_start = false;
};

// What all links of one linked list have in common: the same slot points to the same place in a
// block of the same size.
struct ListLink {
  std::uint64_t offset = 0;     // Of the slot.
  std::uint64_t points_at = 0;  // How far into the next block.
  std::uint64_t next_size = 0;

  bool operator==(const ListLink&) const = default;
};

enum class RootKind : std::uint8_t {
  kGlobal,
  kStack,
  kRegister,
  kThreadStorage,
  kRetained,
  kAssociation,
  kFinalizer,
};

// What a root means in a program that is written in a language with a runtime of its own.
enum class RootRole : std::uint8_t {
  kPlain,       // No runtime claims it.
  kOfLanguage,  // A variable, frame or fiber that the program's author knows. `detail` says where.
  kOfRuntime,   // Part of the runtime's own workings, which means nothing to that author.
};

struct Root {
  RootKind kind = RootKind::kGlobal;
  bool exact = false;  // A registered slot rather than a word that looks like a pointer.
  BlockId block = kNoBlock;
  // The address of the pointer; for an association, the address of its owner; 0 if it has none.
  Address slot = 0;
  Address value = 0;
  std::uint64_t thread = 0;  // OS id, for stacks, registers and thread storage.
  // A register's name, or a few words such as "uncollectable". Lives as long as the heap.
  std::string_view detail;
  RootRole role = RootRole::kPlain;
};

// A function of the program that the collector calls to find roots or references. The inspector
// cannot run it, so it is a blind spot unless a runtime knows what it does.
struct MarkingCode {
  Address function = 0;
  std::uint64_t block_bytes = 0;  // Of the blocks that it marks from; 0 if it supplies roots.
  std::string blind_spot;         // As in Heap::blind_spots().
};

struct WeakSlot {
  Address slot = 0;
  Address value = 0;
  bool has_callback = false;
};

// A finalizer that waits until no other block with such a finalizer leads to its block. On a cycle
// it waits for ever, so the collector keeps the cycle.
struct OrderedFinalizer {
  BlockId block = kNoBlock;
  bool ignores_self = false;  // A pointer from the block straight to itself does not make it wait.
};

struct Figure {
  std::string key;  // As in JSON: "full_collections". One that ends in "_bytes" is a size.
  std::uint64_t value = 0;
};

struct Zone {
  std::string name;
  std::string mode;   // "plain", "barriered", "Boehm GC 8.2".
  std::string phase;  // "idle", "marking", ...
  std::vector<Figure> figures;
};

// A type that the program told its collector about.
struct RegisteredType {
  std::string name;       // Qualified and demangled.
  bool is_array = false;  // The block holds a run of them.

  // autogc::CollectedFrame records every coroutine's frame under one name.
  bool is_coroutine_frame() const { return name == "coroutine frame"; }
  // An allocator records a container's nodes as the library's private class. The pointer from the
  // container gives a better name, "list<Edit*> node", and a frame's first words lead to its
  // coroutine. So such records are passed over.
  bool has_better_name_elsewhere() const {
    return name.starts_with("std::_") || is_coroutine_frame();
  }
};

// A thread as its collector sees it.
struct HeapThread {
  std::uint64_t os_id = 0;
  bool scanned = false;  // False for the collector's own and for unregistered threads.
  bool belongs_to_collector = false;
  AddressRange stack;                     // All of it; empty if unknown.
  std::vector<AddressRange> live_stacks;  // The parts in use, red zone included.
  // Set if the collector has parked it: the registers that it was interrupted with.
  std::vector<Register> interrupted_registers;
};

// What a thread is doing in its collector, and what it has there.
struct ThreadActivity {
  // The monitor that the thread waits for.
  struct Wait {
    std::string monitor;
    std::uint64_t owner = 0;  // OS id; 0 if the monitor is free.
    std::uint32_t count = 0;  // How many times the owner has entered it.
    bool for_notification = false;
  };
  struct LocalBlocks {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
  };

  std::uint64_t os_id = 0;
  Address thread_pointer = 0;
  std::string state;               // "running", "parked", "allocating", ...
  std::vector<std::string> zones;  // The names of the zones that it is registered with.
  bool is_enlivening = false;      // One of those zones is marking, so its stores mark too.
  std::optional<Wait> wait;
  std::optional<LocalBlocks> local;  // Nothing if none of its zones has local blocks.
};

// The slots and ranges that the program has registered as roots.
struct Registrations {
  struct Slot {
    Root root;  // Its block is kNoBlock if the slot keeps nothing alive now.
    std::uint32_t zone = 0;
  };
  struct Range {
    std::string_view kind;  // As in JSON: "root_range", "fiber_stack", "data_segment".
    AddressRange range;
    std::uint32_t zone = 0;
  };

  std::vector<Slot> slots;
  std::vector<Range> ranges;
};

// A block that has been freed, as the allocation log remembers it.
struct FormerBlock {
  Address address = 0;
  std::optional<std::uint64_t> size;  // Known while its entry is in the log's history.
  std::vector<Address> stack;
};

struct Finalizers;
struct FreedBlock;
struct MarkPlace;
struct PageUse;

class Heap {
 public:
  virtual ~Heap() = default;

  // The heap as its collector's reader gives it, without what a language's runtime adds.
  virtual const Heap& reader() const { return *this; }

  virtual std::string collector_name() const = 0;  // "libauto", "Boehm GC".
  virtual Capabilities capabilities() const = 0;
  virtual const std::vector<Zone>& zones() const = 0;

  virtual BlockId block_count() const = 0;
  // Ids from this one on stand for chunks of malloc memory. Only an OverlayHeap has any.
  virtual BlockId first_chunk() const { return block_count(); }
  virtual Block block(BlockId id) const = 0;
  // A block's address and size, which a reader may find much faster than the rest of block().
  virtual AddressRange extent(BlockId id) const;
  // The block that covers an address, or kNoBlock.
  virtual BlockId find(Address address) const = 0;
  // The block that a word of the heap or of global data keeps alive. A collector may ignore some
  // pointers into the middle of a block.
  virtual BlockId resolve(Address value) const { return find(value); }
  // The fast way to every block's size: fills `sizes` for the blocks from `first` on.
  virtual void sizes(BlockId first, std::span<std::uint64_t> sizes) const = 0;
  // Likewise for their summaries.
  virtual void summarize(BlockId first, std::span<BlockSummary> summaries) const;

  // The bulk path that builds the graph. For each block from `first` on, appends the blocks that it
  // keeps alive to `targets`, one entry a strong reference, and stores how many in `counts`.
  virtual void scan(BlockId first, std::span<std::uint32_t> counts,
                    FlatArray<BlockId>& targets) const = 0;
  // Whether scan(), extent(), sizes(), summarize() and append_references() may run on other
  // threads, beside any call.
  virtual bool scans_in_parallel() const = 0;
  // The same references as scan() finds, in the same order but with their slots and values,
  // followed by the block's weak references.
  virtual std::vector<Reference> references_from(BlockId id) const = 0;
  // Appends the references_from() of each of many blocks, which are in ascending order.
  virtual void append_references(std::span<const BlockId> blocks,
                                 FlatArray<Reference>& references) const;
  // For each block of `path` in turn, its strong references to the next block.
  virtual std::vector<Reference> references_along(std::span<const BlockId> path) const;
  // Whether each block of `path` leads to the next by such a link.
  virtual bool is_list(std::span<const BlockId> path, const ListLink& link) const;

  virtual std::span<const Root> roots() const = 0;
  virtual std::vector<WeakSlot> weak_slots() const { return {}; }
  virtual std::vector<OrderedFinalizer> ordered_finalizers() const { return {}; }
  // False if this heap does not know its finalizers, as a snapshot does not.
  virtual bool list_finalizers(Finalizers& /*found*/) const { return false; }
  virtual std::vector<HeapThread> threads() const { return {}; }
  // The pthread_t of each thread that has exited, but that the collector still counts on.
  virtual std::vector<Address> exited_threads() const { return {}; }
  // An entry for each thread whose activity the collector records. With a zone, only that zone's
  // local blocks are counted.
  virtual std::vector<ThreadActivity> thread_activities(
      std::optional<std::uint32_t> /*zone*/) const {
    return {};
  }
  // A reader that cannot see the collector's own table gives the slots that hold a block.
  virtual Registrations registrations() const;

  // Why "no path found" proves nothing here: missing memory, a half-done update, roots that only
  // code can find. While there is one, no block is called unreachable and no audit passes.
  virtual std::vector<std::string> blind_spots() const = 0;
  virtual std::vector<std::string> warnings() const { return {}; }
  virtual std::vector<MarkingCode> marking_code() const { return {}; }
  // The blocks that the last collection marked, in order, if the collector takes roots from the
  // program's code. Otherwise none: a marked block that no root reaches has simply died since.
  virtual std::vector<BlockId> marked_with_roots_from_code() const { return {}; }

  // Which collection will free a block that nothing reaches: "the next full collection". The text
  // lives as long as the heap.
  virtual std::string_view freed_by(BlockId id) const = 0;
  // What an address in the collector's memory is, if no block covers it: "a free 32-byte cell".
  virtual std::optional<std::string> describe_non_block(Address /*address*/) const { return {}; }
  // The last logged block at an address that is now free.
  virtual std::optional<FormerBlock> former_block(Address /*address*/) const { return {}; }
  // The heap and the collector's tables, which a search of the program's other memory leaves out.
  virtual std::vector<AddressRange> collector_memory() const { return {}; }
  // What the collector uses that memory for. False if this heap does not know.
  virtual bool describe_pages(PageUse& /*found*/) const { return false; }

  virtual std::optional<RegisteredType> registered_type(BlockId /*id*/) const { return {}; }
  // Every registered type's name, whether or not a block is of it.
  virtual std::vector<std::string> registered_type_names() const { return {}; }
  // Return addresses, innermost first; empty if the block's allocation was not logged.
  virtual std::vector<Address> allocation_stack(BlockId /*id*/) const { return {}; }

  // Ask these five of reader(): no heap that is laid over another passes them on.
  virtual bool has_logged_stores() const { return false; }
  // The same as allocation_stack(), for the store that put this value in a slot of a block or a
  // root.
  virtual std::vector<Address> store_stack(Address /*slot*/, Address /*value*/) const { return {}; }
  // The cells of freed blocks that may not be used again yet, in order.
  virtual std::vector<AddressRange> quarantined_memory() const { return {}; }
  // False unless the address is in one of those.
  virtual bool find_freed(Address /*address*/, FreedBlock& /*found*/) const { return false; }
  // False for a collector that reports a block's death by itself.
  virtual bool find_mark(BlockId /*id*/, MarkPlace& /*found*/) const { return false; }
};

// How many threads are worth using on a heap, the caller included; 1 if it forbids more.
unsigned useful_thread_count(const Heap& heap);

// How far into its target a reference points.
inline std::uint64_t offset_in_target(const Heap& heap, const Reference& reference) {
  return reference.is_to_start ? 0 : reference.value - heap.extent(reference.to).begin;
}

// Calls visit(block, size) for every block, in order.
template <typename Visit>
void for_each_size(const Heap& heap, Progress& progress, Visit visit) {
  constexpr std::size_t kBatch = 1 << 14;
  FlatArray<std::uint64_t> sizes(kBatch);
  const std::size_t blocks = heap.block_count();
  for (std::size_t first = 0; first < blocks; first += kBatch) {
    progress.step("going through the blocks", double(first) / double(blocks));
    const std::size_t count = std::min(kBatch, blocks - first);
    heap.sizes(static_cast<BlockId>(first), {sizes.data(), count});
    for (std::size_t i = 0; i < count; ++i) visit(static_cast<BlockId>(first + i), sizes[i]);
  }
}

}  // namespace inspector
