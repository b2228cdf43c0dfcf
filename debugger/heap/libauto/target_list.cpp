#include "debugger/heap/libauto/target_list.h"

#include <algorithm>

namespace inspector::auto_heap {

void TargetList::look_up(std::size_t count) {
  constexpr std::size_t kAhead = 32;
  for (std::size_t i = 0; i < std::min(kAhead, count); ++i)
    blocks_.prefetch_find(waiting_[i].value);
  targets_.reserve(targets_.size() + count);
  BlockId* next = targets_.end();
  const Rule rule = rule_;
  for (std::size_t i = 0; i < count; ++i) {
    if (i + kAhead < count) blocks_.prefetch_find(waiting_[i + kAhead].value);
    const BlockId to = blocks_.find(waiting_[i].value, rule.zones);
    if (to == kNoBlock || (rule.skips_condemned && blocks_.is_condemned(to))) continue;
    *next++ = to;
    ++counts_[waiting_[i].holder];
  }
  targets_.resize(next - targets_.data());
}

}  // namespace inspector::auto_heap
