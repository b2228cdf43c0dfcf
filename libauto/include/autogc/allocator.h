// Lets the standard containers keep their elements in a plain zone.
#pragma once

#include <cstddef>
#include <stdexcept>

#include "autogc/type_record.h"
#include "autogc/zone.h"

namespace autogc {

// The container itself must be where the collector scans: in a block, on a stack, or a global.
// Containers store pointers without barriers, so the constructor throws std::invalid_argument for a
// barriered zone.
template <class T>
class Allocator {
 public:
  using value_type = T;

  Allocator() : Allocator(default_zone()) {}
  explicit Allocator(auto_zone_t* zone) : zone_(zone) {
    if ((auto_zone_get_flags(zone) & AUTO_ZONE_PLAIN_STORES) == 0) {
      detail::fail<std::invalid_argument>(
          "autogc::Allocator needs a plain zone; in a barriered one use autogc::Array");
    }
  }
  template <class U>
  Allocator(const Allocator<U>& other) noexcept : zone_(other.zone()) {}

  [[nodiscard]] AUTOGC_INLINE T* allocate(std::size_t count) {
    // Lists and maps ask for one node at a time.
    auto_type_t* type = count == 1 ? &detail::single_type<T> : &detail::array_type<T>;
    return detail::allocate_elements<T>(zone_, count, type);
  }
  // The collector frees it, once no iterator or other pointer is left.
  void deallocate(T* room, std::size_t count) noexcept { detail::wipe(room, count); }

  template <class U>
  void destroy(U* element) noexcept {
    detail::destroy_and_wipe(element);
  }

  std::size_t max_size() const noexcept { return detail::largest_count<T>(); }
  auto_zone_t* zone() const noexcept { return zone_; }

 private:
  auto_zone_t* zone_;
};

template <class T, class U>
bool operator==(const Allocator<T>& left, const Allocator<U>& right) noexcept {
  return left.zone() == right.zone();
}
template <class T, class U>
bool operator!=(const Allocator<T>& left, const Allocator<U>& right) noexcept {
  return left.zone() != right.zone();
}

}  // namespace autogc
