// Boehm GC's ordinary allocation calls.
#include "libauto/boehm/allocation.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstring>

namespace libauto::boehm {

using OutOfMemoryHandler = void* (*)(std::size_t bytes);
extern "C" OutOfMemoryHandler GC_oom_fn;

namespace {

constexpr Shape kNormal{AUTO_MEMORY_SCANNED};
constexpr Shape kAtomic{AUTO_MEMORY_UNSCANNED};
constexpr std::size_t kGranuleBytes = format::kGranuleBytes;
constexpr std::size_t kBatchBytes = 4096;

constexpr Shape uncollectable(Shape shape) {
  return {shape.memory_type | AUTO_RETAINED_BLOCK_TYPE, shape.type};
}

void* give_null(std::size_t /*bytes*/) { return nullptr; }

[[gnu::always_inline]] inline void* try_to_allocate(std::size_t bytes, Shape shape,
                                                    std::size_t alignment, const void* site) {
  // This load may be relaxed, because has_chores() or do_chores() has just acquired the zone.
  auto_zone_t* started = g_zone.load(std::memory_order_relaxed);
  // No pointer is needed to keep an uncollectable block alive.
  if ((shape.memory_type & AUTO_RETAINED_BLOCK_TYPE) == 0) bytes = padded(bytes);
  if (shape.type == 0 && alignment == kGranuleBytes) {
    return auto_private_allocate(started, bytes, shape.memory_type, site);
  }
  return auto_private_allocate_typed(started, bytes, alignment, shape.memory_type, shape.type,
                                     site);
}

[[gnu::cold, gnu::noinline]] void* out_of_memory(std::size_t bytes, Shape shape,
                                                 std::size_t alignment, const void* site) {
  // The collection that the allocation tried may have found finalizers due. Once they have run,
  // another collection can free their blocks.
  if (has_chores()) {
    attend_to_finalizers();
    if (void* block = try_to_allocate(bytes, shape, alignment, site)) return block;
  }
  warn("GC Warning: out of memory, with a heap of %lu MiB\n", figures().heap_bytes >> 20);
  return load(GC_oom_fn)(bytes);
}

[[gnu::noinline]] void do_chores() {
  zone();
  attend_to_finalizers();
}

[[gnu::always_inline]] inline void* allocate_inline(std::size_t bytes, Shape shape,
                                                    const void* site,
                                                    std::size_t alignment = kGranuleBytes) {
  if (has_chores()) [[unlikely]] {
    do_chores();
  }
  void* block = try_to_allocate(bytes, shape, alignment, site);
  return block != nullptr ? block : out_of_memory(bytes, shape, alignment, site);
}

// The collector aligns blocks up to a page. For more than that the result points into its block,
// which keeps the block alive.
void* allocate_aligned(std::size_t alignment, std::size_t bytes, const void* site) {
  if (alignment <= kGranuleBytes) return allocate(bytes, kNormal, site);
  if (alignment <= format::kPageBytes && std::has_single_bit(alignment)) {
    return allocate_inline(bytes, kNormal, site, alignment);
  }
  const std::size_t total = bytes > SIZE_MAX - alignment ? SIZE_MAX : bytes + alignment - 1;
  auto* block = static_cast<char*>(allocate(total, kNormal, site));
  if (block == nullptr) return nullptr;
  return block + (alignment - address_of(block) % alignment) % alignment;
}

void allocate_list(std::size_t bytes, Shape shape, void** list, const void* site) {
  if (has_chores()) do_chores();
  auto_private_allocate_list(zone(), bytes, shape.memory_type, shape.type,
                             kBatchBytes / std::max(bytes, kGranuleBytes), list, site);
}

}  // namespace

void* allocate(std::size_t bytes, Shape shape, const void* site) {
  return allocate_inline(bytes, shape, site);
}

char* copy_string(const char* text, std::size_t length, FunctionRef<void*(std::size_t)> allocate) {
  auto* copy = static_cast<char*>(allocate(length + 1));
  if (copy == nullptr) {
    errno = ENOMEM;
    return nullptr;
  }
  std::memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

char* base_of(const void* pointer) {
  auto_zone_t* started = g_zone.load(std::memory_order_acquire);
  if (started == nullptr) return nullptr;
  return static_cast<char*>(const_cast<void*>(auto_zone_base_pointer(started, pointer)));
}

void* reallocate(void* pointer, std::size_t bytes, const void* site) {
  if (pointer == nullptr) return allocate(bytes, kNormal, site);
  char* block = base_of(pointer);
  if (block == nullptr) fail("GC_realloc(%p): not an allocated block", pointer);
  auto_zone_t* started = zone();
  Shape shape{.type = auto_private_type_of(started, block)};
  if (is_debug_type(shape.type)) return debug_reallocate(block, bytes, nullptr, 0, site);
  if (bytes == 0) {
    auto_private_free(started, block, site);
    return nullptr;
  }
  const std::size_t room = block + auto_zone_size(started, block) - static_cast<char*>(pointer);
  if (padded(bytes) <= room && padded(bytes) >= room / 2) {
    // The part given up must hold nothing alive, and be zero if the block grows again.
    std::memset(static_cast<char*>(pointer) + bytes, 0, room - bytes);
    return pointer;
  }
  shape.memory_type = auto_zone_get_layout_type(started, block);
  if (auto_zone_retain_count(started, block) > 0) shape = uncollectable(shape);
  void* moved = allocate(bytes, shape, site);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, pointer, std::min(room, bytes));
  auto_private_free(started, block, site);
  return moved;
}

extern "C" {

void* GC_malloc(std::size_t bytes) { return allocate_inline(bytes, kNormal, CALL_SITE); }
void* GC_malloc_atomic(std::size_t bytes) { return allocate_inline(bytes, kAtomic, CALL_SITE); }
void* GC_malloc_uncollectable(std::size_t bytes) {
  return allocate_inline(bytes, uncollectable(kNormal), CALL_SITE);
}
void* GC_malloc_atomic_uncollectable(std::size_t bytes) {
  return allocate_inline(bytes, uncollectable(kAtomic), CALL_SITE);
}
void* GC_generic_malloc(std::size_t bytes, int kind) {
  return allocate(bytes, shape_of_kind(kind), CALL_SITE);
}
void* GC_generic_malloc_uncollectable(std::size_t bytes, int kind) {
  return allocate(bytes, uncollectable(shape_of_kind(kind)), CALL_SITE);
}

// With "ignore_off_page" a program promises to keep a pointer near the block's start. We have no
// use for that. The other names differ in libgc only in the free lists that they use.
[[gnu::alias("GC_malloc")]] void* GC_malloc_ignore_off_page(std::size_t bytes);
[[gnu::alias("GC_malloc")]] void* GC_malloc_stubborn(std::size_t bytes);
[[gnu::alias("GC_malloc_atomic")]] void* GC_malloc_atomic_ignore_off_page(std::size_t bytes);
[[gnu::alias("GC_generic_malloc")]] void* GC_generic_malloc_ignore_off_page(std::size_t, int kind);
[[gnu::alias("GC_generic_malloc")]] void* GC_generic_or_special_malloc(std::size_t, int kind);
[[gnu::alias("GC_generic_malloc")]] void* GC_malloc_kind(std::size_t bytes, int kind);
[[gnu::alias("GC_generic_malloc")]] void* GC_malloc_kind_global(std::size_t bytes, int kind);

// Ordinary blocks, linked through their first words; the program pops them itself.
void* GC_malloc_many(std::size_t bytes) {
  void* list = nullptr;
  allocate_list(padded(bytes), kNormal, &list, CALL_SITE);
  if (list != nullptr) return list;
  void* only = out_of_memory(bytes, kNormal, kGranuleBytes, CALL_SITE);
  // The program's handler may give memory that is not zeroed.
  if (only != nullptr) *static_cast<void**>(only) = nullptr;
  return only;
}

// Here the program adds any padding, and calls its handler if the list is empty.
void GC_generic_malloc_many(std::size_t bytes, int kind, void** list) {
  allocate_list(bytes, shape_of_kind(kind), list, CALL_SITE);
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
  if (text == nullptr) return nullptr;
  return copy_string(text, std::strlen(text),
                     [site = CALL_SITE](auto bytes) { return allocate(bytes, kAtomic, site); });
}

char* GC_strndup(const char* text, std::size_t most) {
  return copy_string(text, strnlen(text, most),
                     [site = CALL_SITE](auto bytes) { return allocate(bytes, kAtomic, site); });
}

void GC_free(void* block) {
  if (block != nullptr) auto_private_free(zone(), block, CALL_SITE);
}

void* GC_realloc(void* pointer, std::size_t bytes) { return reallocate(pointer, bytes, CALL_SITE); }

void* GC_base(void* pointer) { return base_of(pointer); }

// As in libgc, a free cell is part of the heap too.
int GC_is_heap_ptr(const void* pointer) {
  auto_zone_t* started = g_zone.load(std::memory_order_acquire);
  return started != nullptr && auto_private_is_in_span(started, pointer);
}

std::size_t GC_size(const void* pointer) { return auto_zone_size(zone(), base_of(pointer)); }

OutOfMemoryHandler GC_oom_fn = give_null;
void GC_set_oom_fn(OutOfMemoryHandler handler) { publish(GC_oom_fn, handler); }
OutOfMemoryHandler GC_get_oom_fn() { return load(GC_oom_fn); }

}  // extern "C"
}  // namespace libauto::boehm
