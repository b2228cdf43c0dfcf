#include "debugger/analysis/unscanned_search.h"

#include <algorithm>

#include "debugger/analysis/view.h"
#include "debugger/heap/malloc/malloc_heap.h"
#include "debugger/heap/pointer_scanner.h"
#include "debugger/heap/thread_stacks.h"
#include "debugger/support/address_ranges.h"
#include "debugger/target/x86_64/address_bits.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

// Ctrl-C is not heeded within a run of blocks, so a run is short.
constexpr std::uint64_t kRunBytes = 512 << 10;
constexpr std::uint64_t kSliceBytes = 8 << 20;
// A larger mapping is a sanitizer's shadow or a runtime's reservation, and would take hours to
// read.
constexpr std::uint64_t kLargestRegionBytes = std::uint64_t{64} << 30;

using Wanted = PointerScanner::Wanted;

AddressRange extent_of(const Heap& heap, std::span<const BlockId> blocks) {
  const auto [lowest, highest] = std::minmax_element(blocks.begin(), blocks.end());
  return {heap.extent(*lowest).begin, heap.extent(*highest).end};
}

class Search {
 public:
  // It looks for pointers to `garbage`, or else into `cells`. The collector has dealt with the
  // ordinary pointers to garbage that it can see, but every pointer into those cells is wanted.
  Search(View& view, std::span<const BlockId> garbage, std::span<const AddressRange> cells,
         std::optional<std::uint32_t> zone)
      : view_(view),
        heap_(view.heap()),
        target_(view.session().unwatched_target()),
        wanted_(heap_.block_count()),
        cells_(cells),
        where_scanned_(cells.empty() ? Wanted::kOnlyHidden : Wanted::kAll),
        zone_(zone),
        extent_(cells.empty() ? extent_of(heap_, garbage)
                              : AddressRange{cells.front().begin, cells.back().end}),
        scanner_(target_, extent_) {
    for (const BlockId block : garbage) wanted_.insert(block);
    for (const WeakSlot& weak : heap_.weak_slots()) known_slots_.push_back(weak.slot);
    for (const Root& root : heap_.roots()) {
      if (wanted_.contains(root.block)) known_slots_.push_back(root.slot);  // An ignored root.
    }
    std::sort(known_slots_.begin(), known_slots_.end());
  }

  UnscannedPointers run() {
    search_blocks();
    holes_ = heap_.collector_memory();
    search_threads();
    search_regions();
    std::string shortfall = drop_those_in_freed_chunks();
    return {std::move(found_), std::move(shortfall)};
  }

 private:
  // Also sets the pointer's block.
  bool is_wanted(UnscannedPointer& pointer) const {
    if (!extent_.contains(pointer.value)) return false;
    if (!cells_.empty()) return covers(cells_, pointer.value) && !covers(cells_, pointer.slot);
    pointer.to = heap_.find(pointer.value);
    return pointer.to != kNoBlock && wanted_.contains(pointer.to);
  }

  void add(std::span<const ScannedPointer> candidates, UnscannedPointer like) {
    for (const ScannedPointer& candidate : candidates) {
      like.slot = candidate.slot;
      like.value = candidate.stored & kAddressBits;
      like.tag = candidate.stored & ~kAddressBits;
      if (!is_wanted(like) ||
          std::binary_search(known_slots_.begin(), known_slots_.end(), like.slot)) {
        continue;
      }
      // Bytes that belong to an ordinary pointer are not also part of a misaligned one.
      if (like.disguise() == Disguise::kMisalignment &&
          (is_pointer(candidate.first_word) || is_pointer(candidate.second_word))) {
        continue;
      }
      found_.push_back(like);
    }
  }

  bool is_pointer(std::uint64_t word) const {
    return heap_.find(word) != kNoBlock || view_.session().symbols().module_at(word) != nullptr;
  }

  void search_blocks() {
    AddressRange run;  // Of scanned blocks that lie close together, which are read in one sweep.
    for (BlockId id = 0, count = heap_.block_count(); id < count; ++id) {
      if (id % 4096 == 0) view_.progress().step("searching unscanned blocks", double(id) / count);
      const Block block = heap_.block(id);
      const AddressRange extent{block.address, block.address + block.size};
      const UnscannedPlace place = place_in(block);
      const bool is_skipped = block.scanning == Scanning::kAllWeak || wanted_.contains(id);
      const bool is_scanned = !is_skipped && place == UnscannedPlace::kScannedBlock;
      if (!is_scanned || extent.begin - run.end > kTargetPageBytes || run.size() > kRunBytes) {
        if (!run.empty()) search_scanned_blocks(run);
        run = {};
      }
      if (is_scanned) {
        run = {run.empty() ? extent.begin : run.begin, extent.end};
      } else if (!is_skipped) {
        search_block(id, extent, place);
      }
    }
    search_scanned_blocks(run);
  }

