// Creates objects in the collected heap.
#pragma once

#include <new>
#include <type_traits>
#include <utility>

#include "autogc/type_record.h"
#include "autogc/zone.h"

namespace autogc {
namespace detail {

template <class T, class... Arguments>
AUTOGC_INLINE T* construct(void* room, Arguments&&... arguments) {
  if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Arguments...>) {
    return ::new (room) T{std::forward<Arguments>(arguments)...};
  } else {
    return ::new (room) T(std::forward<Arguments>(arguments)...);
  }
}

// If a constructor throws there is no object, and so there must be no destructor call.
struct CancelFinalizer {
  ~CancelFinalizer() {
    if (block != nullptr) auto_zone_set_nofinalize(zone, block);
  }
  auto_zone_t* zone;
  void* block;
};

template <class T, Stores kStores, class... Arguments>
AUTOGC_INLINE T* make_with(auto_zone_t* zone, Arguments&&... arguments) {
  using Bare = std::remove_cv_t<T>;
  if constexpr (std::is_trivially_destructible_v<T>) {
    void* block = allocate<T, kStores>(zone, sizeof(T), memory_type<T>, &single_type<Bare>);
    return detail::construct<T>(block, std::forward<Arguments>(arguments)...);
  } else {
    void* block =
        allocate<T, kStores>(zone, sizeof(T), memory_type<T> | AUTO_OBJECT, &finalized_type<Bare>);
    CancelFinalizer unless_constructed{zone, block};
    T* object = detail::construct<T>(block, std::forward<Arguments>(arguments)...);
    unless_constructed.block = nullptr;
    return object;
  }
}

}  // namespace detail

// Constructs a T in `zone`; throws std::bad_alloc if there is no room even after a collection.
//
// Its destructor runs once nothing points at or into it: on the collector thread, in no order.
// The objects that it refers to are still readable then, but may have been destroyed.
template <class T, class... Arguments>
AUTOGC_INLINE T* make_in(auto_zone_t* zone, Arguments&&... arguments) {
  static_assert(!std::is_array_v<T>, "use autogc::Array, or a std::array");
  return detail::make_with<T, detail::Stores::kBarriered>(zone,
                                                          std::forward<Arguments>(arguments)...);
}

// The same, in default_zone().
template <class T, class... Arguments>
AUTOGC_INLINE T* make(Arguments&&... arguments) {
  return make_in<T>(default_zone(), std::forward<Arguments>(arguments)...);
}

}  // namespace autogc
