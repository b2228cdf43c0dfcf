#include "libauto/os/malloc_memory.h"

#include <malloc.h>

#include <cstdlib>

#include "libauto/os/virtual_memory.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] int __sanitizer_get_ownership(
    const volatile void* pointer);
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t
__sanitizer_get_current_allocated_bytes();

// These are weak so that a static program with a malloc of its own does not link glibc's as well.
#pragma weak mallinfo2
#pragma weak malloc_trim

namespace libauto {
namespace {

// A chunk of glibc's starts two words before the pointer. The second holds its size and three
// flags.
constexpr std::size_t kHeaderBytes = 2 * kWordBytes;
constexpr std::size_t kSmallestChunkBytes = 32;
enum ChunkFlag : Address { kPreviousInUse = 1, kOwnMapping = 2, kThreadArena = 4, kAllFlags = 7 };

struct Chunk {
  // `bytes` stays 0 unless the header can be read, and holds a size that a chunk can have.
  explicit Chunk(Address address) : begin(address) {
    if (!is_readable({begin, begin + kHeaderBytes})) return;
    const Address word = read_word(begin + kWordBytes);
    flags = word & kAllFlags;
    if (word < kAddressSpaceBytes && (word - flags) % kHeaderBytes == 0) bytes = word - flags;
  }

  Address begin;
  Address flags = 0;
  std::size_t bytes = 0;
};

bool has_glibc_headers(Address address) {
  const Chunk chunk(address - kHeaderBytes);
  if (chunk.bytes < kSmallestChunkBytes) return false;
  if ((chunk.flags & kOwnMapping) != 0) {
    // The header's first word says how far into its mapping the chunk starts. Newer versions keep a
    // flag in that word's low bit, and leave the mapping's last two words out of the size.
    const Address mapping = chunk.begin - (read_word(chunk.begin) & ~Address{1});
    const Address end = chunk.begin + chunk.bytes;
    return (chunk.flags & kThreadArena) == 0 && mapping <= chunk.begin &&
           mapping % kSystemPageBytes == 0 && round_up(end, kSystemPageBytes) - end <= kHeaderBytes;
  }
  const Chunk next(chunk.begin + chunk.bytes);
  const Address impossible = kOwnMapping | (~chunk.flags & kThreadArena);
  return next.bytes != 0 && (next.flags & kPreviousInUse) != 0 && (next.flags & impossible) == 0;
}

bool malloc_is_glibcs() {
  void* const probe = std::malloc(1);
  const bool has_header =
      Chunk(address_of(probe) - kHeaderBytes).bytes == malloc_usable_size(probe) + kWordBytes;
  std::free(probe);
  return has_header;
}

}  // namespace

std::size_t malloc_bytes_at(Address address) {
  void* const pointer = pointer_to(address);
  if (__sanitizer_get_ownership != nullptr) {
    return __sanitizer_get_ownership(pointer) != 0 ? malloc_usable_size(pointer) : 0;
  }
  if (address % kHeaderBytes != 0 || !is_readable({address, address + kWordBytes})) return 0;
  if (!has_glibc_headers(address) && malloc_is_glibcs()) return 0;
  const std::size_t bytes = malloc_usable_size(pointer);
  return is_readable({address, address + bytes}) ? bytes : 0;
}

std::optional<MallocTotals> malloc_totals() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return MallocTotals{__sanitizer_get_current_allocated_bytes()};
  }
  if (&mallinfo2 == nullptr) return std::nullopt;
  const struct mallinfo2 totals = mallinfo2();
  // If another malloc has replaced glibc's, that has never been used.
  if (totals.arena + totals.hblkhd == 0) return std::nullopt;
  return MallocTotals{totals.uordblks + totals.hblkhd, totals.fordblks};
}

void trim_malloc() {
  if (&malloc_trim != nullptr) malloc_trim(0);
}

}  // namespace libauto
