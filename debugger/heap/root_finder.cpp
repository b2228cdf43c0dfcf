#include "debugger/heap/root_finder.h"

#include <fmt/core.h>

#include <algorithm>

namespace inspector {
void RootFinder::add_value(Address slot, Address value, const Root& like, const Resolve& resolve) {
  const BlockId block = value == 0 ? kNoBlock : resolve(value);
  if (block == kNoBlock) return;
  Root& root = roots_.emplace_back(like);
  root.block = block;
  root.slot = slot;
  root.value = value;
}

void RootFinder::add_range(AddressRange range, const Root& like, const Resolve& resolve) {
  const auto add = [&](Address slot, Address value) { add_value(slot, value, like, resolve); };
  if (memory_.for_each_word(range, add)) return;
  for (Gap& gap : gaps_) {
    if (gap.kind != like.kind) continue;
    ++gap.count;
    return;
  }
  gaps_.push_back({like.kind, range, like.thread, 1});
}

void RootFinder::add_registers(std::uint64_t os_id, std::span<const Register> registers,
                               const Resolve& resolve) {
  for (const Register& held : registers) {
    const Root like{.kind = RootKind::kRegister, .thread = os_id, .detail = held.name};
    for (auto word = held.words.begin(); word != held.words.end(); ++word) {
      // A pointer broadcast to every lane is still one root.
      if (std::find(held.words.begin(), word, *word) == word) add_value(0, *word, like, resolve);
    }
  }
}

std::vector<std::string> RootFinder::blind_spots() const {
  std::vector<std::string> reasons;
  for (const Gap& gap : gaps_) {
    std::string what = "the global data";
    if (gap.kind == RootKind::kStack) what = fmt::format("the stack of thread id {}", gap.thread);
    if (gap.kind == RootKind::kThreadStorage) {
      what = fmt::format("the thread storage of thread id {}", gap.thread);
    }
    reasons.push_back(
        fmt::format("part of {} at {} is missing{}", what, hex(gap.first.begin),
                    gap.count > 1 ? fmt::format(", and {} more like it", gap.count - 1) : ""));
  }
  return reasons;
}

}  // namespace inspector
