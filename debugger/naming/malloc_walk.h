// Follows pointers through malloc memory, to give its chunks types and to find what holds each.
//
// malloc reuses memory and does not clear it, so many words point into a chunk by accident. The
// walk therefore takes the firmest pointers first: a unique_ptr before a plain pointer, and that
// before a word of no known type. A chunk gets its type from the first pointer that is followed to
// it, and the overlay keeps only the pointers that a firmer one does not rule out.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "debugger/heap/malloc/malloc_heap.h"
#include "debugger/heap/overlay.h"
#include "debugger/naming/program_words.h"
#include "debugger/naming/type_providers.h"
#include "debugger/naming/variables.h"

namespace inspector {

using ShapeOf = std::function<ShapeId(BlockId)>;

class MallocWalk {
 public:
  struct Sources {
    const Target& target;
    const Symbols& symbols;
    const Heap& heap;
    Shapes& shapes;
    TypeProviders& providers;
    Variables& variables;
    Progress& progress;
  };
  // How a chunk was first reached: through a word of a node, or else from a variable. The links
  // between a container's nodes are skipped.
  struct Entry {
    BlockId from = kNoBlock;  // kNoBlock for a variable.
    std::uint32_t word = 0;   // For a variable, its place in the walk's list of them.
  };

  // The walk may add objects to `chunks`. Of `malloc`, it uses all but the chunks.
  MallocWalk(const Sources& sources, const MallocHeap& malloc, Chunks& chunks);

  // A walk does only one of these two. The first follows typed pointers from variables, for a
  // bounded number of chunks. Blocks get types from it, so it cannot start from blocks.
  void walk_from_variables();
  // Fills in all of `overlay` but its chunks. `inner_slots` are the slots whose owners are wanted.
  void walk_all(const ShapeOf& shape_of_block, std::span<const Address> inner_slots,
                Overlay& overlay);

  // The typed pointers into the heap that walk_from_variables() met.
  const std::vector<TypedPointer>& heap_pointers() const { return heap_pointers_; }
  ShapeId shape_of(ChunkId chunk) const {
    return chunk < shapes_.size() ? shapes_[chunk] : kNoShape;
  }
  // Nothing for a chunk that nothing leads to.
  std::optional<Entry> entry_of(ChunkId chunk) const;
  const Root& variable_at(const Entry& entry) const { return variables_[entry.word].place; }

 private:
  // The order in which pointers are followed.
  enum Tier : std::uint8_t {
    kOwner,
    kShared,
    kPointer,
    kPointerInside,  // A typed pointer into the middle of a chunk.
    kWord,
    kWordInside,
    kDoubtful,
    kTierCount,
  };
  struct Edge {
    BlockId from;  // As in Entry.
    ChunkId to;
    std::uint32_t word : 28;
    std::uint32_t tier : 3;
    std::uint32_t is_entry : 1;
  };
  struct ChunkState {
    std::uint8_t best_tier : 3;  // Of the pointers to it, counted from kTierCount down.
    std::uint8_t is_entered : 1;
    std::uint8_t is_lost : 1;  // Nothing pointed to it when it was entered.
    std::uint8_t is_doubtful : 1;
  };
  struct Variable {
    Root place;
    Link link;
  };
  struct Offer {
    Entry from;
    TypedPointer pointer;
  };

  void start_from_variables();
  void start_from_blocks();
  void search_other_memory();
  void enter_lost_chunks();
  void scan(BlockId node, AddressRange extent, const std::function<ShapeId()>& find_shape);
  // Returns whether the pointer leads to a chunk, and so is now waiting to be followed.
  bool offer(Entry from, const TypedPointer& pointer);
  bool is_nearby(Entry from, const TypedPointer& pointer) const;
  void make_offers();
  bool add_edge(Entry from, ChunkId to, Tier tier, const TypedPointer& pointer);
  void raise_best_tier(ChunkId chunk, int tier);
  ChunkId add_object(const TypedPointer& pointer);
  void follow_up_to(Tier last);
  bool take_batch(Tier tier);
  void follow_owners();
  void follow_nearby_owners();
  void prefetch_edges(std::span<const std::uint64_t> group) const;
  void follow(std::uint32_t edge, const TypedPointer* known = nullptr);
  TypedPointer pointer_of(const Edge& edge);
  void enter(ChunkId chunk, ShapeId shape);
  bool keeps(const Edge& edge) const;
  void write_pointers(Overlay& overlay);
  void grow_tables();

  Sources in_;
  const MallocHeap& malloc_;
  Chunks& chunks_;
  const BlockId first_chunk_;
  MemoryCache memory_;
  DynamicMemory dynamic_;
  ShapeOf shape_of_block_;  // Not set for walk_from_variables().

  FlatArray<ShapeId> shapes_;  // These three are by chunk.
  FlatArray<Entry> entries_;
  FlatArray<ChunkState> states_;
  std::vector<Variable> variables_;
  FlatArray<Edge> edges_;
  // For each tier, the edges to follow: each is a chunk in the high half, and an edge's index.
  std::array<FlatArray<std::uint64_t>, kTierCount> waiting_;
  std::array<FlatArray<std::uint64_t>, kTierCount> following_;
  std::vector<Offer> offers_;  // What scans have found, and make_offers() has yet to offer.
  // The owning edges to chunks that lie beside their owners, and so are in the cache.
  std::vector<std::pair<std::uint32_t, TypedPointer>> nearby_;
  std::vector<TypedPointer> heap_pointers_;
  std::uint64_t entered_count_ = 0;
  bool is_past_doubt_ = false;  // Every pointer that may be meant has been followed.
  bool is_cut_short_ = false;
};

}  // namespace inspector
