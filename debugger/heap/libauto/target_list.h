// Turns the words of blocks into the ids of the blocks that they keep alive, for Heap::scan().
//
// In a large heap each look-up of a word misses the cache. So the words that point into the arena
// wait in a batch, whose look-ups are fetched ahead.
#pragma once

#include <array>
#include <span>

#include "debugger/heap/libauto/block_table.h"

namespace inspector::auto_heap {

class TargetList {
 public:
  // The last three are as in Heap::scan(). They are complete only after flush().
  TargetList(const BlockTable& blocks, BlockId first, std::span<std::uint32_t> counts,
             FlatArray<BlockId>& targets)
      : blocks_(blocks), first_(first), counts_(counts), targets_(targets) {}

  // What is added next belongs to this block.
  void begin_block(const Cell& cell) {
    const Rule rule{1U << cell.span->zone, blocks_.has_condemned() && !cell.is_condemned()};
    if (rule != rule_) {
      flush();
      rule_ = rule;
    }
    holder_ = cell.id - first_;
    counts_[holder_] = 0;
  }

  void add_words(std::span<const std::uint64_t> words) {
    std::size_t count = waiting_count_;
    for (const Address word : words) {
      // A branch on whether a word is a pointer would often be mispredicted. So we always store the
      // word, and advance the count only if it may be one.
      waiting_[count] = {word, holder_};
      count += blocks_.may_find(word) ? 1 : 0;
      if (count == waiting_.size()) look_up(std::exchange(count, 0));
    }
    waiting_count_ = count;
  }

  void add_target(BlockId to) {
    flush();
    targets_.push_back(to);
    ++counts_[holder_];
  }

  void flush() { look_up(std::exchange(waiting_count_, 0)); }

 private:
  // Which blocks a holder's words can keep alive.
  struct Rule {
    std::uint32_t zones = 0;
    bool skips_condemned = false;

    bool operator==(const Rule&) const = default;
  };
  struct Word {
    Address value;
    std::uint32_t holder;  // Index into counts_.
  };

  void look_up(std::size_t count);

  const BlockTable& blocks_;
  const BlockId first_;
  const std::span<std::uint32_t> counts_;
  FlatArray<BlockId>& targets_;
  // The rule that applies to every word in the batch.
  Rule rule_;
  std::uint32_t holder_ = 0;
  std::size_t waiting_count_ = 0;
  std::array<Word, 512> waiting_{};
};

}  // namespace inspector::auto_heap
