#include "debugger/support/flat_array.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace inspector {
namespace {

void* map(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void* remap(void* data, std::size_t old_bytes, std::size_t bytes) {
#ifdef LIBAUTO_UNDER_TSAN
  // TSan does not follow mremap. If a second array later got the address that the first had moved
  // away from, TSan would take the two for one and report false races.
  void* copy = map(bytes);
  if (copy == MAP_FAILED) return copy;
  std::memcpy(copy, data, old_bytes);
  munmap(data, old_bytes);
  return copy;
#else
  return mremap(data, old_bytes, bytes, MREMAP_MAYMOVE);
#endif
}

// We run inside debuggers, and GDB aborts when an allocation of its own fails. So a large array
// must not take the last of the address space.
bool leaves_room_for_host(std::size_t more_bytes) {
  constexpr std::size_t kRoomBytes = std::size_t{16} << 20;
  void* trial = map(more_bytes + kRoomBytes);
  if (trial == MAP_FAILED) return false;
  munmap(trial, more_bytes + kRoomBytes);
  return true;
}

}  // namespace

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

void Mapping::grow(std::size_t at_least_bytes) {
  constexpr std::size_t kPageBytes = 4096;
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  if (at_least_bytes > std::size_t{1} << 46) throw std::bad_alloc();
  std::size_t bytes = std::max(at_least_bytes, bytes_ + bytes_ / 2);
  const std::size_t unit = bytes >= kHugePageBytes ? kHugePageBytes : kPageBytes;
  bytes = (bytes + unit - 1) / unit * unit;
  if (unit == kHugePageBytes && !leaves_room_for_host(bytes - bytes_)) throw std::bad_alloc();
  void* data = data_ == nullptr ? map(bytes) : remap(data_, bytes_, bytes);
  if (data == MAP_FAILED) throw std::bad_alloc();
  if (unit == kHugePageBytes) madvise(data, bytes, MADV_HUGEPAGE);
  data_ = data;
  bytes_ = bytes;
}

}  // namespace inspector
