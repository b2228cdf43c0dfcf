// Addresses, ranges, and the accesses to memory that other threads or a signal handler may see.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "libauto/format/arena.h"

namespace libauto {

using format::Address;
inline constexpr std::size_t kWordBytes = 8;
inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

struct Range {
  Address begin = 0;
  Address end = 0;

  std::size_t size() const { return end - begin; }
  bool contains(Address address) const { return address >= begin && address < end; }
};

inline Address address_of(const volatile void* pointer) {
  return reinterpret_cast<Address>(pointer);
}
template <typename T = void>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);
}

constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t unit) {
  return value / unit * unit;
}
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return round_down(value + unit - 1, unit);
}

// The published structs have plain fields, so atomicity belongs to the access and not to the type.
//
// peek() and poke() are relaxed: they order nothing. load() acquires and publish() releases, and a
// comment at each pair names the partner. There is one standing exception. A publish() or a
// compiler_fence() with no such comment keeps a part of the published format whole for an
// inspector, which may stop the thread at any instruction. That reader has no load to pair with.
template <typename T>
T load(const T& place, int order = __ATOMIC_ACQUIRE) {
  T value;
  __atomic_load(&place, &value, order);
  return value;
}
template <typename T>
T peek(const T& place) {
  return load(place, __ATOMIC_RELAXED);
}
template <typename T>
void publish(T& place, std::type_identity_t<T> value) {
  __atomic_store(&place, &value, __ATOMIC_RELEASE);
}
template <typename T>
void poke(T& place, std::type_identity_t<T> value) {
  __atomic_store(&place, &value, __ATOMIC_RELAXED);
}
template <typename T>
bool compare_and_swap(T& place, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return __atomic_compare_exchange(&place, &expected, &value, false, __ATOMIC_SEQ_CST,
                                   __ATOMIC_SEQ_CST);
}
// These return the new value. Unless a comment names a partner, they only keep a count exact.
template <typename T>
T add(T& place, std::type_identity_t<T> amount) {
  return __atomic_add_fetch(&place, amount, __ATOMIC_SEQ_CST);
}
template <typename T>
T subtract(T& place, std::type_identity_t<T> amount) {
  return __atomic_sub_fetch(&place, amount, __ATOMIC_SEQ_CST);
}

// Orders this thread against its own signal handler, and against a debugger that stops it.
inline void compiler_fence() { std::atomic_signal_fence(std::memory_order_seq_cst); }

// Makes the compiler hold exactly this value here, where a conservative scan can see it.
template <typename T>
void keep_visible(T& value) {
  asm volatile("" : "+r"(value) : : "memory");
}

// Reads a word of the program's memory, whatever its type, even while another thread writes it. The
// read is volatile and not atomic, because TSan checks atomic loads even where it is turned off.
__attribute__((no_sanitize("address", "thread"))) inline Address read_word(Address slot) {
  using AnyWord [[gnu::may_alias]] = Address;
  return *reinterpret_cast<const volatile AnyWord*>(slot);
}
// A release store, so that a thread that loads this pointer sees the block as we left it. Its
// partner is the program's own load, or a marker's read_word().
inline void write_word(Address slot, Address value) { publish(*pointer_to<Address>(slot), value); }

}  // namespace libauto
