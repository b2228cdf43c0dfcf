#include "debugger/heap/malloc/arenas.h"

#include <set>

#include "debugger/heap/malloc/fast_bins.h"
#include "debugger/heap/malloc/page_search.h"
#include "debugger/heap/malloc/segment_walk.h"
#include "debugger/support/address_ranges.h"

namespace inspector::glibc {
namespace {

// This many plausible chunks in a row are no accident: they are malloc's, and they are damaged.
constexpr std::uint64_t kMostStepsByAccident = 16;

Address align_chunk(Address address) { return address + -address % kHeaderBytes; }

// A segment's first chunk has none before it, and malloc has taken it from fresh memory.
bool may_start_main_segment(ChunkHeader header) {
  return header.prev_size == 0 && header.flags() == kPreviousInUse &&
         header.size() >= kSmallestChunkBytes && header.size() % kHeaderBytes == 0;
}

class ArenaReader {
 public:
  ArenaReader(const Target& target, const MallocState& state,
              const std::vector<AddressRange>& foreign, const Activity& activity, ChunkList& list,
              Progress& progress)
      : target_(target),
        state_(state),
        foreign_(foreign),
        activity_(activity),
        list_(list),
        progress_(progress),
        walk_(target, list, notes_, progress) {}

  ArenaFindings read_all() {
    // The main arena comes last, since the search for its segments can then pass over the others.
    Address arena = read<ArenaBody>(state_.main_arena + state_.layout.body_offset).next;
    for (; arena != state_.main_arena; arena = body_.next) read_arena(arena);
    read_arena(arena);
    return {std::move(notes_.possible_caches), std::move(loose_ends_)};
  }

 private:
  template <typename T>
  T read(Address address) const {
    if (const auto value = target_.read_value<T>(address)) return *value;
    throw Unreadable::missing(address);
  }

  [[noreturn]] void fail_at_chunk(Address chunk) const {
    read<ChunkHeader>(chunk);
    throw Unreadable::damaged("chunk", chunk + kHeaderBytes);
  }

  void read_arena(Address arena) {
    const auto head = read<ArenaHead>(arena);
    address_ = arena;
    body_ = read<ArenaBody>(arena + state_.layout.body_offset);
    const bool is_main = arena == state_.main_arena;
    is_busy_ = head.mutex != 0 || (is_main && activity_.may_be_inside_malloc);
    notes_.fast_links.clear();
    notes_.ring_balance = 0;
    if (is_main && body_.system_mem == 0) return;
    if (body_.top % kHeaderBytes != 0) throw Unreadable::damaged("arena", arena);
    if (!is_main) {
      add_heaps();
    } else if ((head.flags & kNotContiguous) == 0) {
      add_break_segments();
    } else {
      add_scattered_segments();
    }
    // While malloc is at work, a free chunk may be in no bin.
    if (!is_busy_) check_bins();
    if (!state_.layout.has_fast_bins) return;
    strike_off_fast_bins(arena, read<FastBins>(arena + kFastBinsOffset), notes_.fast_links, list_,
                         progress_);
    if (is_busy_) note_loose_ends();
  }

  SegmentWalk::Arena with_top_ending_at(Address end) const {
    const AddressRange top{body_.top, end};
    if (top.empty() || (!is_busy_ && read<ChunkHeader>(top.begin).size() != top.size())) {
      throw Unreadable::damaged("top chunk", top.begin);
    }
    return {top, address_ == state_.main_arena, state_.layout.has_fast_bins};
  }

  Address add_segment(const SegmentWalk::Arena& arena, AddressRange room, Address first_chunk) {
    const SegmentWalk::Outcome outcome = walk_.add_segment(arena, room, first_chunk);
    if (!outcome.end) fail_at_chunk(outcome.last_chunk);
    return *outcome.end;
  }

  // For a place that only looks like the start of a segment.
  std::optional<Address> try_segment(const SegmentWalk::Arena& arena, AddressRange room) {
    const SegmentWalk::Outcome outcome = walk_.add_segment(arena, room, room.begin);
    if (!outcome.end && outcome.steps > kMostStepsByAccident) fail_at_chunk(outcome.last_chunk);
    return outcome.end;
  }

  Address newest_heap() const {
    if (const std::uint64_t huge_page = state_.parameters.hp_pagesize; huge_page != 0) {
      const Address heap = body_.top & -(huge_page * kHugePagesInHeap);
      const auto info = target_.read_value<HeapInfo>(heap);
      if (info && info->ar_ptr == address_ && body_.top - heap < info->size) return heap;
    }
    return body_.top & -kHeapAlignment;
  }

