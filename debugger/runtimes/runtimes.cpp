#include "debugger/runtimes/runtimes.h"

#include <algorithm>

#include "debugger/runtimes/block_layouts.h"
#include "debugger/runtimes/crystal/crystal.h"
#include "debugger/runtimes/ecl/ecl.h"
#include "debugger/runtimes/guile/guile.h"
#include "debugger/runtimes/objective_c.h"
#include "debugger/support/address_ranges.h"
#include "debugger/support/file.h"

namespace inspector {
namespace {

// Of slots that overlap, those at the lower address stay, or else those that were added first.
void sort_and_drop_overlaps(std::vector<RuntimeRoots::Slots>& slots) {
  std::stable_sort(slots.begin(), slots.end(),
                   [](const auto& a, const auto& b) { return a.range.begin < b.range.begin; });
  Address covered = 0;
  for (RuntimeRoots::Slots& each : slots) {
    each.range.begin = std::max(each.range.begin, covered);
    covered = std::max(covered, each.range.end);
  }
  std::erase_if(slots, [](const auto& each) { return each.range.empty(); });
}

}  // namespace

Runtimes::Runtimes(const RuntimeContext& context, const Plugins& plugins) : context_(context) {
  for (const RuntimeOpener& plugin : plugins) open(plugin);
  if (empty() && warnings_.empty()) suggest_plugins();
  for (const auto opener : {guile::open, ecl::open, crystal::open, open_objective_c}) open(opener);
  sort_and_drop_overlaps(roots_.slots);
}

void Runtimes::open(const RuntimeOpener& opener) {
  const std::size_t groups = roots_.groups.size();
  const std::size_t slots = roots_.slots.size();
  const std::size_t values = roots_.values.size();
  try {
    if (std::unique_ptr<Runtime> runtime = opener(context_)) {
      runtime->add_roots(roots_);
      all_.push_back(std::move(runtime));
    }
  } catch (const StandsDown& reason) {
    warnings_.emplace_back(reason.what());
    roots_.groups.resize(groups);
    roots_.slots.resize(slots);
    roots_.values.resize(values);
  }
}

void Runtimes::suggest_plugins() {
  for (const Module& module : context_.target.modules()) {
    if (!file_name_of(module.path).starts_with("libnixexpr")) continue;
    warnings_.emplace_back(
        "Nix's values get their names from a plug-in: give autogc `--plugin nix`, or in GDB "
        "`gc plugin nix`");
  }
}

const RootGroup* Runtimes::group_at(Address slot) const {
  const RuntimeRoots::Slots* found = covering(roots_.slots, slot);
  return found != nullptr ? found->group : nullptr;
}

const FlatArray<const ObjectLayout*>& Runtimes::layouts() {
  if (!layouts_) layouts_ = find_block_layouts(context_, all_, roots_);
  return *layouts_;
}

std::vector<const ObjectLayout*> Runtimes::known_layouts() {
  std::vector<const ObjectLayout*> known;
  // A runtime learns of a type when it meets the block that describes the type.
  if (!empty()) layouts();
  for (const auto& runtime : all_) {
    for (const ObjectLayout& layout : runtime->layouts()) known.push_back(&layout);
  }
  return known;
}

}  // namespace inspector
