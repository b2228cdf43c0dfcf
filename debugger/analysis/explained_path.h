// A path in the program's own words, for commands, audits and matchers alike. It holds only
// strings and numbers, so it outlives the heap, and it stays small however long the path is.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "debugger/analysis/labels.h"

namespace inspector {

class ListChecker;
struct Owner;
struct Path;
class View;

inline constexpr std::size_t kDefaultMaxHops = 200;
inline constexpr std::size_t kDefaultMaxLines = 14;

struct Hop {
  BlockLabel block;
  std::optional<SlotLabel> slot;  // The slot that leads on; not set in the last hop.
  std::uint64_t omitted_after = 0;
};

// One line of a path in text. It may stand for a run of like hops, or also for the inner blocks of
// a container that its block owns.
struct PathLine {
  Hop hop;
  std::uint64_t repeats = 1;
  std::uint32_t period = 1;        // The run is of this many lines, ending with this one.
  std::uint64_t inner_blocks = 0;  // Of a container, passed through after this hop.
  std::string note;                // A remark of the caller's.
};

struct ExplainedPath {
  std::optional<RootLabel> root;
  std::uint64_t length = 0;
  std::vector<Hop> hops;        // At most max_hops; never empty.
  std::vector<PathLine> lines;  // At most max_lines.
  std::optional<Hop> first_doubtful_hop;
  // What text writes after the root's name in place of the first hops: "[3]" for a vector's buffer.
  std::string root_subscript;
  std::shared_ptr<const Owner> owner;  // Set if the root's slot is in a block or in malloc memory.

  bool is_doubtful() const { return first_doubtful_hop || (root && !root->doubt().empty()); }
  const BlockLabel& target() const { return hops.back().block; }
};

// What owns a root slot.
struct Owner {
  OwnerKind kind = OwnerKind::kVariable;
  // Its last hop has the root slot, and it may have no lines. It has a root if the owner is a
  // variable, or garbage that a stale word still points to.
  ExplainedPath way;
  bool is_on_cycle = false;    // Also if a variable leads to it: it would outlive that variable.
  bool has_finalizer = false;  // Of garbage: whether the dead block has one, to remove the root.
};

struct PathLimits {
  std::size_t max_hops = kDefaultMaxHops;
  std::size_t max_lines = kDefaultMaxLines;
  bool fold = true;
};

ExplainedPath explain_path(View& view, const Path& path, const PathLimits& limits = {});
// Paths to one block may share millions of hops, so give all of them the same `lists`. They must be
// paths of this very view.
ExplainedPath explain_path(View& view, const Path& path, const PathLimits& limits,
                           ListChecker& lists);
// Null if the root is a variable itself, or if it is not known what memory it lies in.
std::shared_ptr<const Owner> explain_owner(View& view, const Root& root);

}  // namespace inspector
