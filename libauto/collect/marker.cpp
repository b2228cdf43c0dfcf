#include "libauto/collect/marker.h"

#include <algorithm>

#include "libauto/collect/scan_batch.h"
#include "libauto/collect/zone.h"
#include "libauto/os/assertions.h"

namespace libauto {
namespace {

// A longer range is scanned a piece at a time, so that the rest of it can be shared.
constexpr std::size_t kPieceBytes = ScanBatch::kBytes;
// In a heap larger than this, even the table of states misses the cache. We then prefetch states,
// and take two batches at a time to give the prefetches time to arrive.
constexpr std::size_t kCachedHeapBytes = 128 * kMiB;

constexpr unsigned type_bit(std::uint8_t state) {
  return 1U << ((state & format::kTypeMask) >> format::kTypeShift);
}

// A bit for each memory type whose blocks may have to be scanned in part.
unsigned types_with_layouts(const ClassTable& classes) {
  return (classes.has_layouts() ? type_bit(format::kObject) : 0) |
         (classes.rules.empty() ? 0 : type_bit(format::kPointersOnly));
}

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
        types_with_layouts_(types_with_layouts(marker.zone_.classes)) {
    LIBAUTO_ASSERT(marker.zone_.current_phase() ==
                   (kConcurrent ? format::Phase::kMarking : format::Phase::kPaused));
  }

  ~Tracer() {
    marker_.top_ = top_;
    if (marked_bytes_ != 0) add(marker_.zone_.mark_pool.marked_bytes, marked_bytes_);
    if (unscanned_bytes_ != 0) add(marker_.zone_.mark_pool.unscanned_bytes, unscanned_bytes_);
  }

  // There must be room on the stack.
  [[gnu::always_inline]] void visit(Address word) {
    if (!recent_.covers(word)) {
      const format::PageRecord* page = finder_.page_at(word);
      if (page == nullptr) return;
      recent_ = finder_.span_of(*page);
    }
    const Cell cell = recent_.at(word);
    std::uint8_t state = 0;
    for (;;) {
      state = peek(*cell.state);
      if ((unmarked_lives_ >> life_of(state) & 1) == 0) return;
      if constexpr (!kConcurrent) {
        // Two markers may both get here. Each stores the same byte, and the block is scanned twice.
        poke(*cell.state, with_life(state, marked_life_));
        break;
      }
      // This races with other markers, enliven() and Space::change_state(). The winner scans the
      // block.
      if (compare_and_swap(*cell.state, state, with_life(state, marked_life_))) break;
    }
    marked_bytes_ += cell.bytes;
    bool has_layout = false;
    if ((state & format::kTypeMask) != 0) {
      if ((state & format::kUnscanned) != 0) {
        unscanned_bytes_ += cell.bytes;
        return;
      }
      has_layout = (types_with_layouts_ & type_bit(state)) != 0;
    }
    __builtin_prefetch(pointer_to(cell.address));
    *top_++ = Work::for_block(cell, has_layout);
  }

  [[gnu::always_inline]] void make_room() {
    if (top_ > std::end(marker_.stack_) - (2 * ScanBatch::kWords + 1)) [[unlikely]] {
      top_ = marker_.share_older_half(top_);
    }
  }

  void scan_now(Range range) {
    const Address end = round_down(range.end, kWordBytes);
    for (Address slot = round_up(range.begin, kWordBytes); slot < end;) {
      const Address piece_end = std::min(end, round_down(slot, kPieceBytes) + kPieceBytes);
      if (piece_end - slot == kPieceBytes && !has_candidate(slot)) {
        slot = piece_end;
        continue;
      }
      make_room();
      for (; slot != piece_end; slot += kWordBytes) visit(read_word(slot));
    }
  }

  [[gnu::always_inline]] bool drain(std::size_t most_blocks) {
    while (top_ != marker_.stack_ && most_blocks > 0) {
      make_room();
      if (ScanBatch::accepts(top_[-1])) [[likely]] {
        most_blocks -= scan_batch(top_ - std::min<std::size_t>(top_ - marker_.stack_, most_blocks));
      } else {
        take_apart(*--top_);
        --most_blocks;
      }
      if (marker_.zone_.mark_pool.is_hungry() && top_ - marker_.stack_ > 1) [[unlikely]] {
        top_ = marker_.share_older_half(top_);
      }
    }
    return top_ == marker_.stack_;
  }

 private:
  // Most pieces of a large stack or root range hold no pointer, and this is the quick way to tell.
  [[gnu::always_inline]] bool has_candidate(Address piece) const {
    const RangeFilter near_arena(finder_.used_range());
    unsigned candidates = 0;
#pragma GCC unroll 4
    for (std::size_t offset = 0; offset < kPieceBytes; offset += sizeof(WordPair)) {
      candidates |= near_arena.test(read_word_pair(piece + offset));
    }
    return candidates != 0;
  }

  // Returns how many blocks it took, of those above `bottom`.
  [[gnu::always_inline]] std::size_t scan_batch(const Work* bottom) {
    const auto visit_word = [&](Address word) __attribute__((always_inline)) { visit(word); };
    const Work* const before = top_;
    const ScanBatch batch(finder_.used_range(), bottom, top_);
    if (!is_heap_large_) {
      const std::size_t taken = before - top_;
      batch.for_each_candidate(visit_word);
      return taken;
    }
    const ScanBatch lower(finder_.used_range(), bottom, top_);
    const std::size_t taken = before - top_;
    for (const ScanBatch* each : {&lower, &batch}) {
      each->for_each_candidate([&](Address word) { __builtin_prefetch(finder_.at(word).state); });
    }
    for (const ScanBatch* each : {&lower, &batch}) each->for_each_candidate(visit_word);
    return taken;
  }

  // For work that has a layout, or is long.
  [[gnu::always_inline]] void take_apart(Work work) {
    if (work.has_layout()) {
      marker_.top_ = top_;
      marker_.scan(finder_.at(work.begin));
      top_ = marker_.top_;
      return;
    }
    const std::size_t first_bytes =
        work.bytes > 128 * kPieceBytes ? round_down(work.bytes / 2, kPieceBytes) : kPieceBytes;
    *top_++ = {work.begin + first_bytes, work.bytes - first_bytes};
    *top_++ = {work.begin, first_bytes};
  }

  Marker& marker_;
  const CellFinder finder_;
  SpanCells recent_;  // No span closes while markers are at work.
  Work* top_;
  const unsigned marked_life_;
  const unsigned unmarked_lives_;
  const bool is_heap_large_;
  const unsigned types_with_layouts_;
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
  if (zone_.classes.rules.has_procedure(block)) {
    // The pause that ends concurrent marking calls the procedures of all blocks that are marked.
    if (!is_concurrent_) zone_.pushes.call_or_defer_procedure(block);
    return;
  }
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

void Marker::share_all_work() {
  zone_.mark_pool.put({stack_, top_});
  forget_work();
}

[[gnu::noinline]] Work* Marker::share_older_half(Work* top) {
  const std::size_t count = (top - stack_) / 2;
  zone_.mark_pool.put({stack_, count});
  return std::copy(stack_ + count, top, stack_);
}

}  // namespace libauto
