#include "debugger/analysis/view.h"

#include <utility>

namespace inspector {

View::View(Session& session, std::vector<std::string> ignored, const Filter& also)
    : session_(session),
      ignored_(std::move(ignored)),
      ignore_(heap(), names(), ignored_, progress(), /*namesakes=*/Match::kYes) {
  for (const Filter& filter : {also, ignore_.filter()}) {
    if (!filter.empty()) graph_ = graph().without(filter, progress());
  }
}

Certainty View::certainty() {
  graph();
  Certainty certainty{heap().blind_spots()};
  if (session_.has_target())
    certainty.unreadable_registers = session_.target().unreadable_registers();
  return certainty;
}

const Reachability& View::reachability() {
  if (!reachability_) reachability_.emplace(graph(), progress());
  return *reachability_;
}

const Dominators& View::dominators() {
  if (!dominators_) dominators_.emplace(graph(), progress());
  return *dominators_;
}

std::vector<Retained> View::retained(std::span<const std::uint32_t> group_of,
                                     std::span<const std::uint32_t> groups) {
  return retained_by_group(graph(), group_of, groups, progress());
}

RootRank View::rank_of(const Root& root) {
  const RootRank if_sure = is_transient(root) ? RootRank::kVariable : RootRank::kLasting;
  if (root.exact) return if_sure;
  const RootName name = names().root(root);
  if (!name.doubt.empty() || !name.member.doubt.empty()) return RootRank::kDoubtful;
  return is_transient(root) && name.name.empty() ? RootRank::kUnnamed : if_sure;
}

const std::vector<RootRank>& View::ranks() {
  if (ranks_) return *ranks_;
  const std::span<const Root> roots = graph().roots();
  std::vector<RootRank> ranks;
  for (const Root& root : roots) {
    progress().step("judging roots", double(ranks.size()) / double(roots.size()));
    ranks.push_back(rank_of(root));
  }
  return ranks_.emplace(std::move(ranks));
}

const Reachability& View::holders() {
  if (!holders_) holders_.emplace(graph(), progress(), ranks());
  return *holders_;
}

const Dominators& View::ranked_dominators(const std::function<void()>& meanwhile) {
  if (!ranked_dominators_)
    return ranked_dominators_.emplace(graph(), progress(), meanwhile, ranks());
  if (meanwhile) meanwhile();
  return *ranked_dominators_;
}

}  // namespace inspector