  void add_heaps() {
    Address heap = newest_heap();
    const SegmentWalk::Arena arena = with_top_ending_at(heap + read<HeapInfo>(heap).size);
    while (true) {
      const auto info = read<HeapInfo>(heap);
      // A ring of arenas that does not lead back to the main one ends here too.
      if (info.ar_ptr != address_ || heap % kTargetPageBytes != 0 ||
          info.size > info.mprotect_size || !seen_heaps_.insert(heap).second) {
        throw Unreadable::damaged("heap", heap);
      }
      const bool is_first = heap + sizeof(HeapInfo) == address_;
      const Address first_chunk =
          is_first ? align_chunk(address_ + state_.layout.body_offset + sizeof(ArenaBody))
                   : heap + sizeof(HeapInfo);
      add_segment(arena, {heap, heap + info.size}, first_chunk);
      if (is_first) return;
      heap = info.prev;
    }
  }

  // The main arena grows by sbrk(). If the program calls that too, its memory lies between
  // segments.
  void add_break_segments() {
    const Address base = state_.parameters.sbrk_base;
    const SegmentWalk::Arena arena = with_top_ending_at(base + body_.system_mem);
    Address end = add_segment(arena, {align_chunk(base), arena.top.end}, align_chunk(base));
    while (end != arena.top.end) end = add_segment_after_gap(arena, end);
  }

  Address add_segment_after_gap(const SegmentWalk::Arena& arena, Address gap) {
    MemoryCache memory(target_);
    for (const AddressRange part : subtract_ranges({{gap, arena.top.end}}, foreign_)) {
      for (Address at = align_chunk(part.begin); part.contains(at); at += kHeaderBytes) {
        if (at % (1 << 20) == 0) progress_.step("looking for malloc's chunks", 0);
        const auto header = memory.value<ChunkHeader>(at);
        if (!header) throw Unreadable::missing(at);
        if (!may_start_main_segment(*header)) continue;
        if (const auto end = try_segment(arena, {at, arena.top.end})) return *end;
      }
    }
    throw Unreadable::damaged("heap", gap);
  }

  // Where sbrk() fails, the main arena goes on in mappings, of which it keeps only the total size.
  void add_scattered_segments() {
    const Address base = state_.parameters.sbrk_base;
    const SegmentWalk::Arena arena =
        with_top_ending_at(body_.top + read<ChunkHeader>(body_.top).size());
    std::uint64_t bytes =
        add_segment(arena, {align_chunk(base), base + body_.system_mem}, align_chunk(base)) - base;
    const auto probe = [&](Address page, Address limit) -> std::optional<Address> {
      const auto header = target_.read_value<ChunkHeader>(page);
      if (!header || !may_start_main_segment(*header)) return std::nullopt;
      const std::optional<Address> end = try_segment(arena, {page, limit});
      if (end) bytes += *end - page;
      return end;
    };
    std::vector<AddressRange> known = list_.segments();
    known.insert(known.end(), foreign_.begin(), foreign_.end());
    search_pages(
        target_, std::move(known), probe, [&] { return bytes >= body_.system_mem; }, progress_);
    if (bytes != body_.system_mem) {
      throw Unreadable("malloc's main arena is in pieces, and they could not all be found");
    }
  }

  void check_bins() const {
    std::uint64_t balance = notes_.ring_balance;
    for (std::size_t bin = 0; bin < body_.bins.size(); ++bin) {
      balance += body_.bins[bin].fd - bin_address(address_, state_.layout, bin);
    }
    if (balance != 0) throw Unreadable::damaged("list of free chunks for the arena", address_);
  }

  void note_loose_ends() {
    const bool has_fast_chunks = read<std::uint32_t>(address_ + sizeof(ArenaHead)) != 0;
    if (has_fast_chunks) return;  // Malloc clears this before it merges them.
    for (const ChunkList::Index end : find_list_ends(notes_.fast_links, activity_.registers)) {
      if (list_.is_in_use(end)) loose_ends_.push_back(end);
    }
  }

  const Target& target_;
  const MallocState& state_;
  const std::vector<AddressRange>& foreign_;
  const Activity& activity_;
  ChunkList& list_;
  Progress& progress_;
  WalkNotes notes_;
  SegmentWalk walk_;
  std::set<Address> seen_heaps_;
  std::vector<ChunkList::Index> loose_ends_;

  // The arena that is being read.
  Address address_ = 0;
  ArenaBody body_{};
  bool is_busy_ = false;  // A thread may be changing it.
};

}  // namespace

ArenaFindings add_arenas(const Target& target, const MallocState& state,
                         const std::vector<AddressRange>& foreign, const Activity& activity,
                         ChunkList& list, Progress& progress) {
  return ArenaReader(target, state, foreign, activity, list, progress).read_all();
}

}  // namespace inspector::glibc
