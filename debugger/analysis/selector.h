// Finds the reachable blocks that a rule is about. Some count for certain. Others are "unsure":
// they lack the type, field or site to tell by, and may count.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/census.h"
#include "debugger/analysis/lexicon.h"
#include "debugger/analysis/selection.h"
#include "debugger/analysis/view.h"

namespace inspector {

// Why a count of blocks may be too low or too high.
struct Doubts {
  Amount unsure;
  std::string why_unsure;  // "the type is known only by inference"
  std::string cure;        // "register the type, or set allow_untyped = true"
  // Why blocks that are neither sure nor unsure may count too.
  std::vector<std::string> blind_spots;
  // Some names could not be read, so a block that is ignored or allowed may have been counted.
  bool may_count_too_many = false;
};

struct Chosen : Doubts {
  View* view = nullptr;
  FlatArray<BlockId> blocks;  // Nearest to a root first.
  Amount amount;
  FlatArray<BlockId> unsure_blocks;
  std::map<const Allowance*, std::uint64_t> allowed;  // How many blocks each took out.
  // With `held_through`: a way to one of the blocks that passes there.
  std::optional<Path> path_through;
  bool knows_type = false;
  std::optional<std::string> ambiguous_type;
  std::string abbreviated_type;  // What the type's name meant here, if it leaves out scopes.
  std::string site_in_type;      // As in "<from cache.c:20>".
  std::vector<std::string> warnings;
  // Whether something in the heap bears each name, which proves that the program has it.
  bool saw_site = false;
  bool saw_holder = false;
};

Retained retained_by(const Chosen& chosen, bool with_unsure);

// For one stop; what it is given must outlive it.
class Selector {
 public:
  Selector(Session& session, Lexicon& lexicon, std::optional<std::uint32_t> zone = {})
      : session_(session),
        heap_(session.heap()),
        names_(session.names()),
        lexicon_(lexicon),
        progress_(session.progress()),
        zone_(zone) {}

  // With `allow_untyped`, a block of unknown type is taken not to be of the wanted one.
  Chosen choose(const Selection& selection, const std::vector<std::string>& ignored,
                bool allow_untyped, const std::vector<const Allowance*>& allowances);

 private:
  class Matcher;
  class Through;

  View& view(const std::vector<std::string>& ignore);

  Session& session_;
  const Heap& heap_;
  Names& names_;
  Lexicon& lexicon_;
  Progress& progress_;
  std::optional<std::uint32_t> zone_;
  std::map<std::vector<std::string>, View> views_;
};

}  // namespace inspector
