// A path in the program's own words, for commands, audits and matchers alike. It holds only
// strings and numbers, so it outlives the heap, and it stays small however long the path is.
#pragma once

#include <optional>
#include <vector>

#include "debugger/graph/list_checker.h"
#include "debugger/graph/paths.h"
#include "debugger/naming/names.h"
#include "debugger/render/labels.h"

namespace inspector {

inline constexpr std::size_t kDefaultMaxHops = 200;
inline constexpr std::size_t kDefaultMaxLines = 14;

struct Hop {
  BlockLabel block;
  std::optional<SlotLabel> slot;  // The slot that leads on; not set in the last hop.
  std::uint64_t omitted_after = 0;
};

// A hop as text shows it: the first of a run, or the owner of a container's inner blocks.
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
  std::string doubt;  // The first doubtful step, if any: "Edit.id is a long, not a pointer".

  const BlockLabel& target() const { return hops.back().block; }
};

struct PathLimits {
  std::size_t max_hops = kDefaultMaxHops;
  std::size_t max_lines = kDefaultMaxLines;
  bool fold = true;
};

ExplainedPath explain_path(const Graph& graph, Names& names, const Path& path, Progress& progress,
                           const PathLimits& limits = {});

// The same for several paths to one block, which may share millions of hops.
class PathExplainer {
 public:
  PathExplainer(const Graph& graph, Names& names, Progress& progress, const PathLimits& limits)
      : graph_(graph), names_(names), progress_(progress), limits_(limits), lists_(graph.heap()) {}

  ExplainedPath explain(const Path& path);

 private:
  const Graph& graph_;
  Names& names_;
  Progress& progress_;
  PathLimits limits_;
  ListChecker lists_;
};

// The root on a line that starts with `lead` ("1. "), and the hops below it.
void write_path(TextWriter& text, const ExplainedPath& path, std::string_view lead = {},
                std::size_t indent = 0);
// The hops alone.
void write_hops(TextWriter& text, const ExplainedPath& path, std::size_t indent);
// root, length, doubt, hops
void write_path_fields(JsonWriter& json, const ExplainedPath& path);

// What follows a line's slot: "(x 4,997)", a doubt.
Text remarks(const PathLine& line);

}  // namespace inspector
