// An array with an entry for each block or reference. It lives in a mapping of its own: zeroed for
// free, on huge pages, grown without copying, and usable while another thread holds malloc's lock.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace inspector {

// Anonymous memory. Throws std::bad_alloc when the system has no more.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  // Keeps the contents; new bytes are zero. May move.
  void grow(std::size_t at_least_bytes);
  void* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }

 private:
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

template <typename T>
class FlatArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  FlatArray() = default;
  explicit FlatArray(std::size_t zeroed_count) { resize(zeroed_count); }
  FlatArray(FlatArray&& other) noexcept { *this = std::move(other); }
  FlatArray& operator=(FlatArray&& other) noexcept {
    mapping_ = std::move(other.mapping_);
    std::swap(size_, other.size_);
    return *this;
  }

  void reserve(std::size_t count) {
    if (count > mapping_.bytes() / sizeof(T)) mapping_.grow(count * sizeof(T));
  }
  // An entry that was never written is zero. Shrinking and growing again keeps old contents.
  void resize(std::size_t count) {
    reserve(count);
    size_ = count;
  }
  void push_back(T value) {
    reserve(size_ + 1);
    data()[size_++] = value;
  }
  void append(std::span<const T> values) {
    if (values.empty()) return;
    reserve(size_ + values.size());
    std::memcpy(end(), values.data(), values.size_bytes());
    size_ += values.size();
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return static_cast<T*>(mapping_.data()); }
  const T* data() const { return static_cast<const T*>(mapping_.data()); }
  // We index through a span, whose bounds a sanitized build checks. ASan cannot check a mapping.
  T& operator[](std::size_t index) { return std::span(data(), size_)[index]; }
  const T& operator[](std::size_t index) const { return std::span(data(), size_)[index]; }
  T& back() { return (*this)[size_ - 1]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

 private:
  Mapping mapping_;
  std::size_t size_ = 0;
};

}  // namespace inspector
