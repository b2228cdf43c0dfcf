#include "libauto/collect/marker.h"

#include <algorithm>

#include "libauto/collect/zone.h"

namespace libauto {
namespace {

// A longer range is scanned a piece at a time, so that the rest of it can be shared.
constexpr std::size_t kPieceBytes = 1024;
constexpr std::size_t kPieceWords = kPieceBytes / kWordBytes;
// Blocks are scanned in batches, so that their cache misses overlap.
constexpr std::size_t kBatchBlocks = 32;
constexpr std::size_t kBatchWords = 2 * kPieceWords;
// In a larger heap even the states miss the cache, and are worth a prefetch.
constexpr std::size_t kCachedHeapBytes = 128 * kMiB;

}  // namespace

// The marker's hot state, copied where the compiler can keep it in registers.
template <bool kConcurrent>
class Marker::Tracer {
 public:
  explicit Tracer(Marker& marker)
      : marker_(marker),
        finder_(marker.zone_.number),
        top_(marker.top_),
        marked_life_(marker.zone_.marked_life),
        unmarked_lives_(1U << format::kYoung | 1U << (marked_life_ ^ 1)),
        is_heap_large_(peek(marker.zone_.span_bytes) > kCachedHeapBytes),
        type_with_layout_(marker.zone_.classes.has_layouts() ? format::kObject : ~0U) {}

  ~Tracer() {
    marker_.top_ = top_;
    if (marked_bytes_ != 0) add(marker_.zone_.mark_pool.marked_bytes, marked_bytes_);
    if (unscanned_bytes_ != 0) add(marker_.zone_.mark_pool.unscanned_bytes, unscanned_bytes_);
  }

  // There must be room on the stack.
  [[gnu::always_inline]] void visit(Address word) {
    const Cell cell = finder_.at(word);
    if (!cell) return;
    std::uint8_t state = 0;
    for (;;) {
      state = peek(*cell.state);
      if ((unmarked_lives_ >> life_of(state) & 1) == 0) return;
      if constexpr (!kConcurrent) {
        // Two markers may both get here. Each stores the same byte, and the block is scanned twice.
        poke(*cell.state, with_life(state, marked_life_));
        break;
      }
      if (compare_and_swap(*cell.state, state, with_life(state, marked_life_))) break;
    }
    marked_bytes_ += cell.bytes;
    if ((state & format::kUnscanned) != 0) {
      unscanned_bytes_ += cell.bytes;
      return;
    }
    __builtin_prefetch(pointer_to(cell.address));
    *top_++ = {cell.address, cell.bytes | ((state & format::kTypeMask) == type_with_layout_)};
  }

  [[gnu::always_inline]] void make_room() {
    if (top_ > std::end(marker_.stack_) - (kBatchWords + 1)) [[unlikely]] {
      top_ = marker_.share_older_half(top_);
    }
  }

  void scan_now(Range range) {
    const Address end = round_down(range.end, kWordBytes);
    for (Address slot = round_up(range.begin, kWordBytes); slot < end;) {
      make_room();
      for (const Address piece_end = std::min(end, slot + kPieceBytes); slot != piece_end;
           slot += kWordBytes) {
        visit(read_word(slot));
      }
    }
  }

  // First gathers the words that point into the arena, with no branch that depends on them; then
  // visits those.
  [[gnu::always_inline]] bool drain(std::size_t most_blocks) {
    Address words[kBatchWords];
    while (top_ != marker_.stack_ && most_blocks > 0) {
      const std::size_t waiting = top_ - marker_.stack_;
      Work* const batch = top_ - std::min({waiting, kBatchBlocks, most_blocks});
      Address* end = words;
      Work* next = top_;
      while (next != batch && end <= words + (kBatchWords - kPieceWords)) {
        const Work work = next[-1];
        if ((work.bytes & Work::kHasLayout) != 0 || work.bytes > kPieceBytes) [[unlikely]]
          break;
        --next;
        end = gather(work, end);
      }
      most_blocks -= std::max<std::size_t>(top_ - next, 1);
      const bool is_unusual = next == top_;
      top_ = next;
      make_room();
      if (is_unusual) [[unlikely]]
        end = take_unusual(words);
      if (is_heap_large_) {
        for (const Address* word = end; word != words;)
          __builtin_prefetch(finder_.at(*--word).state);
      }
      // Backwards, so that the first pointer is followed first, as the program most often did.
      while (end != words) visit(*--end);
      if (marker_.zone_.mark_pool.is_hungry() && top_ - marker_.stack_ > 1) [[unlikely]] {
        top_ = marker_.share_older_half(top_);
      }
    }
    return top_ == marker_.stack_;
  }

