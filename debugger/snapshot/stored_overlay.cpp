#include "debugger/snapshot/stored_overlay.h"

#include <algorithm>
#include <tuple>

namespace inspector::snapshot {
namespace {

auto identity(const Root& root) {
  return std::tuple(root.slot, root.block, root.thread, root.detail);
}
auto place(const StoredOverlay::Slot& slot) { return std::pair(slot.node, slot.name.offset); }
constexpr auto kIdentityOfAnchor = [](const auto& named) { return identity(named.first); };

}  // namespace

StoredOverlay::StoredOverlay(Decoder& in, const Tables& tables, BlockId block_count,
                             Progress& progress) {
  overlay_.shortfall = in.text();
  read_chunks(in, tables, block_count);
  read_slots(in, tables, block_count, progress);
  read_anchors(in, block_count);
  for (std::uint64_t left = in.count("inner roots", kMaxRoots); left > 0; --left) {
    inner_slots_.push_back(in.number());
  }
  std::ranges::sort(inner_slots_);
}

void StoredOverlay::read_chunks(Decoder& in, const Tables& tables, BlockId block_count) {
  Chunks& chunks = overlay_.chunks;
  const auto read_one = [&](Address after) {
    const Address address = after + in.below(kAddressLimit - after, "a chunk's address");
    const std::uint64_t size = in.below(kAddressLimit - address, "a chunk's size");
    if (size == 0) fail_damaged("a chunk is empty");
    types_.push_back(in.below(tables.types.size(), "a chunk's type"));
    return AddressRange{address, address + size};
  };
  Address end = 0;
  for (std::uint64_t left = in.count("chunks", kMaxBlocks - block_count); left > 0; --left) {
    const AddressRange chunk = read_one(end);
    chunks.add_malloc_chunk(chunk);
    end = chunk.end;
  }
  const std::uint64_t room = kMaxBlocks - block_count - chunks.count();
  for (std::uint64_t left = in.count("objects", room); left > 0; --left) {
    if (chunks.add_object(read_one(0)) == kNoChunk) fail_damaged("two objects overlap");
  }
}

void StoredOverlay::read_slots(Decoder& in, const Tables& tables, BlockId block_count,
                               Progress& progress) {
  const std::uint64_t nodes = std::uint64_t{block_count} + overlay_.chunks.count();
  overlay_.starts.resize(nodes + 1);
  Slot slot{.node = 0};
  const std::uint64_t count = in.count("slots in malloc memory", kMaxReferences);
  for (std::uint64_t done = 0; done < count; ++done) {
    if (done % 65536 == 0) progress.step("checking the snapshot", double(done) / double(count));
    slot.node += in.below(nodes - slot.node, "a slot's block or chunk");
    slot.name = {.offset = in.number()};
    if (!slots_.empty() && place(slot) < place(slots_.back()))
      fail_damaged("slots are out of order");
    const std::uint64_t tag = in.below(tables.slots.size() << kOverlaySlotShift, "a slot's name");
    slot.name.pattern = static_cast<std::uint32_t>(tag >> kOverlaySlotShift);
    if (tables.slots[slot.name.pattern].index_at) slot.name.index = in.number();
    slots_.push_back(slot);
    if ((tag & kPointsToChunk) == 0) continue;

    const std::uint64_t word = slot.name.offset / kWordBytes;
    if (word >= MallocPointer::kMostWords) fail_out_of_range("a slot's offset");
    const BlockId to = block_count + in.below(overlay_.chunks.count(), "a slot's chunk");
    overlay_.pointers.push_back(
        {to, static_cast<std::uint32_t>(word), (tag & kIsDoubtful) != 0, (tag & kOwns) != 0});
    ++overlay_.starts[slot.node + 1];
  }
  for (std::size_t node = 0; node < nodes; ++node)
    overlay_.starts[node + 1] += overlay_.starts[node];
}

void StoredOverlay::read_anchors(Decoder& in, BlockId block_count) {
  for (std::uint64_t left = in.count("anchors", kMaxRoots); left > 0; --left) {
    const Root root = decode_root(in, std::uint64_t{block_count} + overlay_.chunks.count());
    if (root.block < block_count) fail_damaged("an anchor points to no chunk");
    if (root.kind > RootKind::kThreadStorage) fail_out_of_range("an anchor's kind");
    overlay_.anchors.push_back({root, in.below(2, "a flag") != 0});
    decode(in, anchor_names_.emplace_back(root, RootName()).second);
  }
  std::ranges::stable_sort(anchor_names_, {}, kIdentityOfAnchor);
}

const StoredOverlay::Slot* StoredOverlay::slot(BlockId node, std::uint64_t offset) const {
  const Slot* found = std::ranges::lower_bound(slots_, std::pair(node, offset), {}, place);
  return found != slots_.end() && place(*found) == std::pair(node, offset) ? found : nullptr;
}

RootName StoredOverlay::name_of(const Root& anchor) const {
  const auto found =
      std::ranges::lower_bound(anchor_names_, identity(anchor), {}, kIdentityOfAnchor);
  return found != anchor_names_.end() && identity(found->first) == identity(anchor) ? found->second
                                                                                    : RootName();
}

bool StoredOverlay::may_have_owner(const Root& root) const {
  return root.kind == RootKind::kGlobal && std::ranges::binary_search(inner_slots_, root.slot);
}

}  // namespace inspector::snapshot
