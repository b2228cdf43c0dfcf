// Runs an action when a scope ends, also if an exception or the end of the thread unwinds it.
#pragma once

#include <utility>

namespace libauto {

template <typename Action>
class AtScopeExit {
 public:
  explicit AtScopeExit(Action action) : action_(std::move(action)) {}
  AtScopeExit(const AtScopeExit&) = delete;
  ~AtScopeExit() { action_(); }

 private:
  Action action_;
};

}  // namespace libauto
