// The part of the C++ API that the benchmarks use, as a user of Boehm GC would write it: plain
// pointers, no barriers, no registered roots. With it, both sides compile the same source.
#pragma once

#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_allocator.h>

#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace autogc {

template <class T>
struct is_pointer_free : std::is_arithmetic<T> {};

template <class T>
using Member = T*;

template <class T>
using Array = std::vector<T, gc_allocator<T>>;

template <class T, class... Arguments>
__attribute__((always_inline)) inline T* make(Arguments&&... arguments) {
  void* block = is_pointer_free<T>::value ? GC_MALLOC_ATOMIC(sizeof(T)) : GC_MALLOC(sizeof(T));
  if (block == nullptr) throw std::bad_alloc();
  if constexpr (std::is_aggregate_v<T>) {
    return ::new (block) T{std::forward<Arguments>(arguments)...};
  } else {
    return ::new (block) T(std::forward<Arguments>(arguments)...);
  }
}

// A Root may be in malloc memory, which Boehm GC does not scan. So it keeps its pointer in an
// uncollectable block.
template <class T>
class Root {
 public:
  Root() = default;
  Root(const Root&) = delete;
  Root& operator=(T* pointer) {
    if (slot_ == nullptr) slot_ = static_cast<T**>(GC_MALLOC_UNCOLLECTABLE(sizeof(T*)));
    *slot_ = pointer;
    return *this;
  }
  ~Root() { GC_FREE(slot_); }
  operator T*() const { return slot_ != nullptr ? *slot_ : nullptr; }

 private:
  T** slot_ = nullptr;
};

// This Weak works only on one thread, and only as a field of a block.
template <class T>
class Weak {
 public:
  explicit Weak(T* pointer) {
    if (pointer == nullptr) return;
    hidden_ = GC_HIDE_POINTER(pointer);
    GC_GENERAL_REGISTER_DISAPPEARING_LINK(reinterpret_cast<void**>(&hidden_), pointer);
  }
  T* get() const { return hidden_ != 0 ? static_cast<T*>(GC_REVEAL_POINTER(hidden_)) : nullptr; }

 private:
  GC_hidden_pointer hidden_ = 0;
};

inline void collect() { GC_gcollect(); }
inline void register_thread() {}  // gc.h redirects pthread_create, which registers the thread.

template <class T>
T* share(T* object) {
  return object;
}

}  // namespace autogc