  void search_scanned_blocks(AddressRange run) {
    for (const ScannedPointer& candidate : scanner_.scan(run, where_scanned_)) {
      const BlockId holder = heap_.find(candidate.slot);
      if (holder == kNoBlock || heap_.find(candidate.slot + kWordBytes - 1) != holder) continue;
      const std::size_t before = found_.size();
      add({&candidate, 1}, {.place = UnscannedPlace::kScannedBlock, .holder = holder});
      if (found_.size() != before && !view_.reachability().reachable(holder)) found_.pop_back();
    }
  }

  void search_block(BlockId id, AddressRange extent, UnscannedPlace place) {
    const std::size_t before = found_.size();
    add(scanner_.scan(extent, Wanted::kAll), {.place = place, .holder = id});
    if (found_.size() == before) return;
    // We cannot tell whether a layout covers a disguised pointer, and the disguise is cause enough.
    for (UnscannedPointer& pointer : std::span(found_).subspan(before)) {
      if (place == UnscannedPlace::kSkippedWord && pointer.disguise() != Disguise::kNone) {
        pointer.place = UnscannedPlace::kScannedBlock;
      }
    }
    keep_unscanned_of_live_holder(id, extent.begin, before);
  }

  UnscannedPlace place_in(const Block& block) const {
    if (zone_ && block.zone != *zone_) return UnscannedPlace::kOtherZone;
    if (block.scanning == Scanning::kNone) return UnscannedPlace::kUnscannedBlock;
    return block.scanning == Scanning::kLayout ? UnscannedPlace::kSkippedWord
                                               : UnscannedPlace::kScannedBlock;
  }

  void keep_unscanned_of_live_holder(BlockId holder, Address start, std::size_t first) {
    if (!view_.reachability().reachable(holder)) return found_.resize(first);
    if (!cells_.empty()) return;
    std::vector<Address> followed;  // Weak, or strong and ignored.
    for (const Reference& slot : heap_.references_from(holder)) {
      followed.push_back(start + slot.offset);
    }
    std::sort(followed.begin(), followed.end());
    const UnscannedPointer* end =
        std::remove_if(found_.begin() + first, found_.end(), [&](const UnscannedPointer& pointer) {
          return std::binary_search(followed.begin(), followed.end(), pointer.slot);
        });
    found_.resize(static_cast<std::size_t>(end - found_.begin()));
  }

  void search_threads() {
    const std::vector<HeapThread> known = heap_.threads();
    for (const HeapThread& thread : known) {
      if (thread.belongs_to_collector) holes_.push_back(thread.stack);
      if (!thread.scanned) continue;
      Address lowest_live = thread.stack.end;
      for (const AddressRange& live : thread.live_stacks) {
        // A fiber's stack may be a block, and the blocks have been searched.
        if (heap_.find(live.begin) == kNoBlock) {
          add(scanner_.scan(live, where_scanned_),
              {.place = UnscannedPlace::kScannedThread, .thread = thread.os_id});
        }
        holes_.push_back(live);
        if (thread.stack.contains(live.begin)) lowest_live = std::min(lowest_live, live.begin);
      }
      if (lowest_live != thread.stack.end) holes_.push_back({thread.stack.begin, lowest_live});
    }
    for (const Thread& thread : target_.threads()) {
      const auto record = std::find_if(known.begin(), known.end(), [&](const HeapThread& other) {
        return other.os_id == thread.os_id;
      });
      const bool is_known = record != known.end();
      search_thread(thread, is_known && record->scanned, is_known && record->belongs_to_collector);
      if (!is_known || !record->scanned) continue;
      search_registers(thread.registers,
                       {.place = UnscannedPlace::kScannedThread, .thread = thread.os_id});
    }
  }

