// The paths to many blocks, merged by variable, field and type into one tree with counts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/analysis/path_tree.h"
#include "debugger/analysis/type_rows.h"
#include "debugger/analysis/view.h"

namespace inspector {

inline constexpr std::uint32_t kMaxBranchDepth = 40;

// A step that many paths have in common.
struct Branch {
  std::optional<RootLabel> root;  // At the top; the others have a field and a type.
  std::string field;
  TypeRow type;
  std::string doubt;
  std::string repeats_through;  // A field by which such blocks hold more of their kind.
  std::uint64_t count = 0;      // Of the wanted blocks here and below.
  std::uint64_t here = 0;
  Address example = 0;
  std::vector<GroupTree::NodeId> children;  // The most blocks first.
  bool shown = false;
};

// A later tree is quicker to make where its paths have blocks in common with an earlier one's.
class PathMerger {
 public:
  explicit PathMerger(View& view);
  PathMerger(const PathMerger&) = delete;
  PathMerger& operator=(const PathMerger&) = delete;

  // Reads the paths of several later calls of merge() at once, which is quicker.
  void prepare(std::span<const std::vector<BlockId>> lists) { placer_.prepare(lists); }
  // The first branch is the top of the tree. The wanted blocks must be reachable.
  std::vector<Branch> merge(std::span<const BlockId> wanted);

 private:
  View& view_;
  TypeRows rows_;
  PathPlacer placer_;
};

// Marks as shown the branches with the most blocks, and returns how many are left out.
std::uint64_t choose_branches(std::vector<Branch>& branches, std::uint64_t limit);

}  // namespace inspector
