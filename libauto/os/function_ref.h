// A borrowed callable. Unlike std::function it never allocates, so it may be used in a pause.
#pragma once

#include <type_traits>
#include <utility>

namespace libauto {

template <typename Signature>
class FunctionRef;

template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <typename Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace libauto
