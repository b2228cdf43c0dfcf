// A growable array that is safe in either kind of zone.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "autogc/make.h"
#include "autogc/member.h"

namespace autogc {
namespace detail {

template <class T>
inline constexpr bool is_member = false;
template <class T>
inline constexpr bool is_member<Member<T>> = true;

template <class T>
void destroy_and_wipe(T* first, T* last) noexcept {
  if constexpr (std::is_trivially_destructible_v<T>) {
    wipe(first, static_cast<std::size_t>(last - first));
  } else {
    for (; first != last; ++first) destroy_and_wipe(first);
  }
}

// The barrier's window is closed while the store log is on, so this test spares most calls.
template <class T>
void note_moved(T* to, const T* from) noexcept {
  if (!std::is_arithmetic_v<T> &&
      __atomic_load_n(&auto_barrier_window.bytes, __ATOMIC_RELAXED) == 0) {
    auto_note_moved(to, from, sizeof(T));
  }
}

template <class T>
void move_element(T* to, T* from) {
  *to = std::move(*from);
  note_moved(to, from);
}

// An array has a destructor only if its elements do, so that most holders need no finalizer.
template <class T, bool = std::is_trivially_destructible_v<T>>
struct ArrayFields {
  Member<T> elements_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

template <class T>
struct ArrayFields<T, false> : ArrayFields<T, true> {
  ~ArrayFields() { destroy_and_wipe(this->elements_.get(), this->elements_ + this->size_); }
};

// Destroys the elements built so far if building the next one throws.
template <class T>
struct PartlyBuilt {
  ~PartlyBuilt() { destroy_and_wipe(first, last); }
  void keep() noexcept { first = last; }
  T* first;
  T* last;
};

}  // namespace detail

// Like a std::vector, with its elements in a block of their own. Like a Member it belongs in a
// block or on the stack, and its elements hold their pointers as Members.
//
// The elements are in the zone of the block that holds the array. On the stack that is the zone it
// was given, or copied or moved from, else default_zone(). If growing runs out of memory it throws
// std::bad_alloc and changes nothing.
template <class T>
class Array : private detail::ArrayFields<T> {
  static_assert(!detail::is_plain_pointer<T>,
                "a store to a plain pointer skips the barrier: use Array<Member<T>>");

  using detail::ArrayFields<T>::elements_;
  using detail::ArrayFields<T>::size_;
  using detail::ArrayFields<T>::capacity_;

 public:
  using value_type = T;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T&;
  using const_reference = const T&;
  using iterator = T*;
  using const_iterator = const T*;

  Array() noexcept = default;
  explicit Array(std::size_t count) { resize(count); }
  Array(std::size_t count, const T& value) { resize(count, value); }
  Array(std::initializer_list<T> values) {
    reserve(values.size());
    for (const T& value : values) push_back(value);
  }
  // An empty array for the stack, whose elements will be in `zone`.
  static Array in_zone(auto_zone_t* zone) {
    Array array;
    array.reallocate(zone, 1);
    return array;
  }

  Array(const Array& other) : detail::ArrayFields<T>() { *this = other; }
  Array(Array&& other) : detail::ArrayFields<T>() { *this = std::move(other); }

  Array& operator=(const Array& other) {
    if (this == &other) return *this;
    if (other.empty()) {
      clear();
      return *this;
    }
    // `other` may be inside one of our own elements, so those are destroyed last.
    Array copy;
    copy.reallocate(zone_or(other.elements_), other.size_);
    for (const T& value : other) copy.push_back(value);
    take(copy);
    return *this;
  }

  Array& operator=(Array&& other) {
    if (this == &other) return *this;
    auto_zone_t* home = other.elements_ ? detail::zone_of(this) : nullptr;
    // A pointer from one zone into another would keep nothing alive.
    if (home != nullptr && home != detail::zone_of(other.elements_)) {
      other.reallocate(home, other.size_);
    }
    take(other);
    return *this;
  }

  std::size_t size() const noexcept { return size_; }
  std::size_t capacity() const noexcept { return capacity_; }
  bool empty() const noexcept { return size_ == 0; }

  T* data() noexcept { return elements_; }
  T* begin() noexcept { return data(); }
  T* end() noexcept { return data() + size_; }
  T& operator[](std::size_t index) noexcept { return data()[index]; }
  T& at(std::size_t index) { return data()[checked(index)]; }
  T& front() noexcept { return data()[0]; }
  T& back() noexcept { return data()[size_ - 1]; }

