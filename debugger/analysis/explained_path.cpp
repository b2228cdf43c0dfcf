#include "debugger/analysis/explained_path.h"

#include <algorithm>

#include "debugger/analysis/owners.h"
#include "debugger/analysis/view.h"
#include "debugger/graph/list_checker.h"
#include "debugger/graph/overlay_heap.h"

namespace inspector {
namespace {

// Of a longer path only the ends are named.
constexpr std::size_t kMostNamedHops = 250'000;
constexpr std::size_t kNamedAtEachEnd = 1'000;
constexpr std::size_t kLongestPeriod = 16;

// The hops that have names: all of them, or those before and after a gap.
struct NamedPath {
  std::vector<BlockId> blocks;
  std::vector<Reference> references;  // One fewer.
  std::vector<NamedHop> names;
  std::size_t gap_after = 0;
  std::uint64_t gap = 0;
};

// The hops in the gap are not named. The type before the gap also holds after it only if the gap is
// one linked list of that type. `head` has the names up to the first block of the gap.
bool type_crosses_gap(const NamedPath& head, const Path& path, ListChecker& lists,
                      Progress& progress) {
  const TypeId type = head.names[head.gap_after].type;
  return type != kNoType && type == head.names[head.gap_after + 1].type &&
         lists.is_list(std::span(path.blocks).subspan(head.gap_after, head.gap + 2),
                       head.references[head.gap_after], progress);
}

// `last_slot`, if there is one, is the slot to take in the last step, which may have several.
NamedPath name_path(const Graph& graph, Names& names, const Path& path, const Reference* last_slot,
                    std::size_t max_hops, ListChecker& lists, Progress& progress) {
  const Root* root = path.root ? &*path.root : nullptr;
  const std::span<const BlockId> blocks = path.blocks;
  const std::size_t each_end = std::max(kNamedAtEachEnd, max_hops / 2 + 1);
  if (blocks.size() <= kMostNamedHops || blocks.size() / 2 <= each_end) {
    NamedPath named{path.blocks};
    constexpr std::size_t kHopsInBatch = 4096;  // Each hop may cost a read of the target.
    for (auto rest = blocks; rest.size() > 1;) {
      progress.step("following the path", 1 - double(rest.size()) / double(blocks.size()));
      const auto links = graph.links_along(rest.first(std::min(rest.size(), kHopsInBatch + 1)));
      named.references.insert(named.references.end(), links.begin(), links.end());
      rest = rest.subspan(links.size());
    }
    if (last_slot != nullptr) named.references.back() = *last_slot;
    named.names = names.path(root, blocks.front(), named.references);
    return named;
  }

  const std::span<const BlockId> tail = blocks.last(each_end);
  NamedPath named{.blocks = {blocks.begin(), blocks.begin() + std::ptrdiff_t(each_end)},
                  .references = graph.links_along(blocks.first(each_end + 1)),
                  .gap_after = each_end - 1,
                  .gap = blocks.size() - 2 * each_end};
  named.names = names.path(root, blocks.front(), named.references);
  std::vector<Reference> tail_links = graph.links_along(tail);
  if (last_slot != nullptr) tail_links.back() = *last_slot;
  named.blocks.insert(named.blocks.end(), tail.begin(), tail.end());
  named.references.insert(named.references.end(), tail_links.begin(), tail_links.end());
  if (type_crosses_gap(named, path, lists, progress)) {
    Reference& bridge = named.references[named.gap_after];
    bridge.value += graph.heap().extent(tail.front()).begin - graph.heap().extent(bridge.to).begin;
    bridge.to = tail.front();
    named.names = names.path(root, blocks.front(), named.references);
  } else {
    named.names.pop_back();
    for (NamedHop& hop : names.path(nullptr, tail.front(), tail_links)) {
      named.names.push_back(std::move(hop));
    }
  }
  return named;
}

// A future line of the path. It has no labels yet, since only the few that are shown need them.
struct Step {
  std::size_t hop = 0;
  std::uint64_t covered = 1;  // Hops from this one to the next step's.
  // The hops whose slots hold the links that the program made. In a container that is the
  // element's, and a run has one for each time round.
  std::vector<std::size_t> stored_hops;
  std::uint64_t inner_blocks = 0;
  std::uint64_t repeats = 1;
  std::uint32_t period = 1;
  std::uint64_t omitted_after = 0;
  std::string subscript;  // The element of a container in malloc memory that its slot leads to.
};

class Folder {
 public:
  Folder(const Heap& heap, const NamedPath& path) : heap_(heap), path_(path) {}

