// Memory for the collector's own structures. It is part of the reservation and not from malloc, so
// it can be had in a pause, is never taken for a root, and is there when the system has no more.
#pragma once

#include <functional>
#include <map>
#include <new>
#include <utility>
#include <vector>

#include "libauto/os/memory.h"
#include "libauto/threads/monitor.h"

namespace libauto {

extern Monitor metadata_monitor;

void set_up_metadata(Range reserved);
// Zeroed. Running out is fatal: a root or a weak slot that is not recorded would lose a block.
void* allocate_metadata(std::size_t bytes);
// For a caller that can manage without the memory. It returns null rather than use the second half
// of the region, which is kept for tables.
void* try_allocate_metadata(std::size_t bytes);
void free_metadata(void* memory, std::size_t bytes);
// A lasting copy of a string; 0 for null.
Address copy_string(const void* text);

template <typename T, typename... Arguments>
T* make_metadata(Arguments&&... arguments) {
  return new (allocate_metadata(sizeof(T))) T(std::forward<Arguments>(arguments)...);
}
template <typename T>
void destroy_metadata(T* object) {
  object->~T();
  free_metadata(object, sizeof(T));
}

template <typename T>
struct MetadataAllocator {
  using value_type = T;
  MetadataAllocator() = default;
  template <typename Other>
  MetadataAllocator(const MetadataAllocator<Other>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_metadata(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { free_metadata(memory, count * sizeof(T)); }
  bool operator==(const MetadataAllocator&) const = default;
};

template <typename T>
using Vector = std::vector<T, MetadataAllocator<T>>;
template <typename Key, typename Value>
using Map = std::map<Key, Value, std::less<>, MetadataAllocator<std::pair<const Key, Value>>>;

}  // namespace libauto
