#include "debugger/export/folded_stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "debugger/analysis/block_groups.h"
#include "debugger/render/labels.h"
#include "debugger/support/format.h"

namespace inspector {
namespace {

using Stacks = std::map<std::string, std::uint64_t>;

// The format has no way to quote its separator.
std::string frame(std::string_view name) {
  std::string text = printable(name);
  std::replace(text.begin(), text.end(), ';', ',');
  return text;
}

void write_stacks(OutputFile& file, const Stacks& stacks) {
  for (const auto& [stack, bytes] : stacks) file.write(fmt::format("{} {}\n", stack, bytes));
}

}  // namespace

void write_folded_retention(OutputFile& file, std::span<const RetentionNode> tree) {
  Stacks stacks;
  for (const RetentionNode& node : tree) {
    if (node.own_bytes == 0) continue;
    std::string stack = frame(node.label);
    for (std::uint32_t above = node.parent; above != 0; above = tree[above].parent) {
      stack.insert(0, frame(tree[above].label) + ';');
    }
    stacks[stack] += node.own_bytes;
  }
  write_stacks(file, stacks);
}

void write_folded_sites(OutputFile& file, View& view) {
  Names& names = view.names();
  BlockGroups groups(view.session());
  std::map<std::pair<SiteId, GroupId>, std::uint64_t> totals;
  for_each_size(view.heap(), view.progress(), [&](BlockId block, std::uint64_t size) {
    if (view.reachability().reachable(block))
      totals[{names.site_of(block), groups.of_block(block)}] += size;
  });
  if (!totals.empty() && totals.rbegin()->first.first == kNoSite) {
    throw Error("no block has an allocation site: run the program with AUTO_ALLOC_LOG=1");
  }

  Stacks stacks;
  for (const auto& [key, bytes] : totals) {
    std::string stack = frame(groups.name(key.second));
    if (key.first == kNoSite) {
      stack.insert(0, "(no site);");
    } else {
      for (const SourceLocation& call : names.site(key.first)) {
        stack.insert(0, frame(describe_location(call)) + ';');
      }
    }
    stacks[stack] += bytes;
  }
  write_stacks(file, stacks);
}

}  // namespace inspector
