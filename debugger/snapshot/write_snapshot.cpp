// Turns a heap and its names into a snapshot. It asks only for the graph and for names, never for
// memory or registers, which is what keeps a program's data out of the file.
#include <algorithm>
#include <charconv>
#include <numeric>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "debugger/graph/finalization_cycles.h"
#include "debugger/graph/read_references.h"
#include "debugger/heap/overlay.h"
#include "debugger/snapshot/container.h"
#include "debugger/snapshot/encoding.h"
#include "debugger/snapshot/snapshot.h"
#include "debugger/support/output_file.h"
#include "debugger/support/pair_map.h"

namespace inspector {
namespace snapshot {
namespace {

constexpr const char* kPhase = "writing the snapshot";
// Each slot of a large array without a type is of its own kind.
constexpr std::size_t kMostKindsKept = 1 << 16;

// Takes the first "[123]" out of the field, and returns the 123.
std::uint64_t take_index(SlotPattern& pattern) {
  std::string& field = pattern.name.field;
  const std::size_t open = field.find('[');
  if (open >= kMaxStringBytes) return 0;
  const char* digits = field.c_str() + open + 1;
  std::uint64_t index = 0;
  const auto [end, error] = std::from_chars(digits, field.c_str() + field.size(), index);
  if (error != std::errc() || *end != ']' || (*digits == '0' && end - digits > 1)) return 0;
  field.erase(open + 1, end - digits);
  pattern.index_at = open + 1;
  return index;
}

template <typename T, typename Key>
void sort_and_drop_repeats(std::vector<T>& list, Key key) {
  std::stable_sort(list.begin(), list.end(), [&](auto& a, auto& b) { return key(a) < key(b); });
  list.erase(
      std::unique(list.begin(), list.end(), [&](auto& a, auto& b) { return key(a) == key(b); }),
      list.end());
}

Vocabulary sorted_vocabulary(Names& names) {
  Vocabulary words = names.vocabulary();
  sort_and_drop_repeats(words.types, [](const TypeName& type) {
    return std::tie(type.qualified_name, type.size, type.evidence);
  });
  for (auto* list : {&words.fields, &words.globals, &words.functions, &words.files}) {
    sort_and_drop_repeats(*list, [](const std::string& word) { return std::string_view(word); });
  }
  return words;
}

class Writer {
 public:
  Writer(const Heap& heap, Names& names, Progress& progress)
      : heap_(heap), names_(names), progress_(progress) {
    tables_.types.emplace_back();
    tables_.sites.emplace_back();
    slot_id({});
  }