  // With `hide_containers`, the links inside a container become part of the step that owns it, and
  // so does its element if that is in malloc memory. With `root_subscript`, the root may own it.
  std::vector<Step> steps(bool hide_containers, std::string* root_subscript = nullptr) const {
    std::vector<Step> steps;
    for (std::size_t hop = 0; hop < path_.blocks.size(); ++hop) {
      const SlotName& slot = path_.names[hop].slot;
      const bool is_chunk = path_.blocks[hop] >= heap_.first_chunk();
      const bool is_element = is_element_in_malloc(heap_, path_.blocks[hop], slot);
      const bool is_inner = hide_containers && hop + 1 < path_.blocks.size() &&
                            (is_element || (slot.container_detail && slot.doubt.empty()));
      const std::string subscript = is_inner && is_element ? subscript_of(slot) : "";
      if (is_inner && !steps.empty() && steps.back().omitted_after == 0) {
        ++steps.back().covered;
        steps.back().inner_blocks += is_chunk ? 0 : 1;
        steps.back().subscript += subscript;
        steps.back().stored_hops = {hop};
      } else if (is_inner && steps.empty() && is_chunk && root_subscript != nullptr) {
        *root_subscript += subscript;
        continue;
      } else {
        steps.push_back({.hop = hop, .stored_hops = {hop}});
      }
      if (hop == path_.gap_after) steps.back().omitted_after = path_.gap;
    }
    return steps;
  }

  std::vector<Step> fold_runs(const std::vector<Step>& steps) const {
    std::vector<Step> folded;
    for (std::size_t first = 0; first < steps.size();) {
      std::size_t period = 1;
      std::size_t repeats = 1;
      for (std::size_t tried = 1; tried <= kLongestPeriod; ++tried) {
        std::size_t end = first + tried;
        while (end < steps.size() && steps[end - 1].omitted_after == 0 &&
               alike(steps[end - tried], steps[end])) {
          ++end;
        }
        const std::size_t found = (end - first) / tried;
        if (found >= 3 && found * tried > repeats * period) {
          period = tried;
          repeats = found;
        }
      }
      folded.insert(folded.end(), &steps[first], &steps[first] + period);
      Step& last = folded.back();
      last.repeats = repeats;
      last.period = static_cast<std::uint32_t>(period);
      for (std::size_t i = period; i < period * repeats; ++i) {
        last.covered += steps[first + i].covered;
        last.omitted_after += steps[first + i].omitted_after;
        folded[folded.size() - period + i % period].stored_hops.push_back(
            steps[first + i].stored_hops[0]);
      }
      first += period * repeats;
    }
    return folded;
  }

 private:
  bool alike(const Step& earlier, const Step& later) const {
    if (later.hop == path_.references.size() || earlier.omitted_after != 0) return false;
    const NamedHop& a = path_.names[earlier.hop];
    const NamedHop& b = path_.names[later.hop];
    const Reference& from_a = path_.references[earlier.hop];
    const Reference& from_b = path_.references[later.hop];
    return a.type == b.type && from_a.offset == from_b.offset && from_a.kind == from_b.kind &&
           earlier.subscript == later.subscript && a.slot.field == b.slot.field &&
           a.slot.doubt == b.slot.doubt &&
           (a.type != kNoType || heap_.block(from_a.from).size == heap_.block(from_b.from).size);
  }

