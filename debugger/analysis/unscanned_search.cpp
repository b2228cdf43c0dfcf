#include "debugger/analysis/unscanned_search.h"

#include <algorithm>

#include "debugger/analysis/view.h"
#include "debugger/heap/free_malloc_chunks.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/heap/root_finder.h"
#include "debugger/heap/thread_stacks.h"
#include "debugger/support/address_ranges.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

constexpr std::uint64_t kSliceBytes = 8 << 20;
// A larger mapping is a sanitizer's shadow or a runtime's reservation, and would take hours to
// read.
constexpr std::uint64_t kLargestRegionBytes = std::uint64_t{64} << 30;

class Search {
 public:
  Search(View& view, std::span<const BlockId> garbage)
      : view_(view),
        heap_(view.heap()),
        target_(view.session().unwatched_target()),
        memory_(target_),
        wanted_(heap_.block_count()),
        zone_(heap_.block(garbage.front()).zone) {
    for (const BlockId block : garbage) wanted_.insert(block);
    const auto [lowest, highest] = std::minmax_element(garbage.begin(), garbage.end());
    const Block last = heap_.block(*highest);
    extent_ = {heap_.block(*lowest).address, last.address + last.size};
    for (const WeakSlot& weak : heap_.weak_slots()) known_slots_.push_back(weak.slot);
    for (const Root& root : heap_.roots()) {
      if (wanted_.contains(root.block)) known_slots_.push_back(root.slot);  // An ignored root.
    }
    std::sort(known_slots_.begin(), known_slots_.end());
  }

  FlatArray<UnscannedPointer> run() {
    search_blocks();
    holes_ = heap_.collector_memory();
    search_threads();
    search_regions();
    return std::move(found_);
  }

 private:
  BlockId wanted_block(Address value) const {
    const BlockId block = extent_.contains(value) ? heap_.find(value) : kNoBlock;
    return block != kNoBlock && wanted_.contains(block) ? block : kNoBlock;
  }

  void search(AddressRange range, UnscannedPointer like) {
    memory_.for_each_word(range, [&](Address slot, Address value) {
      like.to = wanted_block(value);
      if (like.to == kNoBlock ||
          std::binary_search(known_slots_.begin(), known_slots_.end(), slot)) {
        return;
      }
      like.slot = slot;
      like.value = value;
      found_.push_back(like);
    });
  }

  void search_blocks() {
    for (BlockId id = 0, count = heap_.block_count(); id < count; ++id) {
      if (id % 4096 == 0) view_.progress().step("searching unscanned blocks", double(id) / count);
      const Block block = heap_.block(id);
      UnscannedPlace place = UnscannedPlace::kOtherZone;
      if (block.scanning == Scanning::kAllWeak || wanted_.contains(id)) continue;
      if (block.zone == zone_) {
        if (block.scanning != Scanning::kNone && block.scanning != Scanning::kLayout) continue;
        place = block.scanning == Scanning::kNone ? UnscannedPlace::kUnscannedBlock
                                                  : UnscannedPlace::kSkippedWord;
      }
      const std::size_t before = found_.size();
      search({block.address, block.address + block.size}, {.place = place, .holder = id});
      if (found_.size() != before) keep_unscanned_of_live_holder(id, block.address, before);
    }
  }

  void keep_unscanned_of_live_holder(BlockId holder, Address start, std::size_t first) {
    if (!view_.reachability().reachable(holder)) return found_.resize(first);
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
      search(live, like);
      holes_.push_back(live);
    }
    for (const Register& one : thread.registers) {
      for (const Address value : one.words) {
        const BlockId block = wanted_block(value);
        if (block == kNoBlock) continue;
        found_.push_back({like.place, 0, value, block, kNoBlock, thread.os_id, one.name});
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
        search({at, std::min(range.end, at + kSliceBytes)}, {});
      }
      done += static_cast<double>(range.size());
    }
    for (const Region& region : regions) drop_freed(region.range);
  }

  void drop_freed(AddressRange range) {
    const auto is_inside = [&](const UnscannedPointer& pointer) {
      return pointer.place == UnscannedPlace::kMalloc && range.contains(pointer.slot);
    };
    if (std::none_of(found_.begin(), found_.end(), is_inside)) return;
    const std::vector<AddressRange> freed = free_malloc_chunks(target_, range, view_.progress());
    const UnscannedPointer* end =
        std::remove_if(found_.begin(), found_.end(), [&](const UnscannedPointer& pointer) {
          const auto chunk =
              std::partition_point(freed.begin(), freed.end(),
                                   [&](AddressRange one) { return one.end <= pointer.slot; });
          return chunk != freed.end() && chunk->contains(pointer.slot);
        });
    found_.resize(static_cast<std::size_t>(end - found_.begin()));
  }

  View& view_;
  const Heap& heap_;
  const Target& target_;
  MemoryCache memory_;
  BlockSet wanted_;
  const std::uint32_t zone_;
  AddressRange extent_;  // Of the wanted blocks.
  std::vector<Address> known_slots_;
  std::vector<AddressRange> holes_;  // In the program's memory: what not to search.
  FlatArray<UnscannedPointer> found_;
};

}  // namespace

FlatArray<UnscannedPointer> find_unscanned_pointers(View& view, std::span<const BlockId> garbage) {
  return Search(view, garbage).run();
}

}  // namespace inspector