  void write(OutputFile& file, const SnapshotOrigin& origin) {
    put_blocks();
    put_roots();
    put_weak_slots();
    // The reader finds these by whether anything is left.
    if (put_malloc_memory()) {
      body_.number(origin.resident_bytes.value_or(0));
      put_stores();
    }

    tables_.origin = origin;
    tables_.collector = heap_.collector_name();
    tables_.zones = heap_.zones();
    tables_.vocabulary = sorted_vocabulary(names_);
    for (const std::string& name : heap_.registered_type_names()) {
      if (auto type = names_.find_type(name)) tables_.vocabulary.types.push_back(std::move(*type));
    }
    // Last, since any of the reads above may have failed.
    tables_.blind_spots = heap_.blind_spots();
    for (const std::string& spot : names_.blind_spots()) {
      std::vector<std::string>& warnings = tables_.origin.warnings;
      const std::string warning = std::string(kNamesMayBeMissing) + spot;
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
    Encoder head;
    encode(head, tables_);
    const std::span<const std::byte> parts[] = {head.bytes(), body_.bytes()};
    pack(file, parts, useful_thread_count(heap_), progress_);
  }

 private:
  void tick(BlockId id) {
    if (++ticks_ % 4096 != 0) return;
    progress_.step(kPhase, static_cast<double>(id) / (heap_.block_count() + 1.0));
  }

  void put_blocks() {
    body_.count("blocks", heap_.block_count(), kMaxBlocks);
    FlatArray<BlockId> all(heap_.block_count());
    std::iota(all.begin(), all.end(), 0);
    std::uint64_t references = 0;
    const auto put_batch = [&](std::span<const BlockId> blocks, std::span<Reference> slots) {
      const auto is_dangling = [](const Reference& each) { return each.to == kNoBlock; };
      const auto end = std::remove_if(slots.begin(), slots.end(), is_dangling);
      references += end - slots.begin();
      auto next = slots.begin();
      for (const BlockId id : blocks) {
        const auto first = next;
        while (next != end && next->from == id) ++next;
        put_block(id, {first, next});
      }
    };
    read_references(heap_, all, progress_, kPhase, put_batch);
    if (references > kMaxReferences) fail_past_limit("references", references, kMaxReferences);
  }

  void put_block(BlockId id, std::span<const Reference> references) {
    const Block block = heap_.block(id);
    if (block.address < previous_end_) {
      throw Error("the heap is damaged: block " + hex(block.address) + " overlaps another");
    }
    body_.number(block.address - previous_end_);
    body_.number(block.size);
    previous_end_ = block.address + block.size;

    const bool has_owners = block.zone != 0 || block.retain_count != 0 || block.local_to != 0;
    const auto flag = [](bool set, BlockFlag bit) { return set ? bit : std::uint64_t{0}; };
    body_.number(static_cast<std::uint64_t>(block.scanning) | flag(block.finalized, kFinalized) |
                 flag(block.young, kYoung) | flag(has_owners, kHasOwners) |
                 flag(block.large, kLarge) | flag(block.tracked, kTracked) |
                 flag(block.condemned, kCondemned));
    if (has_owners) {
      body_.number(block.zone);
      body_.number(block.retain_count);
      body_.number(block.local_to);
    }
    body_.number(type_id(names_.type_of(id)));
    body_.number(site_id(names_.site_of(id)));
    body_.number(fate_id(heap_.freed_by(id)));

    body_.number(references.size());
    for (const Reference& reference : references) put_reference(id, reference);
  }

  struct StoredSlot {
    std::uint64_t id = 0;
    std::optional<std::uint64_t> index;
  };

  StoredSlot store_slot(const Reference& reference) {
    const SlotKind kind = names_.slot_kind(reference);
    const std::optional<StoredSlot> known = slots_by_kind_.find({kind.id, 0});
    if (!known) return store_new_slot(reference, kind);
    return {known->id, kind.index ? kind.index : known->index};
  }

  [[gnu::noinline]] StoredSlot store_new_slot(const Reference& reference, const SlotKind& kind) {
    SlotPattern pattern;
    if (reference.kind != ReferenceKind::kAssociation) {
      pattern.name = names_.slot(reference.from, reference.offset);
    }
    const std::uint64_t index = take_index(pattern);
    const StoredSlot slot{slot_id(pattern), pattern.index_at ? std::optional(index) : std::nullopt};
    if (kind.id != 0 && slots_by_kind_.size() < kMostKindsKept) slots_by_kind_[{kind.id, 0}] = slot;
    return slot;
  }

  void put_reference(BlockId from, const Reference& reference) {
    tick(from);
    const StoredSlot slot = store_slot(reference);
    if (knows_stores_ && reference.kind != ReferenceKind::kAssociation) {
      note_store(heap_.extent(from).begin + reference.offset, reference.value);
    }
    const std::uint64_t inside = offset_in_target(heap_, reference);

    // The target is stored as a distance in ids. Blocks tend to point at their neighbours, so that
    // number is small and compresses well.
    const std::uint64_t to = reference.to;
    body_.number(to >= from ? (to - from) * 2 : (from - to) * 2 - 1);
    body_.number(reference.offset);
    body_.number(slot.id << kSlotShift | (inside != 0 ? kPointsInside : 0) |
                 static_cast<std::uint64_t>(reference.kind));
    if (inside != 0) body_.number(inside);
    if (slot.index) body_.number(*slot.index);
  }

  void put_roots() {
    std::vector<Root> roots(heap_.roots().begin(), heap_.roots().end());
    // The format has no place for a finalizer's order, so each cycle is stored as a root.
    if (!heap_.ordered_finalizers().empty()) {
      const Adjacency edges = scan_references(heap_, progress_);
      const std::vector<Root> cycles = find_finalization_cycles(heap_, edges, {}, progress_);
      roots.insert(roots.end(), cycles.begin(), cycles.end());
    }
    body_.count("roots", roots.size(), kMaxRoots);
    for (const Root& root : roots) {
      tick(heap_.block_count());
      encode(body_, root);
      encode(body_, names_.root(root));
      if (knows_stores_ && root.kind != RootKind::kAssociation) note_store(root.slot, root.value);
    }
  }

  void note_store(Address slot, Address value) {
    const SiteId site = slot != 0 ? names_.stored_at(slot, value) : kNoSite;
    if (site != kNoSite) stores_.emplace_back(slot, site_id(site));
  }

  void put_stores() {
    sort_and_drop_repeats(stores_, [](const auto& store) { return store.first; });
    body_.count("logged stores", stores_.size(), kMaxReferences);
    Address previous = 0;
    for (const auto& [slot, site] : stores_) {
      body_.number(slot - std::exchange(previous, slot));
      body_.number(site);
    }
  }

  void put_weak_slots() {
    const std::vector<WeakSlot> slots = heap_.weak_slots();
    body_.count("weak slots", slots.size(), kMaxRoots);
    for (const WeakSlot& slot : slots) {
      tick(heap_.block_count());
      body_.number(slot.slot);
      body_.number(slot.value);
      body_.number(slot.has_callback ? 1 : 0);
      const auto name =
          heap_.find(slot.slot) == kNoBlock ? names_.outside_slot(slot.slot) : std::nullopt;
      body_.number(name ? 1 : 0);
      if (name) encode(body_, *name);
    }
  }

  // Malloc memory that has nothing to do with the heap is not read, and is stored as empty.
  bool put_malloc_memory() {
    const std::optional<bool> is_owned_by_blocks = names_.blocks_may_own_chunks();
    if (!is_owned_by_blocks) return false;
    std::vector<Address> inner_slots;
    for (const Root& root : heap_.roots()) {
      if (names_.may_have_owner(root)) inner_slots.push_back(root.slot);
    }
    const Overlay empty;
    const Overlay& overlay =
        *is_owned_by_blocks || !inner_slots.empty() ? *names_.overlay() : empty;
    body_.text(overlay.shortfall);
    put_chunks(overlay.chunks);
    put_overlay_slots(overlay, inner_slots);
    body_.count("anchors", overlay.anchors.size(), kMaxRoots);
    for (const Anchor& anchor : overlay.anchors) {
      tick(heap_.block_count());
      encode(body_, anchor.root);
      body_.number(anchor.is_doubtful ? 1 : 0);
      encode(body_, names_.root(anchor.root));
    }
    body_.count("inner roots", inner_slots.size(), kMaxRoots);
    for (const Address slot : inner_slots) body_.number(slot);
    return true;
  }

  void put_chunks(const Chunks& chunks) {
    const auto put = [&](ChunkId chunk, Address after) {
      tick(heap_.block_count());
      body_.number(chunks.extent(chunk).begin - after);
      body_.number(chunks.extent(chunk).size());
      body_.number(type_id(names_.type_of(heap_.block_count() + chunk)));
    };
    ChunkId chunk = 0;
    body_.number(chunks.malloc_chunk_count());
    for (; chunk < chunks.malloc_chunk_count(); ++chunk) {
      put(chunk, chunk == 0 ? 0 : chunks.extent(chunk - 1).end);
    }
    body_.number(chunks.count() - chunk);
    for (; chunk < chunks.count(); ++chunk) put(chunk, 0);
  }

  // The pointers to chunks and the slots of inner roots, merged into one list by node and offset.
  void put_overlay_slots(const Overlay& overlay, std::span<const Address> inner_slots) {
    using Place = std::pair<BlockId, std::uint64_t>;
    std::vector<Place> roots;
    for (const Address slot : inner_slots) {
      if (const BlockId block = heap_.find(slot); block != kNoBlock) {
        roots.emplace_back(block, slot - heap_.extent(block).begin);
      } else if (const ChunkId chunk = overlay.chunks.find(slot); chunk != kNoChunk) {
        roots.emplace_back(heap_.block_count() + chunk, slot - overlay.chunks.extent(chunk).begin);
      }
    }
    std::ranges::sort(roots);
    body_.count("slots in malloc memory", overlay.pointers.size() + roots.size(), kMaxReferences);

    BlockId previous = 0;
    const auto put = [&](Place place, std::uint64_t flags) {
      tick(heap_.block_count());
      SlotPattern pattern{names_.slot(place.first, place.second)};
      const std::uint64_t index = take_index(pattern);
      body_.number(place.first - std::exchange(previous, place.first));
      body_.number(place.second);
      body_.number(slot_id(pattern) << kOverlaySlotShift | flags);
      if (pattern.index_at) body_.number(index);
    };
    auto root = roots.begin();
    for (BlockId node = 0; node + std::size_t{1} < overlay.starts.size(); ++node) {
      for (const MallocPointer& pointer : overlay.pointers_from(node)) {
        const Place place(node, std::uint64_t{pointer.word} * kWordBytes);
        while (root != roots.end() && *root < place) put(*root++, 0);
        put(place, kPointsToChunk | (pointer.is_doubtful ? kIsDoubtful : std::uint64_t{0}) |
                       (pointer.owns ? kOwns : std::uint64_t{0}));
        body_.number(pointer.to - heap_.block_count());
      }
    }
    while (root != roots.end()) put(*root++, 0);
  }

  std::uint64_t type_id(TypeId type) {
    if (type == kNoType) return 0;
    if (type >= type_ids_.size()) type_ids_.resize(std::size_t{type} + 1);
    if (type_ids_[type] == 0) {
      type_ids_[type] = tables_.types.size();
      tables_.types.push_back(names_.type(type));
    }
    return type_ids_[type];
  }

  std::uint64_t site_id(SiteId site) {
    if (site == kNoSite) return 0;
    const auto [entry, added] = site_ids_.try_emplace(site, tables_.sites.size());
    if (added) tables_.sites.push_back(names_.site(site));
    return entry->second;
  }

  std::uint64_t fate_id(std::string_view fate) {
    // Neighbouring blocks mostly have a view of one string, so we first compare where it is.
    if (fate.data() == last_fate_.data() && fate.size() == last_fate_.size() && !fate.empty()) {
      return last_fate_id_;
    }
    last_fate_ = fate;
    const auto [entry, added] = fate_ids_.try_emplace(fate, tables_.fates.size());
    if (added) tables_.fates.emplace_back(fate);
    return last_fate_id_ = entry->second;
  }

  std::uint64_t slot_id(const SlotPattern& pattern) {
    const SlotName& name = pattern.name;
    key_ = name.field;
    key_ += '\0';
    key_ += name.doubt;
    key_ += static_cast<char>(name.pointerness);
    key_ += static_cast<char>(name.container_detail);
    key_ += static_cast<char>(name.in_container);
    key_ += static_cast<char>(pattern.index_at.has_value());
    const auto [entry, added] = slot_ids_.try_emplace(key_, tables_.slots.size());
    if (added) tables_.slots.push_back(pattern);
    return entry->second;
  }

  const Heap& heap_;
  Names& names_;
  Progress& progress_;
  const bool knows_stores_ = names_.knows_stores();
  std::vector<std::pair<Address, std::uint64_t>> stores_;  // A slot, and its site.
  Tables tables_;
  Encoder body_;  // Blocks, roots and weak slots: they fill the tables, which go before them.
  Address previous_end_ = 0;
  std::uint64_t ticks_ = 0;
  std::string_view last_fate_;
  std::uint64_t last_fate_id_ = 0;
  std::vector<std::uint64_t> type_ids_;  // By TypeId; 0 until it is in the tables.
  std::unordered_map<SiteId, std::uint64_t> site_ids_;
  std::unordered_map<std::string_view, std::uint64_t> fate_ids_;
  std::unordered_map<std::string, std::uint64_t> slot_ids_;
  PairMap<std::optional<StoredSlot>> slots_by_kind_;
  std::string key_;
};

}  // namespace
}  // namespace snapshot

std::uint64_t write_snapshot(const std::string& path, const Heap& heap, Names& names,
                             const SnapshotOrigin& origin, Progress& progress) {
  OutputFile file(path);
  snapshot::Writer(heap, names, progress).write(file, origin);
  return file.commit();
}

}  // namespace inspector