  const T* data() const noexcept { return elements_; }
  const T* begin() const noexcept { return data(); }
  const T* end() const noexcept { return data() + size_; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }
  const T& at(std::size_t index) const { return data()[checked(index)]; }
  const T& front() const noexcept { return data()[0]; }
  const T& back() const noexcept { return data()[size_ - 1]; }

  template <class... Arguments>
  AUTOGC_INLINE T& emplace_back(Arguments&&... arguments) {
    if (__builtin_expect(size_ == capacity_, 0)) {
      // The arguments may refer to our own elements, so those move only after the new one is built.
      T* room = allocate(zone_or(nullptr), 2 * size_ + 1);
      T* added = detail::construct<T>(room + size_, std::forward<Arguments>(arguments)...);
      detail::PartlyBuilt<T> built{added, added + 1};
      move_to(room);
      built.keep();
    } else {
      detail::construct<T>(end(), std::forward<Arguments>(arguments)...);
    }
    return data()[size_++];
  }
  AUTOGC_INLINE void push_back(const T& value) { emplace_back(value); }
  AUTOGC_INLINE void push_back(T&& value) { emplace_back(std::move(value)); }

  T* insert(const T* position, T value) {
    const std::ptrdiff_t index = position - begin();
    if (position == end()) return &emplace_back(std::move(value));
    emplace_back(std::move(back()));
    detail::note_moved(end() - 1, end() - 2);
    for (T* to = end() - 2; to != begin() + index; --to) detail::move_element(to, to - 1);
    data()[index] = std::move(value);
    return begin() + index;
  }

  T* erase(const T* first, const T* last) {
    T* const gap = begin() + (first - begin());
    if (first == last) return gap;
    T* to = gap;
    for (T* from = gap + (last - first); from != end(); ++from) detail::move_element(to++, from);
    truncate(static_cast<std::size_t>(to - begin()));
    return gap;
  }
  T* erase(const T* position) { return erase(position, position + 1); }
  void pop_back() noexcept { truncate(size_ - 1); }
  void clear() noexcept { truncate(0); }

  AUTOGC_INLINE void reserve(std::size_t count) {
    if (count > capacity_) reallocate(zone_or(nullptr), count);
  }
  AUTOGC_INLINE void resize(std::size_t count) {
    prepare_for(count);
    for (; size_ < count; ++size_) detail::construct<T>(end());
  }
  AUTOGC_INLINE void resize(std::size_t count, T value) {
    prepare_for(count);
    for (; size_ < count; ++size_) detail::construct<T>(end(), value);
  }
  void shrink_to_fit() {
    if (capacity_ > size_) reallocate(zone_or(nullptr), size_);
  }

 private:
  std::size_t checked(std::size_t index) const {
    if (index >= size_) detail::fail<std::out_of_range>("autogc::Array::at: index out of range");
    return index;
  }

  // The zone that holds the array, or else its elements, or else `relative`. Failing all three, the
  // default zone.
  auto_zone_t* zone_or(const void* relative) const {
    return detail::zone_of_first({this, data(), relative});
  }

  AUTOGC_INLINE static T* allocate(auto_zone_t* zone, std::size_t count) {
    return detail::allocate_elements<T>(zone, count, &detail::array_type<T>);
  }
  AUTOGC_INLINE void reallocate(auto_zone_t* zone, std::size_t count) {
    move_to(allocate(zone, count));
  }
  AUTOGC_INLINE void prepare_for(std::size_t count) {
    if (count < size_) truncate(count);
    if (count > capacity_) reallocate(zone_or(nullptr), count > 2 * size_ ? count : 2 * size_);
  }

  void move_to(T* room) {
    auto_zone_t* zone = detail::zone_of(room);
    if constexpr (detail::is_member<T>) {
      if (!empty()) auto_zone_write_barrier_memmove(zone, room, data(), size_ * sizeof(T));
    } else {
      detail::PartlyBuilt<T> built{room, room};
      for (T* element = begin(); element != end(); ++element) {
        detail::construct<T>(built.last, std::move(*element));
        detail::note_moved(built.last++, element);
      }
      built.keep();
    }
    detail::destroy_and_wipe(begin(), end());
    elements_ = room;
    capacity_ = (auto_zone_size(zone, room) - detail::kArrayPaddingBytes) / sizeof(T);
  }

  void take(Array& other) noexcept {
    T* const old_begin = begin();
    T* const old_end = end();
    elements_ = other.elements_;
    other.elements_ = nullptr;
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    detail::destroy_and_wipe(old_begin, old_end);
  }

  void truncate(std::size_t count) noexcept {
    T* const old_end = end();
    size_ = count;
    detail::destroy_and_wipe(end(), old_end);
  }
};

}  // namespace autogc
