// A callable whose captures the collector traces.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "autogc/make.h"
#include "autogc/member.h"

namespace autogc {

template <class Signature>
class Function;

// Like a std::function, with its closure in a block. So a lambda may capture `this` and other plain
// pointers, and an object that holds a callback to itself is still collected. Like a Member it
// belongs in a block or on the stack, and points within its block's zone.
//
// Copies share one closure, which may therefore be move-only. It is destroyed as any object is,
// once the last copy has died.
//
// A `mutable` lambda can change its pointers without a barrier. So it is kept in a block that needs
// none, at the cost that auto_zone_allocate_unbarriered describes. A closure that can be called
// when const must change its pointers only through Members.
template <class Result, class... Arguments>
class Function<Result(Arguments...)> {
  template <class Callable>
  using IfCallable =
      std::enable_if_t<!std::is_same_v<std::decay_t<Callable>, Function> &&
                       std::is_invocable_r_v<Result, std::decay_t<Callable>&, Arguments...>>;

 public:
  using result_type = Result;

  Function() noexcept = default;
  Function(std::nullptr_t) noexcept {}
  template <class Callable, class = IfCallable<Callable>>
  Function(Callable&& callable) {
    *this = std::forward<Callable>(callable);
  }
  // A function for the stack, whose closure will be in `zone`.
  template <class Callable, class = IfCallable<Callable>>
  static Function in_zone(auto_zone_t* zone, Callable&& callable) {
    Function function;
    function.assign(zone, std::forward<Callable>(callable));
    return function;
  }

  // Both throw std::invalid_argument if this is in a block, and the closure in another zone.
  Function(const Function& other) { *this = other; }
  Function& operator=(const Function& other) {
    auto_zone_t* const home = other ? detail::zone_of(this) : nullptr;
    if (home != nullptr && home != detail::zone_of(other.closure_)) {
      detail::fail<std::invalid_argument>(
          "autogc::Function: the closure is in another zone; make it with Function::in_zone");
    }
    closure_ = other.closure_;
    call_ = other.call_;
    return *this;
  }
  template <class Callable, class = IfCallable<Callable>>
  Function& operator=(Callable&& callable) {
    assign(detail::zone_of_first({this}), std::forward<Callable>(callable));
    return *this;
  }
  Function& operator=(std::nullptr_t) noexcept {
    closure_ = nullptr;
    call_ = nullptr;
    return *this;
  }

  void swap(Function& other) { other = std::exchange(*this, other); }
  friend void swap(Function& left, Function& right) { left.swap(right); }

  explicit operator bool() const noexcept { return call_ != nullptr; }
  friend bool operator==(const Function& function, std::nullptr_t) noexcept { return !function; }
  friend bool operator!=(const Function& function, std::nullptr_t) noexcept { return !!function; }

  // The closure lives until the call returns, even if the call assigns to this function.
  Result operator()(Arguments... arguments) const {
    if (call_ == nullptr) fail_empty();
    const KeepAlive<void*> closure{closure_};
    return call_(closure.block, std::forward<Arguments>(arguments)...);
  }

 private:
  // Holds a pointer in a register or on the stack until the end of a scope.
  template <class Pointer>
  struct KeepAlive {
    ~KeepAlive() { __asm__ volatile("" : : "r"(block) : "memory"); }
    Pointer block;
  };

  [[noreturn]] static void fail_empty() {
#ifdef __cpp_exceptions
    throw std::bad_function_call();
#else
    auto_fatal("autogc::Function: called an empty function");
#endif
  }

  // `Closure` is const, unless the closure can only be called when it is not.
  template <class Closure>
  static Result call(void* closure, Arguments&&... arguments) {
    return static_cast<Result>(
        std::invoke(*static_cast<Closure*>(closure), std::forward<Arguments>(arguments)...));
  }

  template <class Callable>
  void assign(auto_zone_t* zone, Callable&& callable) {
    using Closure = std::decay_t<Callable>;
    using Given = std::remove_reference_t<Callable>;
    if constexpr (std::is_pointer_v<Given> || std::is_member_pointer_v<Given>) {
      if (callable == nullptr) return void(*this = nullptr);
    }
    if constexpr (std::is_invocable_r_v<Result, const Closure&, Arguments...>) {
      // A lambda's copy of a plain pointer has no barrier, so we apply one afterwards. Until then
      // the original holds the same pointers.
      const KeepAlive<Given*> original{std::addressof(callable)};
      Closure* const closure = make_in<Closure>(zone, std::forward<Callable>(callable));
      auto_zone_write_barrier_range(zone, closure, sizeof(Closure));
      closure_ = closure;
      call_ = call<const Closure>;
    } else {
      closure_ = detail::make_with<Closure, detail::Stores::kUnbarriered>(
          zone, std::forward<Callable>(callable));
      call_ = call<Closure>;
    }
  }

  Member<void> closure_;
  Result (*call_)(void* closure, Arguments&&...) = nullptr;
};

}  // namespace autogc
