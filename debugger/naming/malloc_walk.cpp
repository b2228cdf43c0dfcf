#include "debugger/naming/malloc_walk.h"

#include <algorithm>
#include <numeric>

#include "debugger/support/address_ranges.h"

namespace inspector {
namespace {

constexpr const char* kPhase = "following pointers through malloc memory";
constexpr std::uint64_t kMostChunksFromVariables = 1 << 20;
constexpr std::uint64_t kMostObjects = 1 << 22;
constexpr std::uint64_t kMostEdges = ~std::uint32_t{0};
// The walk takes pointers in groups of this many, so that their cache misses overlap.
constexpr std::size_t kGroupSize = 32;
constexpr std::uint64_t kMostBytesApart = 1024;  // For a slot and its target to count as nearby.
// A larger mapping is a reservation, which would take minutes to read.
constexpr std::uint64_t kLargestSearchedBytes = std::uint64_t{4} << 30;

// `ranges` are in order.
bool covers(const std::vector<AddressRange>& ranges, AddressRange wanted) {
  const auto found =
      std::ranges::partition_point(ranges, [&](auto range) { return range.end <= wanted.begin; });
  return found != ranges.end() && found->begin <= wanted.begin && wanted.end <= found->end;
}

// False for raw memory, such as a pool's.
bool has_fields(const Shape& shape) { return shape.element != nullptr && shape.element->size != 1; }

// Each high half is below `limit`, and the low halves are in order already. `spare` is left empty.
void sort_by_high_half(FlatArray<std::uint64_t>& words, FlatArray<std::uint64_t>& spare,
                       std::uint64_t limit) {
  constexpr int kDigitBits = 12;
  constexpr std::size_t kDigits = 1 << kDigitBits;
  if (std::ranges::is_sorted(words)) return;
  if (words.size() < kDigits) return void(std::ranges::sort(words));
  spare.resize(words.size());
  for (int shift = 0; limit >> shift != 0; shift += kDigitBits) {
    const auto digit = [&](std::uint64_t word) { return (word >> 32 >> shift) % kDigits; };
    std::array<std::uint32_t, kDigits> places{};
    for (const std::uint64_t word : words) ++places[digit(word)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const std::uint64_t word : words) spare[places[digit(word)]++] = word;
    std::swap(words, spare);
  }
  spare.clear();
}

}  // namespace

MallocWalk::MallocWalk(const Sources& sources, const MallocHeap& malloc, Chunks& chunks)
    : in_(sources),
      malloc_(malloc),
      chunks_(chunks),
      first_chunk_(sources.heap.block_count()),
      memory_(sources.target, kTargetPageBytes),
      dynamic_(sources.target, sources.symbols, sources.heap) {
  grow_tables();
}

void MallocWalk::grow_tables() {
  shapes_.resize(chunks_.count());
  entries_.resize(chunks_.count());
  states_.resize(chunks_.count());
}

std::optional<MallocWalk::Entry> MallocWalk::entry_of(ChunkId chunk) const {
  if (chunk >= states_.size() || !states_[chunk].is_entered || states_[chunk].is_lost) return {};
  return entries_[chunk];
}

void MallocWalk::start_from_variables() {
  const bool wants_heap_pointers = !shape_of_block_;
  std::uint64_t seen = 0;
  for_each_program_word(in_.target, in_.symbols, in_.heap, [&](const Root& place) {
    if (++seen % 4096 == 0) in_.progress.step(kPhase, 0);
    const bool is_to_heap = wants_heap_pointers && in_.heap.find(place.value) != kNoBlock;
    if (!is_to_heap && !dynamic_.contains(place.value)) return;
    const auto variable = in_.variables.find(place, Variables::Want::kType);
    Link link;
    if (variable && variable->type != nullptr && !variable->may_be_unset) {
      link = in_.shapes.link(in_.shapes.add({.element = variable->type}), variable->start,
                             variable->offset);
    } else if (place.kind == RootKind::kStack || place.kind == RootKind::kRegister) {
      link.hold = Hold::kDoubtful;
    }
    const TypedPointer pointer{link, place.slot, place.value};
    if (is_to_heap) {
      if (link.kind != Link::Kind::kNone) heap_pointers_.push_back(pointer);
    } else if (offer({kNoBlock, static_cast<std::uint32_t>(variables_.size())}, pointer)) {
      variables_.push_back({place, link});
    }
  });
}

void MallocWalk::start_from_blocks() {
  for (BlockId block = 0; block < first_chunk_; ++block) {
    if (block % 16384 == 0) in_.progress.step(kPhase, double(block) / first_chunk_);
    scan(block, in_.heap.extent(block), [this, block] { return shape_of_block_(block); });
  }
}

void MallocWalk::scan(BlockId node, AddressRange extent,
                      const std::function<ShapeId()>& find_shape) {
  // A block's type may take seconds to infer, so it is asked for only once a word needs it.
  std::optional<ShapeId> shape;
  const bool wants_heap_pointers = !shape_of_block_;
  memory_.for_each_word(extent, [&](Address slot, Address value) {
    const bool is_to_heap = wants_heap_pointers && value != 0 && in_.heap.find(value) != kNoBlock;
    if ((!is_to_heap && !dynamic_.contains(value)) || extent.contains(value)) return;
    if (!shape) shape = find_shape();
    const std::uint64_t offset = slot - extent.begin;
    TypedPointer pointer{in_.shapes.link(*shape, extent.begin, offset), slot, value};
    if (is_to_heap) {
      if (pointer.link.kind != Link::Kind::kNone) heap_pointers_.push_back(pointer);
    } else if (offset / kWordBytes >= MallocPointer::kMostWords) {
      is_cut_short_ = true;
    } else {
      // A block that waits for its finalizer may have been destroyed already.
      if (node < first_chunk_ && pointer.link.hold < Hold::kUnknown &&
          in_.heap.block(node).condemned) {
        pointer.link.hold = Hold::kUnknown;
      }
      if (pointer.link.hold == Hold::kNone) return;
      offers_.push_back({{node, static_cast<std::uint32_t>(offset / kWordBytes)}, pointer});
      if (offers_.size() == 4 * kGroupSize) make_offers();
    }
  });
}

bool MallocWalk::is_nearby(Entry from, const TypedPointer& pointer) const {
  return from.from != kNoBlock && from.from >= first_chunk_ &&
         pointer.value - pointer.slot + kMostBytesApart <= 2 * kMostBytesApart;
}

void MallocWalk::make_offers() {
  if (offers_.size() > 4) {
    for (const Offer& next : offers_) {
      if (!is_nearby(next.from, next.pointer)) chunks_.prefetch_index(next.pointer.value);
    }
    for (const Offer& next : offers_) {
      if (is_nearby(next.from, next.pointer)) continue;
      const ChunkId near = chunks_.prefetch_near(next.pointer.value);
      if (near != kNoChunk) __builtin_prefetch(&states_[near]);
    }
  }
  for (const Offer& next : offers_) offer(next.from, next.pointer);
  offers_.clear();
}

ChunkId MallocWalk::add_object(const TypedPointer& pointer) {
  const AddressRange extent = in_.shapes.extent_by_type(pointer);
  if (extent.empty() || !extent.contains(pointer.value) || !covers(dynamic_.ranges(), extent)) {
    return kNoChunk;
  }
  if (chunks_.count() - chunks_.malloc_chunk_count() >= kMostObjects) {
    is_cut_short_ = true;
    return kNoChunk;
  }
  const ChunkId object = chunks_.add_object(extent);
  grow_tables();
  return object;
}

bool MallocWalk::offer(Entry from, const TypedPointer& pointer) {
  const Link link = pointer.link;
  const bool is_typed = link.hold < Hold::kUnknown;
  if (link.hold == Hold::kNone || (!shape_of_block_ && !is_typed)) return false;
  ChunkId to = is_nearby(from, pointer)
                   ? chunks_.find_beside(from.from - first_chunk_, pointer.value)
                   : chunks_.find(pointer.value);
  // A pointer to where malloc has no chunk in use is dangling. Elsewhere, its type is all we have.
  if (to == kNoChunk && is_typed && !covers(malloc_.memory, {pointer.value, pointer.value + 1})) {
    to = add_object(pointer);
  }
  if (to == kNoChunk) return false;
  const AddressRange extent = chunks_.extent(to);
  const bool is_inside = pointer.value != extent.begin;
  // malloc's own lists point to the header of the next chunk, which overlaps this one's last word.
  if (!is_typed && is_inside && pointer.value + kWordBytes == extent.end) return false;
  // A node or a bucket may link back to its container, but does not hold the object around that.
  if (link.kind == Link::Kind::kNode && is_inside && has_fields(in_.shapes[shapes_[to]])) {
    return false;
  }

  const Tier tier = link.hold == Hold::kOwner     ? kOwner
                    : link.hold == Hold::kShared  ? kShared
                    : link.hold == Hold::kPointer ? (is_inside ? kPointerInside : kPointer)
                    : link.hold == Hold::kUnknown ? (is_inside ? kWordInside : kWord)
                                                  : kDoubtful;
  bool is_taken = add_edge(from, to, tier, pointer);
  // A pointer to a part of a chunk holds the whole chunk too, unless something firmer does.
  if (tier == kPointerInside || to >= chunks_.malloc_chunk_count()) {
    const ChunkId whole = chunks_.find_malloc_chunk(pointer.value);
    if (whole != kNoChunk) is_taken |= add_edge(from, whole, std::max(tier, kWordInside), pointer);
  }
  return is_taken;
}

bool MallocWalk::add_edge(Entry from, ChunkId to, Tier tier, const TypedPointer& pointer) {
  ChunkState& state = states_[to];
  // What only a doubtful pointer has led to is no rival to the holders that were found before.
  if (is_past_doubt_ && state.is_entered && !state.is_doubtful) return false;
  // One way into a container's node is enough, and the links back would double the overlay's size.
  const bool has_owner = state.best_tier == kTierCount - kOwner;
  const bool is_from_chunk = from.from != kNoBlock && from.from >= first_chunk_;
  const bool is_to_node = pointer.link.kind == Link::Kind::kNode;
  if (has_owner && (tier > kShared || (tier == kOwner && is_to_node && is_from_chunk)))
    return false;
  if (edges_.size() == kMostEdges) {
    is_cut_short_ = true;
    return false;
  }
  // follow() may yet find that a pointer into the middle is to an object of its own.
  if (tier != kPointerInside) raise_best_tier(to, tier);
  if (!state.is_entered || tier == kPointerInside) {
    if (tier == kOwner && is_nearby(from, pointer)) {
      nearby_.emplace_back(static_cast<std::uint32_t>(edges_.size()), pointer);
    } else {
      waiting_[tier].push_back(std::uint64_t{to} << 32 | edges_.size());
    }
  }
  edges_.push_back({from.from, to, from.word, tier, false});
  return true;
}

void MallocWalk::raise_best_tier(ChunkId chunk, int tier) {
  states_[chunk].best_tier = std::max<int>(states_[chunk].best_tier, kTierCount - tier);
}

// Moves the waiting edges to following_, in address order, so that memory is read from front to
// back. Returns false if there were none.
bool MallocWalk::take_batch(Tier tier) {
  if (waiting_[tier].empty()) return false;
  FlatArray<std::uint64_t>& batch = following_[tier];
  std::swap(batch, waiting_[tier]);
  waiting_[tier].clear();
  sort_by_high_half(batch, waiting_[tier], chunks_.count());
  return true;
}

// Whatever firmer pointers turn up during a batch are followed at once.
void MallocWalk::follow_up_to(Tier last) {
  follow_owners();
  for (int tier = kShared; tier <= last; ++tier) {
    while (take_batch(static_cast<Tier>(tier))) {
      for (const std::uint64_t waiting : following_[tier]) {
        follow(static_cast<std::uint32_t>(waiting));
        follow_up_to(static_cast<Tier>(tier - 1));
      }
    }
  }
}

void MallocWalk::follow_owners() {
  follow_nearby_owners();
  while (take_batch(kOwner)) {
    for (std::span<const std::uint64_t> rest = following_[kOwner]; !rest.empty();) {
      const auto group = rest.first(std::min(rest.size(), kGroupSize));
      rest = rest.subspan(group.size());
      prefetch_edges(group);
      for (const std::uint64_t waiting : group) follow(static_cast<std::uint32_t>(waiting));
      follow_nearby_owners();
    }
  }
}

void MallocWalk::follow_nearby_owners() {
  while (!offers_.empty() || !nearby_.empty()) {
    make_offers();
    // Following one may add to the list.
    for (std::size_t next = 0; next < nearby_.size(); ++next) {
      const auto [edge, pointer] = nearby_[next];
      follow(edge, &pointer);
    }
    nearby_.clear();
  }
}

void MallocWalk::prefetch_edges(std::span<const std::uint64_t> group) const {
  // GCC takes a function that only prefetches for one without effect, and drops calls to it.
  const auto prefetch_tables = [this](ChunkId chunk) __attribute__((always_inline)) {
    chunks_.prefetch_extent(chunk);
    __builtin_prefetch(&shapes_[chunk]);
    __builtin_prefetch(&entries_[chunk]);
    __builtin_prefetch(&states_[chunk]);
  };
  for (const std::uint64_t waiting : group) {
    __builtin_prefetch(&edges_[static_cast<std::uint32_t>(waiting)]);
    prefetch_tables(static_cast<ChunkId>(waiting >> 32));
  }
  for (const std::uint64_t waiting : group) {
    const Edge& edge = edges_[static_cast<std::uint32_t>(waiting)];
    if (edge.from != kNoBlock && edge.from >= first_chunk_)
      prefetch_tables(edge.from - first_chunk_);
    if (const std::byte* bytes = in_.target.view(chunks_.extent(edge.to))) {
      __builtin_prefetch(bytes);
      // What the chunk owns was often allocated just before or after it.
      for (const int beside : {-64, 64, 128}) __builtin_prefetch(bytes + beside);
    }
  }
}

TypedPointer MallocWalk::pointer_of(const Edge& edge) {
  if (edge.from == kNoBlock) {
    const Variable& variable = variables_[edge.word];
    return {variable.link, variable.place.slot, variable.place.value};
  }
  const bool is_from_block = edge.from < first_chunk_;
  const Address start = is_from_block ? in_.heap.extent(edge.from).begin
                                      : chunks_.extent(edge.from - first_chunk_).begin;
  const ShapeId shape =
      is_from_block ? shape_of_block_(edge.from) : shapes_[edge.from - first_chunk_];
  const std::uint64_t offset = std::uint64_t{edge.word} * kWordBytes;
  const Link link = in_.shapes.link(shape, start, offset);
  // Reading the slot again would go back to memory that has left the cache.
  const bool is_to_start = edge.tier == kPointer || edge.tier == kWord ||
                           (edge.tier == kOwner && link.kind == Link::Kind::kNode);
  return {link, start + offset,
          is_to_start ? chunks_.extent(edge.to).begin : memory_.word(start + offset).value_or(0)};
}

void MallocWalk::follow(std::uint32_t edge_index, const TypedPointer* known) {
  Edge& edge = edges_[edge_index];
  if (states_[edge.to].is_entered && edge.tier != kPointerInside) return;
  if (!shape_of_block_ && entered_count_ >= kMostChunksFromVariables) return;
  const TypedPointer pointer = known != nullptr ? *known : pointer_of(edge);
  ShapeId shape = states_[edge.to].is_entered
                      ? shapes_[edge.to]
                      : in_.providers.of_chunk(chunks_.extent(edge.to), pointer);
  // A typed pointer into raw memory is to an object of a pool, which becomes a node of its own.
  if (edge.tier == kPointerInside && !has_fields(in_.shapes[shape])) {
    ChunkId part = chunks_.find(pointer.value);
    if (part < chunks_.malloc_chunk_count()) part = add_object(pointer);
    if (part != kNoChunk && part != edge.to) {
      edge.to = part;
      shape = in_.providers.of_chunk(chunks_.extent(part), pointer);
    }
  }
  raise_best_tier(edge.to, edge.tier);
  if (states_[edge.to].is_entered) return;

  edge.is_entry = true;
  const bool is_from_chunk = edge.from != kNoBlock && edge.from >= first_chunk_;
  const Type* holder =
      is_from_chunk ? in_.shapes[shapes_[edge.from - first_chunk_]].element : nullptr;
  const bool is_next_node = holder != nullptr && holder == in_.shapes[shape].element &&
                            in_.shapes.slots().is_node(*holder) &&
                            entry_of(edge.from - first_chunk_);
  entries_[edge.to] =
      is_next_node ? entries_[edge.from - first_chunk_] : Entry{edge.from, edge.word};
  enter(edge.to, shape);
}

void MallocWalk::enter(ChunkId chunk, ShapeId shape) {
  if (++entered_count_ % 4096 == 0) {
    in_.progress.step(kPhase, double(entered_count_) / chunks_.count());
  }
  shapes_[chunk] = shape;
  states_[chunk].is_entered = true;
  states_[chunk].is_doubtful = is_past_doubt_;
  const Shape& known = in_.shapes[shape];
  if (known.element == nullptr && !shape_of_block_) return;
  // A vector of bytes or pixels can be large, and holds no pointers.
  const bool is_data = known.in_use != Shape::kAllInUse && known.element != nullptr &&
                       known.element->kind == TypeKind::kScalar && known.element->size < kWordBytes;
  if (is_data) return;
  scan(first_chunk_ + chunk, chunks_.extent(chunk), [shape] { return shape; });
}

// Memory that the program has mapped itself may hold the only pointer to a chunk.
void MallocWalk::search_other_memory() {
  for (const AddressRange range : subtract_ranges(dynamic_.ranges(), malloc_.memory)) {
    if (range.size() > kLargestSearchedBytes) continue;
    // The reads are optional, so that a page that cannot be read here is no blind spot.
    for (Address page = range.begin; page < range.end; page += kTargetPageBytes) {
      if (page % (16 << 20) == 0) in_.progress.step(kPhase, 1);
      std::array<Address, kTargetPageBytes / kWordBytes> words;
      const auto room = std::as_writable_bytes(std::span(words));
      const std::size_t bytes =
          in_.target.read_optional(page, room.first(std::min(room.size(), range.end - page)));
      for (std::size_t word = 0; word < bytes / kWordBytes; ++word) {
        const Root place{.slot = page + word * kWordBytes, .value = words[word]};
        const Link link{.hold = Hold::kDoubtful};
        if (dynamic_.contains(place.value) &&
            offer({kNoBlock, static_cast<std::uint32_t>(variables_.size())},
                  {link, place.slot, place.value})) {
          variables_.push_back({place, link});
        }
      }
    }
  }
}

// Chunks that show their own type go first, so that they can pass types on to what they own.
void MallocWalk::enter_lost_chunks() {
  for (const bool needs_type : {true, false}) {
    for (ChunkId chunk = 0; chunk < chunks_.malloc_chunk_count(); ++chunk) {
      if (states_[chunk].is_entered) continue;
      const ShapeId shape =
          needs_type ? in_.providers.of_chunk(chunks_.extent(chunk), {}) : kNoShape;
      if (needs_type && shape == kNoShape) continue;
      states_[chunk].is_lost = true;
      enter(chunk, shape);
      follow_up_to(kDoubtful);
    }
  }
}

bool MallocWalk::keeps(const Edge& edge) const {
  const int best = kTierCount - states_[edge.to].best_tier;
  if (edge.is_entry || edge.tier <= kShared) return true;
  if (best == kOwner) return false;
  // A word of no known type may be a shared_ptr too, but a plain pointer is none.
  if (best == kShared) return edge.tier == kWord;
  return edge.tier <= std::max<int>(best, kWord);
}

void MallocWalk::write_pointers(Overlay& overlay) {
  // A node's edges were found together, so counting them is enough to put the nodes in order.
  overlay.starts.resize(std::size_t{first_chunk_} + chunks_.count() + 1);
  for (const Edge& edge : edges_) {
    if (edge.from != kNoBlock && keeps(edge)) ++overlay.starts[edge.from + 1];
  }
  for (std::size_t node = 1; node < overlay.starts.size(); ++node) {
    overlay.starts[node] += overlay.starts[node - 1];
  }
  overlay.pointers.resize(overlay.starts.back());
  BlockId from = kNoBlock;
  std::uint32_t next = 0;
  for (const Edge& edge : edges_) {
    if (!keeps(edge)) continue;
    const bool is_doubtful = edge.tier == kDoubtful;
    if (edge.from == kNoBlock) {
      overlay.anchors.push_back({variables_[edge.word].place, is_doubtful});
      overlay.anchors.back().root.block = first_chunk_ + edge.to;
      continue;
    }
    if (edge.from != from) next = overlay.starts[from = edge.from];
    // Of several blocks that point to a chunk, the first that was found may be a dead one.
    const bool is_among_blocks = edge.from < first_chunk_ && entries_[edge.to].from < first_chunk_;
    const bool owns = edge.is_entry || edge.tier <= kShared || is_among_blocks;
    overlay.pointers[next++] = {first_chunk_ + edge.to, edge.word, is_doubtful,
                                owns && !is_doubtful};
  }
}

void MallocWalk::walk_from_variables() {
  start_from_variables();
  follow_up_to(kPointerInside);
  edges_ = {};
  waiting_ = {};
  following_ = {};
}

void MallocWalk::walk_all(const ShapeOf& shape_of_block, std::span<const Address> inner_slots,
                          Overlay& overlay) {
  shape_of_block_ = shape_of_block;
  start_from_variables();
  start_from_blocks();
  follow_up_to(kWordInside);
  is_past_doubt_ = true;
  follow_up_to(kDoubtful);

  const auto is_lost = [&](Address slot) {
    const ChunkId chunk = chunks_.find(slot);
    return chunk != kNoChunk && !states_[chunk].is_entered;
  };
  if (malloc_.shortfall.empty() && std::ranges::any_of(inner_slots, is_lost)) {
    search_other_memory();
    follow_up_to(kDoubtful);
    enter_lost_chunks();
  }
  waiting_ = {};
  following_ = {};
  write_pointers(overlay);
  edges_ = {};
  if (!malloc_.shortfall.empty()) {
    overlay.shortfall = "malloc memory is followed by types alone, because " + malloc_.shortfall;
  } else if (is_cut_short_) {
    overlay.shortfall = "the program has more malloc memory than can be followed";
  }
}

}  // namespace inspector