  const Heap& heap_;
  const NamedPath& path_;
};

// Drops the middle, and notes on the step before it how many hops went.
void shorten(std::vector<Step>& steps, std::size_t most) {
  most = std::max<std::size_t>(most, 2);
  if (steps.size() <= most) return;
  std::size_t head = most / 2;
  std::size_t tail = steps.size() - (most - head);
  // A run of several lines stays whole or goes whole.
  for (std::size_t last = 0; last < steps.size(); ++last) {
    const std::size_t first = last + 1 - steps[last].period;
    if (first < head && head <= last) head = last + 1;
    if (first < tail && tail <= last) tail = first;
  }
  if (head >= tail) return;
  for (std::size_t i = head; i < tail; ++i) {
    steps[head - 1].omitted_after += steps[i].covered + steps[i].omitted_after;
  }
  steps.erase(steps.begin() + std::ptrdiff_t(head), steps.begin() + std::ptrdiff_t(tail));
}

// Empty unless all of the step's links were stored by one line.
std::string where_stored(Session& session, const NamedPath& path, const Step& step) {
  if (!session.names().knows_stores()) return {};
  std::string common;
  for (const std::size_t hop : step.stored_hops) {
    // The reference across a gap is made up.
    if (path.gap != 0 && hop == path.gap_after) continue;
    std::string place = where_stored(session, path.references[hop]);
    if (place.empty() || (!common.empty() && place != common)) return {};
    common = std::move(place);
  }
  return common;
}

ExplainedPath explain_hops(View& view, const Path& path, const Reference* last_slot,
                           const PathLimits& limits, ListChecker& lists) {
  const Heap& heap = view.heap();
  const NamedPath named = name_path(view.graph(), view.names(), path, last_slot, limits.max_hops,
                                    lists, view.progress());
  const auto label = [&](const Step& step) {
    Hop hop{label_block(view.session(), named.blocks[step.hop], named.names[step.hop].type)};
    if (step.hop < named.references.size()) {
      hop.slot = label_slot(heap, named.references[step.hop], named.names[step.hop].slot);
      if (!step.subscript.empty()) hop.slot->name.field += step.subscript;
      hop.slot->stored_at = where_stored(view.session(), named, step);
    }
    hop.omitted_after = step.omitted_after;
    return hop;
  };

  ExplainedPath explained{.length = path.blocks.size()};
  if (path.root) explained.root = label_root(view.session(), *path.root);
  for (std::size_t i = 0; i < named.references.size() && !explained.first_doubtful_hop; ++i) {
    if (!named.names[i].slot.doubt.empty()) explained.first_doubtful_hop = label({.hop = i});
  }

  const Folder folder(heap, named);
  std::vector<Step> steps = folder.steps(false);
  shorten(steps, limits.max_hops);
  for (const Step& step : steps) explained.hops.push_back(label(step));

  const bool has_variable = explained.root && !explained.root->variable().empty();
  steps = folder.steps(limits.fold, has_variable ? &explained.root_subscript : nullptr);
  if (limits.fold) steps = folder.fold_runs(steps);
  shorten(steps, limits.max_lines);
  for (const Step& step : steps) {
    explained.lines.push_back({label(step), step.repeats, step.period, step.inner_blocks});
  }
  return explained;
}

std::shared_ptr<const Owner> explain_way(View& overlay, std::optional<WayToSlot> way,
                                         const PathLimits& limits) {
  if (!way) return nullptr;
  // We go on to the root's block, so that the slot is named, and then take that block off again.
  way->path.blocks.push_back(way->slot.to);
  ListChecker lists(overlay.heap());
  Owner owner{way->kind, explain_hops(overlay, way->path, &way->slot, limits, lists),
              way->is_on_cycle, overlay.heap().block(way->path.blocks.front()).finalized};
  --owner.way.length;
  owner.way.hops.pop_back();
  owner.way.lines.pop_back();
  // The block's scan finds the same slot, and that path would otherwise read just like this one.
  if (!owner.way.hops.back().block.in_malloc) owner.way.lines.back().note = "a root";
  return std::make_shared<Owner>(std::move(owner));
}

}  // namespace

ExplainedPath explain_path(View& view, const Path& path, const PathLimits& limits) {
  View& own = path.is_in_overlay ? view.overlay() : view;
  ListChecker lists(own.heap());
  return explain_path(own, path, limits, lists);
}

ExplainedPath explain_path(View& view, const Path& path, const PathLimits& limits,
                           ListChecker& lists) {
  if (!path.root) return explain_hops(view, path, nullptr, limits, lists);
  const bool is_overlay = as_overlay(view.heap()) != nullptr;
  Path from_root = is_overlay ? path : Path();
  std::optional<WayToSlot> way =
      is_overlay ? split_at_last_root(view, from_root) : find_way_to_slot(view, *path.root);
  ExplainedPath explained =
      explain_hops(view, is_overlay ? from_root : path, nullptr, limits, lists);
  explained.root->why_unowned.reset();  // The owner says that.
  if (way) explained.owner = explain_way(view.overlay(), std::move(way), limits);
  return explained;
}

std::shared_ptr<const Owner> explain_owner(View& view, const Root& root) {
  std::optional<WayToSlot> way = find_way_to_slot(view, root);
  return way ? explain_way(view.overlay(), std::move(way), {}) : nullptr;
}

}  // namespace inspector
