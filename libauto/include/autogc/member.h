// A pointer from one block to another.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>

#include "auto_zone.h"

namespace autogc {

// A plain pointer whose stores, construction and copying included, go through the write barrier.
// It belongs in a block or on the stack, and points within its block's zone. Anywhere else, such as
// in a std::vector's memory, it keeps nothing alive; checking mode reports that.
template <class T>
class Member {
  template <class U>
  using IfConvertible = std::enable_if_t<std::is_convertible_v<U*, T*>>;

 public:
  constexpr Member() noexcept : pointer_(nullptr) {}
  constexpr Member(std::nullptr_t) noexcept : pointer_(nullptr) {}
  Member(T* pointer) noexcept { store(pointer); }
  Member(const Member& other) noexcept { store(other.pointer_); }
  template <class U, class = IfConvertible<U>>
  Member(const Member<U>& other) noexcept {
    store(other.get());
  }

  Member& operator=(T* pointer) noexcept {
    store(pointer);
    return *this;
  }
  Member& operator=(const Member& other) noexcept { return *this = other.pointer_; }
  template <class U, class = IfConvertible<U>>
  Member& operator=(const Member<U>& other) noexcept {
    return *this = other.get();
  }

  T* get() const noexcept { return pointer_; }
  operator T*() const noexcept { return pointer_; }
  T* operator->() const noexcept { return pointer_; }
  void reset() noexcept { store(nullptr); }

  friend void swap(Member& left, Member& right) noexcept {
    T* held = left;
    left = right;
    right = held;
  }

 private:
  void store(T* pointer) noexcept {
    // The barrier is about the new value, so a null needs none.
    if (__builtin_constant_p(pointer == nullptr) && pointer == nullptr) {
      __atomic_store_n(&pointer_, nullptr, __ATOMIC_RELAXED);
    } else {
      auto_store(&pointer_, pointer);
    }
  }

  T* pointer_;  // The debuggers read a Member as this word.
};

namespace detail {

template <class T>
inline constexpr bool is_plain_pointer =
    std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;

}  // namespace detail
}  // namespace autogc

template <class T>
struct std::hash<autogc::Member<T>> : std::hash<T*> {};
