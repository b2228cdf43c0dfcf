// Finds the reachable blocks that a rule is about. Some count for certain. Others are "unsure":
// they lack the type, field or site to tell by, and may count.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/lexicon.h"
#include "debugger/audit/census.h"
#include "debugger/audit/rules.h"
#include "debugger/naming/ignore_filter.h"

namespace inspector::audit {

// A heap with some of its roots and references ignored.
class View {
 public:
  View(const Graph& whole, Names& names, const std::vector<std::string>& ignore,
       Progress& progress);

  const Graph& graph() const { return graph_; }
  const Reachability& reachability() const { return reachability_; }
  const LastingPaths& holders();
  // The variables and fields to ignore that hold no block here.
  std::vector<std::string> unmatched() const { return ignore_.unmatched(); }
  bool ignores_by_name() const { return ignore_.needs_names(); }

 private:
  Progress& progress_;
  IgnoreFilter ignore_;
  Graph graph_;
  Reachability reachability_;
  std::optional<LastingPaths> holders_;
};

struct Chosen {
  View* view = nullptr;
  FlatArray<BlockId> blocks;  // Nearest to a root first.
  Amount amount;
  FlatArray<BlockId> unsure_blocks;
  Amount unsure;
  std::string why_unsure;  // "the type is known only by inference"
  std::string cure;        // "register the type, or set allow_untyped = true"
  // Why blocks that are in neither list may count too.
  std::vector<std::string> blind_spots;
  // Names may be missing that would have taken some of `blocks` out of the count.
  bool may_count_too_many = false;
  std::map<const Allowance*, std::uint64_t> allowed;  // How many blocks each took out.
  // With `held_through`: a way to one of the blocks that passes there.
  std::optional<Path> path_through;
  bool knows_type = false;
  std::optional<std::string> ambiguous_type;
  // Whether something in the heap bears each name, which proves that the program has it.
  bool saw_site = false;
  bool saw_holder = false;
};

// For one stop; what it is given must outlive it.
class Selector {
 public:
  Selector(const Graph& graph, Names& names, Lexicon& lexicon, Progress& progress,
           std::optional<std::uint32_t> zone = {})
      : graph_(graph), names_(names), lexicon_(lexicon), progress_(progress), zone_(zone) {}

  View& view(const std::vector<std::string>& ignore);
  Chosen choose(const Rule& rule, const std::vector<Allowance>& allowances);
  // What would be freed if the chosen blocks were, themselves included.
  std::uint64_t retained_bytes(const Chosen& chosen, bool with_unsure);

 private:
  class Matcher;
  class Through;

  const Graph& graph_;
  Names& names_;
  Lexicon& lexicon_;
  Progress& progress_;
  std::optional<std::uint32_t> zone_;
  std::map<std::vector<std::string>, View> views_;
};

}  // namespace inspector::audit
