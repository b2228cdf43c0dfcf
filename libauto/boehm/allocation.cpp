// Boehm GC's allocation calls. Each passes on its own return address, so that a block's allocation
// site is in the program and not here.
#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libauto/boehm/drop_in.h"

#define CALL_SITE __builtin_return_address(0)

namespace libauto::boehm {
namespace {

constexpr auto_memory_type_t kNormal = AUTO_MEMORY_SCANNED;
constexpr auto_memory_type_t kAtomic = AUTO_MEMORY_UNSCANNED;
constexpr auto_memory_type_t kUncollectable = AUTO_RETAINED_BLOCK_TYPE;
constexpr std::size_t kGranuleBytes = format::kGranuleBytes;

using OutOfMemoryHandler = void* (*)(std::size_t bytes);

void* give_null(std::size_t /*bytes*/) { return nullptr; }

std::atomic<OutOfMemoryHandler> g_out_of_memory_handler{give_null};

// One byte more, so that a pointer just past the end still keeps the block alive.
std::size_t padded(std::size_t bytes) {
  return bytes + (GC_all_interior_pointers != 0 && bytes != SIZE_MAX ? 1 : 0);
}

[[gnu::cold, gnu::noinline]] void* out_of_memory(std::size_t bytes, auto_memory_type_t type,
                                                 const void* site) {
  // The collection that the allocation tried may have found finalizers due. Once they have run,
  // another collection can free their blocks.
  if (has_chores()) {
    attend_to_finalizers();
    if (void* block = auto_private_allocate(zone(), padded(bytes), type, site)) return block;
  }
  warn("GC Warning: out of memory, with a heap of %lu MiB\n", figures().heap_bytes >> 20);
  return g_out_of_memory_handler.load()(bytes);
}

[[gnu::noinline]] void do_chores() {
  zone();
  attend_to_finalizers();
}

[[gnu::always_inline]] inline void* allocate(std::size_t bytes, auto_memory_type_t type,
                                             const void* site) {
  if (has_chores()) [[unlikely]] {
    do_chores();
  }
  // This load may be relaxed, because has_chores() or do_chores() has just acquired the zone.
  void* block =
      auto_private_allocate(g_zone.load(std::memory_order_relaxed), padded(bytes), type, site);
  return block != nullptr ? block : out_of_memory(bytes, type, site);
}

char* copy_string(const char* text, std::size_t length, const void* site) {
  auto* copy = static_cast<char*>(allocate(length + 1, kAtomic, site));
  if (copy == nullptr) {
    errno = ENOMEM;
    return nullptr;
  }
  std::memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

// The result may point into its block, which keeps the block alive.
void* allocate_aligned(std::size_t alignment, std::size_t bytes, const void* site) {
  if (alignment <= kGranuleBytes) return allocate(bytes, kNormal, site);
  const std::size_t total = bytes > SIZE_MAX - alignment ? SIZE_MAX : bytes + alignment - 1;
  auto* block = static_cast<char*>(allocate(total, kNormal, site));
  if (block == nullptr) return nullptr;
  return block + (alignment - reinterpret_cast<std::uintptr_t>(block) % alignment) % alignment;
}

char* base_of(const void* pointer) {
  auto_zone_t* started = g_zone.load(std::memory_order_acquire);
  if (started == nullptr) return nullptr;
  return static_cast<char*>(const_cast<void*>(auto_zone_base_pointer(started, pointer)));
}

}  // namespace

extern "C" {

void* GC_malloc(std::size_t bytes) { return allocate(bytes, kNormal, CALL_SITE); }
void* GC_malloc_atomic(std::size_t bytes) { return allocate(bytes, kAtomic, CALL_SITE); }
void* GC_malloc_uncollectable(std::size_t bytes) {
  return allocate(bytes, kNormal | kUncollectable, CALL_SITE);
}
void* GC_malloc_atomic_uncollectable(std::size_t bytes) {
  return allocate(bytes, kAtomic | kUncollectable, CALL_SITE);
}

// With these two a program promises to keep a pointer near the block's start. We have no use for
// that.
void* GC_malloc_ignore_off_page(std::size_t bytes) { return allocate(bytes, kNormal, CALL_SITE); }
void* GC_malloc_atomic_ignore_off_page(std::size_t bytes) {
  return allocate(bytes, kAtomic, CALL_SITE);
}

// Ordinary blocks, linked through their first words; the program pops them itself.
void* GC_malloc_many(std::size_t bytes) {
  constexpr std::size_t kBatchBytes = 4096;
  const void* site = CALL_SITE;
  if (has_chores()) do_chores();
  const std::size_t each = padded(bytes);
  const std::size_t most = kBatchBytes / std::max(each, kGranuleBytes);
  if (void* list = auto_private_allocate_list(zone(), each, most, site)) return list;
  void* only = out_of_memory(bytes, kNormal, site);
  // The program's handler may give memory that is not zeroed.
  if (only != nullptr) *static_cast<void**>(only) = nullptr;
  return only;
}

void* GC_memalign(std::size_t alignment, std::size_t bytes) {
  return allocate_aligned(alignment, bytes, CALL_SITE);
}

int GC_posix_memalign(void** result, std::size_t alignment, std::size_t bytes) {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) return EINVAL;
  *result = allocate_aligned(alignment, bytes, CALL_SITE);
  return *result != nullptr ? 0 : ENOMEM;
}

char* GC_strdup(const char* text) {
  return text == nullptr ? nullptr : copy_string(text, std::strlen(text), CALL_SITE);
}

char* GC_strndup(const char* text, std::size_t most) {
  return copy_string(text, strnlen(text, most), CALL_SITE);
}

void GC_free(void* block) {
  if (block != nullptr) auto_private_free(zone(), block, CALL_SITE);
}

void* GC_realloc(void* pointer, std::size_t bytes) {
  if (pointer == nullptr) return allocate(bytes, kNormal, CALL_SITE);
  char* block = base_of(pointer);
  if (block == nullptr) auto_fatal("GC_realloc(%p): not an allocated block", pointer);
  auto_zone_t* started = zone();
  if (bytes == 0) {
    auto_private_free(started, block, CALL_SITE);
    return nullptr;
  }
  const std::size_t room = block + auto_zone_size(started, block) - static_cast<char*>(pointer);
  if (padded(bytes) <= room && padded(bytes) >= room / 2) {
    // The part given up must hold nothing alive, and be zero if the block grows again.
    std::memset(static_cast<char*>(pointer) + bytes, 0, room - bytes);
    return pointer;
  }
  const auto_memory_type_t type = auto_zone_get_layout_type(started, block) |
                                  (auto_zone_retain_count(started, block) > 0 ? kUncollectable : 0);
  void* moved = allocate(bytes, type, CALL_SITE);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, pointer, std::min(room, bytes));
  auto_private_free(started, block, CALL_SITE);
  return moved;
}

void* GC_base(void* pointer) { return base_of(pointer); }
int GC_is_heap_ptr(const void* pointer) { return base_of(pointer) != nullptr; }
std::size_t GC_size(const void* pointer) { return auto_zone_size(zone(), base_of(pointer)); }

void GC_set_oom_fn(OutOfMemoryHandler handler) { g_out_of_memory_handler = handler; }
OutOfMemoryHandler GC_get_oom_fn() { return g_out_of_memory_handler; }

void GC_abort_on_oom() {
  std::fputs("libgc: an allocation failed for lack of memory\n", stderr);
  std::exit(EXIT_FAILURE);
}

}  // extern "C"
}  // namespace libauto::boehm
