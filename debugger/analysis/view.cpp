#include "debugger/analysis/view.h"

#include <utility>

namespace inspector {

View::View(Session& session, std::vector<std::string> ignored, const Filter& also)
    : session_(session), ignored_(std::move(ignored)), ignore_(names(), ignored_) {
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

Retained View::retained(BlockId block) {
  return {dominators().retained_bytes(block), dominators().retained_blocks(block)};
}

const LastingPaths& View::holders() {
  if (!holders_) holders_.emplace(graph(), reachability(), progress());
  return *holders_;
}

}  // namespace inspector
