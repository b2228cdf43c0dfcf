// A pointer that keeps a block alive from outside the heap.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>

#include "autogc/member.h"
#include "autogc/zone.h"

namespace autogc {

// Works anywhere: as a global, in malloc memory, in a lambda that another thread runs. Its pointer
// may be of any zone, or of none. Assigning one takes a lock, so on the stack prefer a plain
// pointer. Inside a block it is still a root: a cycle through it is never collected.
template <class T>
class Root {
  template <class U>
  using IfConvertible = std::enable_if_t<std::is_convertible_v<U*, T*>>;

 public:
  constexpr Root() noexcept = default;
  constexpr Root(std::nullptr_t) noexcept {}
  Root(T* pointer) noexcept { reset(pointer); }
  Root(const Root& other) noexcept { reset(other.get()); }
  Root(Root&& other) noexcept { take(other); }
  template <class U, class = IfConvertible<U>>
  Root(const Root<U>& other) noexcept {
    reset(other.get());
  }
  template <class U, class = IfConvertible<U>>
  Root(const Member<U>& member) noexcept {
    reset(member.get());
  }
  ~Root() { reset(); }

  Root& operator=(T* pointer) noexcept {
    reset(pointer);
    return *this;
  }
  Root& operator=(const Root& other) noexcept { return *this = other.get(); }
  Root& operator=(Root&& other) noexcept {
    if (this != &other) take(other);
    return *this;
  }
  template <class U, class = IfConvertible<U>>
  Root& operator=(const Root<U>& other) noexcept {
    return *this = other.get();
  }
  template <class U, class = IfConvertible<U>>
  Root& operator=(const Member<U>& member) noexcept {
    return *this = member.get();
  }

  // Registers the calling thread, which is about to have pointers on its stack.
  T* get() const noexcept {
    if (zone_ != nullptr) auto_zone_register_thread(zone_);
    return pointer_;
  }
  operator T*() const noexcept { return get(); }
  T* operator->() const noexcept { return get(); }

  void reset(T* pointer = nullptr) noexcept {
    auto_zone_t* zone = pointer != nullptr ? detail::zone_of(pointer) : nullptr;
    if (zone_ != nullptr && zone_ != zone) auto_zone_remove_root(zone_, &pointer_);
    zone_ = zone;
    if (zone == nullptr) {
      pointer_ = pointer;
      return;
    }
    auto_zone_register_thread(zone);
    auto_zone_store_root(zone, &pointer_, const_cast<std::remove_cv_t<T>*>(pointer));
  }

 private:
  void take(Root& other) noexcept {
    reset(other.get());
    other.reset();
  }

  T* pointer_ = nullptr;         // First: the debuggers read a Root as this word.
  auto_zone_t* zone_ = nullptr;  // Where &pointer_ is registered.
};

}  // namespace autogc

template <class T>
struct std::hash<autogc::Root<T>> : std::hash<T*> {};