 private:
  [[gnu::always_inline]] Address* gather(Work work, Address* end) const {
    const Address last = work.begin + work.bytes;
    Address granule = work.begin;
    do {
      for (const Address word : {read_word(granule), read_word(granule + kWordBytes)}) {
        *end = word;
        end += finder_.is_in_arena(word);
      }
    } while ((granule += format::kGranuleBytes) != last);
    return end;
  }

  // The top of the stack has a layout, or is long. Returns the end of the words that it gathered.
  [[gnu::always_inline]] Address* take_unusual(Address* words) {
    const Work work = *--top_;
    if ((work.bytes & Work::kHasLayout) != 0) {
      marker_.top_ = top_;
      marker_.scan(finder_.at(work.begin));
      top_ = marker_.top_;
      return words;
    }
    const std::size_t first_bytes =
        work.bytes > 64 * kPieceBytes ? round_down(work.bytes / 2, kPieceBytes) : kPieceBytes;
    *top_++ = {work.begin + first_bytes, work.bytes - first_bytes};
    if (first_bytes == kPieceBytes) return gather({work.begin, first_bytes}, words);
    *top_++ = {work.begin, first_bytes};
    return words;
  }

  Marker& marker_;
  const CellFinder finder_;
  Work* top_;
  const unsigned marked_life_;
  const unsigned unmarked_lives_;
  const bool is_heap_large_;
  const unsigned type_with_layout_;
  std::size_t marked_bytes_ = 0;
  std::size_t unscanned_bytes_ = 0;
};

template <typename Action>
void Marker::trace(const Action& action) {
  if (is_concurrent_) {
    Tracer<true> tracer(*this);
    action(tracer);
  } else {
    Tracer<false> tracer(*this);
    action(tracer);
  }
}

void Marker::adopt_phase() { is_concurrent_ = zone_.is_marking(); }

void Marker::mark(Address value) {
  trace([&](auto& tracer) {
    tracer.make_room();
    tracer.visit(value);
  });
}

[[gnu::flatten]] void Marker::scan(Range range) {
  trace([&](auto& tracer) { tracer.scan_now(range); });
}

[[gnu::noinline]] void Marker::scan(const Cell& block) {
  trace([&](auto& tracer) {
    zone_.classes.for_each_scanned_range(block, [&](Range range) { tracer.scan_now(range); });
  });
}

[[gnu::flatten]] bool Marker::drain_own_work(std::size_t most_blocks) {
  return is_concurrent_ ? Tracer<true>(*this).drain(most_blocks)
                        : Tracer<false>(*this).drain(most_blocks);
}

void Marker::scan_later(Range range) {
  if ((range.begin | range.end) % format::kGranuleBytes != 0) return scan(range);
  if (top_ == std::end(stack_)) top_ = share_older_half(top_);
  if (range.size() != 0) *top_++ = {range.begin, range.size()};
}

bool Marker::take_shared_work() {
  const std::size_t room = std::min<std::size_t>(256, std::end(stack_) - top_);
  const std::size_t count = zone_.mark_pool.take({top_, room});
  top_ += count;
  return count != 0;
}

[[gnu::noinline]] Work* Marker::share_older_half(Work* top) {
  const std::size_t count = (top - stack_) / 2;
  zone_.mark_pool.put({stack_, count});
  return std::copy(stack_ + count, top, stack_);
}

}  // namespace libauto