  void search_thread(const Thread& thread, bool is_scanned, bool belongs_to_collector) {
    const Address top = find_stack_pointer(thread.registers).value_or(0);
    // A fiber's stack may lie in malloc memory, which is still in use below the stack pointer.
    AddressRange stack = own_stack(target_, thread);
    if (!stack.contains(top)) {
      stack = {};
    } else {
      holes_.push_back(belongs_to_collector
                           ? stack
                           : AddressRange{stack.begin, std::max(stack.begin, top - kRedZoneBytes)});
    }
    if (is_scanned || belongs_to_collector) return;

    const UnscannedPointer like{.place = UnscannedPlace::kUnregisteredThread,
                                .thread = thread.os_id};
    if (!stack.empty()) {
      const AddressRange live{std::max(stack.begin, top - kRedZoneBytes), stack.end};
      add(scanner_.scan(live, Wanted::kAll), like);
      holes_.push_back(live);
    }
    search_registers(thread.registers, like);
  }

  void search_registers(const std::vector<Register>& registers, UnscannedPointer like) {
    for (const Register& one : registers) {
      for (const std::uint64_t word : one.words) {
        like.value = word & kAddressBits;
        like.tag = word & ~kAddressBits;
        like.register_name = one.name;
        const bool is_seen = like.place == UnscannedPlace::kScannedThread && like.tag == 0;
        if (is_wanted(like) && !is_seen) found_.push_back(like);
      }
    }
  }

  void search_regions() {
    std::vector<AddressRange> ranges;
    const std::vector<Region>& regions = target_.regions();
    for (const Region& region : regions) {
      if (!region.readable || !region.writable || region.name.starts_with("/dev/")) continue;
      ranges.push_back(region.range);
    }
    for (const AddressRange stack : stacks_of_ended_threads(target_)) holes_.push_back(stack);
    std::erase_if(holes_, [](const AddressRange& hole) { return hole.empty(); });
    ranges = subtract_ranges(std::move(ranges), holes_);
    std::erase_if(ranges, [](const AddressRange& one) { return one.size() > kLargestRegionBytes; });

    double total = 0;
    for (const AddressRange& range : ranges) total += static_cast<double>(range.size());
    double done = 0;
    for (const AddressRange& range : ranges) {
      for (Address at = range.begin; at < range.end; at += kSliceBytes) {
        view_.progress().step("searching unscanned memory",
                              (done + double(at - range.begin)) / total);
        const AddressRange slice{at, std::min(range.end, at + kSliceBytes)};
        add(at == range.begin ? scanner_.scan(slice, Wanted::kAll)
                              : scanner_.scan_on(slice, Wanted::kAll),
            {});
      }
      done += static_cast<double>(range.size());
    }
  }

  // Returns why some that are left may be in freed chunks after all.
  std::string drop_those_in_freed_chunks() {
    const Symbols& symbols = view_.session().symbols();
    const auto may_be_in_chunk = [&](const UnscannedPointer& pointer) {
      return pointer.place == UnscannedPlace::kMalloc && !symbols.module_at(pointer.slot);
    };
    if (std::none_of(found_.begin(), found_.end(), may_be_in_chunk)) return {};
    const MallocHeap malloc_heap =
        read_malloc_heap(target_, symbols, heap_.collector_memory(), view_.progress());
    std::size_t kept = 0;
    for (UnscannedPointer pointer : found_) {
      if (may_be_in_chunk(pointer) && malloc_heap.chunks.find(pointer.slot) == kNoChunk) {
        const auto read =
            std::partition_point(malloc_heap.memory.begin(), malloc_heap.memory.end(),
                                 [&](AddressRange one) { return one.end <= pointer.slot; });
        if (read != malloc_heap.memory.end() && read->contains(pointer.slot)) continue;
        pointer.may_be_freed = !malloc_heap.shortfall.empty();
      }
      found_[kept++] = pointer;
    }
    found_.resize(kept);
    return malloc_heap.shortfall;
  }

  View& view_;
  const Heap& heap_;
  const Target& target_;
  BlockSet wanted_;
  const std::span<const AddressRange> cells_;
  const Wanted where_scanned_;
  const std::optional<std::uint32_t> zone_;
  const AddressRange extent_;  // Of the wanted blocks.
  PointerScanner scanner_;
  std::vector<Address> known_slots_;
  std::vector<AddressRange> holes_;  // In the program's memory: what not to search.
  FlatArray<UnscannedPointer> found_;
};

}  // namespace

UnscannedPointers find_unscanned_pointers(View& view, std::span<const BlockId> garbage) {
  return Search(view, garbage, {}, view.heap().block(garbage.front()).zone).run();
}

UnscannedPointers find_pointers_into(View& view, std::span<const AddressRange> cells,
                                     std::optional<std::uint32_t> zone) {
  return cells.empty() ? UnscannedPointers() : Search(view, {}, cells, zone).run();
}

}  // namespace inspector
