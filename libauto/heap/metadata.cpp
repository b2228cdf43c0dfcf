#include "libauto/heap/metadata.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "auto_zone.h"
#include "libauto/os/virtual_memory.h"

namespace libauto {

constinit Monitor metadata_monitor("metadata");

namespace {

constexpr std::size_t kCommitBytes = 256 * kKiB;
// A chunk this large has pages of its own, which go back to the system when it is freed.
constexpr std::size_t kSmallestDiscardedBytes = 64 * kKiB;

Range region;
Address unused_begin;
Address committed_end;
// Lists of free chunks, indexed by the logarithm of their size. A chunk's first word links it to
// the next, and the rest of it is zero.
Address free_chunks[64];

unsigned order_of(std::size_t bytes) {
  return std::bit_width(std::max<std::size_t>(bytes, 16) - 1);
}

void* allocate_below(Address limit, std::size_t bytes) {
  const unsigned order = order_of(bytes);
  const DataLock lock(metadata_monitor);
  if (const Address chunk = free_chunks[order]; chunk != 0) {
    free_chunks[order] = std::exchange(*pointer_to<Address>(chunk), 0);
    return pointer_to(chunk);
  }
  bytes = std::size_t{1} << order;
  const Address chunk =
      round_up(unused_begin, bytes >= kSmallestDiscardedBytes ? kSystemPageBytes
                                                              : std::min(bytes, kCacheLineBytes));
  if (chunk + bytes > limit) return nullptr;
  if (chunk + bytes > committed_end) {
    const Address end = std::min(round_up(chunk + bytes, kCommitBytes), region.end);
    if (!commit_memory({committed_end, end})) return nullptr;
    committed_end = end;
  }
  unused_begin = chunk + bytes;
  return pointer_to(chunk);
}

}  // namespace

void set_up_metadata(Range reserved) {
  region = reserved;
  unused_begin = committed_end = reserved.begin;
}

void* allocate_metadata(std::size_t bytes) {
  void* memory = allocate_below(region.end, bytes);
  if (memory == nullptr) auto_fatal("out of memory for the collector's tables");
  return memory;
}

void* try_allocate_metadata(std::size_t bytes) {
  return allocate_below(region.begin + region.size() / 2, bytes);
}

void free_metadata(void* memory, std::size_t bytes) {
  if (memory == nullptr) return;
  const unsigned order = order_of(bytes);
  const Range chunk{address_of(memory), address_of(memory) + (std::size_t{1} << order)};
  if (chunk.size() < kSmallestDiscardedBytes || !discard_memory(chunk))
    std::memset(memory, 0, bytes);
  const DataLock lock(metadata_monitor);
  *static_cast<Address*>(memory) = std::exchange(free_chunks[order], address_of(memory));
}

Address copy_string(const void* text) {
  if (text == nullptr) return 0;
  const std::size_t bytes = std::strlen(static_cast<const char*>(text)) + 1;
  return address_of(std::memcpy(allocate_metadata(bytes), text, bytes));
}

}  // namespace libauto
