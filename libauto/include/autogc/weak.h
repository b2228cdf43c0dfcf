// A pointer that does not keep its block alive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "autogc/member.h"
#include "autogc/root.h"

namespace autogc {

// Becomes null when its object dies, before the destructor runs. It stays weak anywhere: in a
// block, on the stack, in malloc memory. It has no operator->, because it may be cleared between a
// test and a use. Write `if (T* object = weak.get())`: that pointer holds the object.
template <class T>
class Weak {
  template <class U>
  using IfConvertible = std::enable_if_t<std::is_convertible_v<U*, T*>>;

 public:
  constexpr Weak() noexcept = default;
  constexpr Weak(std::nullptr_t) noexcept {}
  Weak(T* pointer) noexcept { reset(pointer); }
  Weak(const Weak& other) noexcept { reset(other.get()); }
  template <class U, class = IfConvertible<U>>
  Weak(const Weak<U>& other) noexcept {
    reset(other.get());
  }
  template <class U, class = IfConvertible<U>>
  Weak(const Member<U>& member) noexcept {
    reset(member.get());
  }
  template <class U, class = IfConvertible<U>>
  Weak(const Root<U>& root) noexcept {
    reset(root.get());
  }
  ~Weak() { reset(); }

  Weak& operator=(T* pointer) noexcept {
    reset(pointer);
    return *this;
  }
  Weak& operator=(const Weak& other) noexcept { return *this = other.get(); }
  template <class U, class = IfConvertible<U>>
  Weak& operator=(const Weak<U>& other) noexcept {
    return *this = other.get();
  }
  template <class U, class = IfConvertible<U>>
  Weak& operator=(const Member<U>& member) noexcept {
    return *this = member.get();
  }
  template <class U, class = IfConvertible<U>>
  Weak& operator=(const Root<U>& root) noexcept {
    return *this = root.get();
  }

  T* get() const noexcept {
    return expired() ? nullptr : static_cast<T*>(auto_read_hidden_weak_reference(&hidden_));
  }

  // Once true it stays true until the next assignment. Asking does not hold the object.
  // The load pairs with the store by which a collection clears the slot.
  bool expired() const noexcept { return __atomic_load_n(&hidden_, __ATOMIC_ACQUIRE) == 0; }

  void reset(T* pointer = nullptr) noexcept {
    if (pointer != nullptr || !expired()) auto_assign_hidden_weak_reference(pointer, &hidden_);
  }

 private:
  std::uintptr_t hidden_ = 0;  // The address, negated so that no scan takes it for a pointer.
};

}  // namespace autogc
