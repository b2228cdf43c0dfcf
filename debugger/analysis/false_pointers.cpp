#include "debugger/analysis/false_pointers.h"

#include <algorithm>
#include <map>

#include "debugger/analysis/labels.h"
#include "debugger/analysis/view.h"
#include "debugger/support/address_ranges.h"
#include "debugger/support/format.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

std::string name_of(View& view, BlockGroups& groups, const PageUse::FalsePointer& word) {
  if (word.holder != kNoBlock) {
    const std::uint64_t offset = word.slot - view.heap().extent(word.holder).begin;
    const SlotLabel slot{.offset = offset, .name = view.names().slot(word.holder, offset)};
    return groups.name(groups.of_block(word.holder)) + slot.merged_title();
  }
  const std::optional<RootName> name = view.names().outside_slot(word.slot);
  if (name && name->thread_number) {
    return name->function.empty() ? "(stacks)" : "(stack of " + name->function + ")";
  }
  const std::string variable = name ? RootLabel{.name = *name}.variable() : "";
  // A word in no variable goes by its module and an offset.
  if (variable.find("+0x") != std::string::npos) return variable.substr(0, variable.find("+0x"));
  return variable.empty() ? "(a range of roots)" : without_indexes(variable);
}

std::uint64_t longest(const std::vector<AddressRange>& runs) {
  std::uint64_t bytes = 0;
  for (const AddressRange run : runs) bytes = std::max(bytes, run.size());
  return bytes;
}

}  // namespace

FalsePointers explain_false_pointers(View& view, const PageUse& use) {
  constexpr std::size_t kMostSources = 5;
  FalsePointers found;
  BlockGroups groups(view.session());
  std::map<std::string, FalsePointers::Source> by_name;
  std::vector<AddressRange> avoided;
  for (const PageUse::FalsePointer& word : use.false_pointers) {
    if (word.holder != kNoBlock && !view.reachability().reachable(word.holder)) continue;
    if (found.count++ % 1024 == 0) {
      view.progress().step("naming words", double(found.count) / double(use.false_pointers.size()));
    }
    const std::string name = name_of(view, groups, word);
    ++by_name.try_emplace(name, FalsePointers::Source{name, 0, word.slot}).first->second.count;
    const Address page = word.value / kTargetPageBytes * kTargetPageBytes;
    avoided.push_back({page, page + kTargetPageBytes});
  }
  if (found.count == 0) return found;
  for (auto& [name, source] : by_name) found.sources.push_back(std::move(source));
  std::ranges::stable_sort(found.sources, std::greater(), &FalsePointers::Source::count);
  found.sources.resize(std::min(found.sources.size(), kMostSources));

  std::vector<AddressRange> used;
  for (const PageUse::Span& span : use.spans) used.push_back(span.range);
  const std::vector<AddressRange> free = subtract_ranges(use.pages, std::move(used));
  for (const AddressRange run : free) found.free_bytes += run.size();
  found.longest_run = longest(free);
  found.longest_clean_run = longest(subtract_ranges(free, std::move(avoided)));
  return found;
}

}  // namespace inspector
