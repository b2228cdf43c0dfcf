// The zone that the C++ API uses by default, and the calls that act on a whole zone.
#pragma once

#include <atomic>
#include <cstddef>
#include <initializer_list>
#include <new>
#include <stdexcept>

#include "auto_zone.h"

// The allocating functions are always inlined, so that the allocation log sees a call on the user's
// line.
#define AUTOGC_INLINE __attribute__((always_inline, artificial)) inline

namespace autogc {
namespace detail {

[[noreturn]] __attribute__((noinline, cold)) inline void fail_out_of_memory() {
#ifdef __cpp_exceptions
  throw std::bad_alloc();
#else
  auto_fatal("autogc: out of memory");
#endif
}

template <class Exception>
[[noreturn]] __attribute__((noinline, cold)) void fail(const char* message) {
#ifdef __cpp_exceptions
  throw Exception(message);
#else
  auto_fatal("%s", message);
#endif
}

inline std::atomic<auto_zone_t*> known_default_zone{nullptr};

__attribute__((noinline, cold)) inline auto_zone_t* find_default_zone() {
  auto_zone_t* zone = auto_default_zone();
  if (zone == nullptr) fail<std::runtime_error>("autogc: the default zone could not be created");
  // Pairs with the load in default_zone().
  known_default_zone.store(zone, std::memory_order_release);
  return zone;
}

inline auto_zone_t* zone_of(const void* pointer) noexcept {
  return auto_zone_from_pointer(const_cast<void*>(pointer));
}

}  // namespace detail

// Made on first use. It is plain, unless use_barriers() came first.
inline auto_zone_t* default_zone() {
  auto_zone_t* zone = detail::known_default_zone.load(std::memory_order_acquire);
  return zone != nullptr ? zone : detail::find_default_zone();
}

namespace detail {

// The zone for what a container allocates: that of the first of these pointers which is in a block,
// or else the default zone.
inline auto_zone_t* zone_of_first(std::initializer_list<const void*> clues) {
  for (const void* clue : clues) {
    if (auto_zone_t* zone = clue != nullptr ? zone_of(clue) : nullptr) return zone;
  }
  return default_zone();
}

}  // namespace detail

// Makes the default zone barriered: collections become thread-local, generational and concurrent,
// and every pointer from one block to another must be a Member. Throws std::logic_error if the
// default zone is already in use without barriers.
inline void use_barriers() {
  if (!auto_set_default_zone_flags(0)) {
    detail::fail<std::logic_error>(
        "autogc::use_barriers() must be called before the default zone is first used");
  }
}

// A full collection. Its destructors have run when it returns, unless they are deferred.
inline void collect(auto_zone_t* zone = default_zone()) {
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
}

// While deferred, dead objects wait, with all that they reach, for run_destructors().
inline void defer_destructors(bool defer = true, auto_zone_t* zone = default_zone()) {
  auto_zone_defer_finalizers(zone, defer);
}

// Runs the deferred destructors on the calling thread, and returns how many.
inline std::size_t run_destructors(auto_zone_t* zone = default_zone()) {
  return auto_zone_run_finalizers(zone);
}

// Makes the calling thread's stack a root. Allocating does this, as does reading a Root or a Weak.
inline void register_thread(auto_zone_t* zone = default_zone()) { auto_zone_register_thread(zone); }

// Lets another thread use `object`, which the caller must keep alive meanwhile. A Root does both.
template <class T>
T* share(T* object) noexcept {
  if (auto_zone_t* zone = detail::zone_of(object)) auto_zone_share(zone, object);
  return object;
}

}  // namespace autogc
