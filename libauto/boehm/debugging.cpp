// What a build with -DGC_DEBUG calls, and the search for leaks and for writes past a block's end.
//
// libgc puts a header before such an object. We put a trailer at the end of its cell instead, so
// the program's pointer is the block's address, and the inspector sees the object as any other. The
// first such allocation turns the allocation log on, which gives every block a site.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libauto/boehm/allocation.h"

namespace libauto::boehm {
namespace {

// These bytes follow the object, as far as its cell has room.
constexpr char kGuardByte = '\xa5';
constexpr std::size_t kFewestGuardBytes = 8;
constexpr std::size_t kMostGuardBytes = 64;

struct Trailer {
  const char* file;
  Word line;
  std::size_t bytes;
  Word seal;  // 0 until the rest and the guard bytes are written.
};

std::atomic<bool> g_has_debug_blocks{false};

class DebugBlock {
 public:
  DebugBlock(void* block, std::size_t cell_bytes)
      : block_(static_cast<char*>(block)),
        trailer_(*reinterpret_cast<Trailer*>(block_ + cell_bytes - sizeof(Trailer))) {}
  explicit DebugBlock(void* block) : DebugBlock(block, auto_zone_size(zone(), block)) {}

  void seal(const char* file, int line, std::size_t bytes) {
    trailer_ = {file != nullptr ? file : "unknown", static_cast<Word>(line), bytes, 0};
    std::fill(block_ + bytes, guard_end(), kGuardByte);
    // A pause may park this thread anywhere, and then checks only blocks that have a seal.
    compiler_fence();
    trailer_.seal = expected_seal();
  }

  bool has_seal() const { return trailer_.seal != 0; }
  bool has_whole_trailer() const { return trailer_.seal == expected_seal(); }
  std::size_t bytes() const { return has_whole_trailer() ? trailer_.bytes : room(); }

  // The first byte that the program should not have written, or null.
  const void* find_damage() const {
    if (!has_whole_trailer()) return &trailer_;
    const char* changed = std::find_if(block_ + trailer_.bytes, guard_end(),
                                       [](char byte) { return byte != kGuardByte; });
    return changed != guard_end() ? changed : nullptr;
  }

  // We mend the block afterwards, so that each write is reported once.
  void report_damage() {
    const Trailer was = has_whole_trailer() ? trailer_ : Trailer{"<smashed>", 0, room(), 0};
    report("%p in or near object at %p (%s:%lu, sz=%zu)\n", find_damage(),
           static_cast<void*>(block_), was.file, was.line, was.bytes);
    seal(was.file, static_cast<int>(was.line), was.bytes);
  }

  void report_leak(const char* description) const {
    report("%p (%s:%lu, sz=%zu, %s)\n", static_cast<void*>(block_), trailer_.file, trailer_.line,
           trailer_.bytes, description);
  }

 private:
  std::size_t room() const { return reinterpret_cast<char*>(&trailer_) - block_; }
  char* guard_end() const { return block_ + std::min(trailer_.bytes + kMostGuardBytes, room()); }
  // The top bit keeps this from being 0, or from looking like a pointer.
  Word expected_seal() const {
    const Word mixed = address_of(block_) ^ address_of(trailer_.file) * 3 ^ trailer_.line << 40;
    return (mixed ^ trailer_.bytes * 0x9e3779b97f4a7c15) | Word{1} << 63;
  }

  char* block_;
  Trailer& trailer_;
};

// In a pause. Reports the blocks for which `is_meant` holds, under a heading with their number.
std::size_t report_blocks(const char* heading, const char* what,
                          FunctionRef<bool(const auto_private_block&)> is_meant,
                          FunctionRef<void(const auto_private_block&)> report_one) {
  std::size_t count = 0;
  auto_private_for_each_block(zone(), [&](const auto& block) { count += is_meant(block) ? 1 : 0; });
  if (count == 0) return 0;
  report("%s %zu %s objects:\n", heading, count, what);
  auto_private_for_each_block(zone(), [&](const auto_private_block& block) {
    if (is_meant(block)) report_one(block);
  });
  return count;
}

bool is_damaged(const auto_private_block& block) {
  if (!is_debug_type(block.type)) return false;
  const DebugBlock checked(block.address, block.bytes);
  return checked.has_seal() && checked.find_damage() != nullptr;
}

void report_leak(const auto_private_block& block) {
  char description[kDescriptionBytes];
  describe(block.address, description);
  if (is_debug_type(block.type)) {
    const DebugBlock leaked(block.address, block.bytes);
    if (leaked.has_whole_trailer()) return leaked.report_leak(description);
  }
  report("object at %p of appr. %zu bytes (%s)\n", block.address, block.bytes, description);
}

void check_and_free(void* pointer, const void* site) {
  if (pointer == nullptr) return;
  if (base_of(pointer) != pointer) {
    if (base_of(pointer) != nullptr || !figures().arena.contains(address_of(pointer))) {
      fail("GC_debug_free(%p): not the start of an allocated block", pointer);
    }
    return report("GC_debug_free: found previously deallocated (?) object at %p\n", pointer);
  }
  if (is_debug_type(auto_private_type_of(zone(), pointer))) {
    if (DebugBlock block(pointer); block.find_damage() != nullptr) {
      report("GC_debug_free: found smashed location at ");
      block.report_damage();
    }
  }
  auto_private_free(zone(), pointer, site);
}

void* reallocate_any(void* pointer, std::size_t bytes, const char* file, int line,
                     const void* site) {
  if (pointer == nullptr) return debug_allocate(bytes, kNormalKind, file, line, site);
  if (base_of(pointer) != pointer || !is_debug_type(auto_private_type_of(zone(), pointer))) {
    return reallocate(pointer, bytes, site);
  }
  return debug_reallocate(pointer, bytes, file, line, site);
}

}  // namespace

void* debug_allocate(std::size_t bytes, int kind, const char* file, int line, const void* site) {
  const Shape shape = debug_shape_of_kind(kind);
  if (!g_has_debug_blocks && !g_has_debug_blocks.exchange(true)) auto_private_log_allocations();
  constexpr std::size_t kExtraBytes = kFewestGuardBytes + sizeof(Trailer);
  void* block = allocate(std::min(bytes, SIZE_MAX - kExtraBytes) + kExtraBytes, shape, site);
  // The program's handler of a lack of memory may have given some other memory.
  if (auto_private_type_of(zone(), block) == shape.type) DebugBlock(block).seal(file, line, bytes);
  return block;
}

void* debug_reallocate(void* block, std::size_t bytes, const char* file, int line,
                       const void* site) {
  void* moved = nullptr;
  if (bytes != 0) {
    moved = debug_allocate(bytes, kind_of(block), file, line, site);
    if (moved == nullptr) return nullptr;
    std::memcpy(moved, block, std::min(bytes, DebugBlock(block).bytes()));
  }
  check_and_free(block, site);
  return moved;
}

void check_blocks() {
  std::size_t errors = 0;
  if (g_has_debug_blocks) {
    errors +=
        report_blocks("GC_check_heap_block: found", "smashed heap", &is_damaged,
                      [](const auto& it) { DebugBlock(it.address, it.bytes).report_damage(); });
  }
  if (GC_find_leak != 0) {
    errors += report_blocks(
        "Found", "leaked", [](const auto& block) { return !block.is_marked; }, &report_leak);
  }
  if (errors != 0 && std::getenv("GC_ABORT_ON_LEAK") != nullptr) {
    fail("there are leaked or smashed objects, and GC_ABORT_ON_LEAK is set");
  }
}

extern "C" {

int GC_find_leak = 0;
void GC_set_find_leak(int on) { GC_find_leak = on; }
int GC_get_find_leak() { return GC_find_leak; }

std::size_t GC_debug_header_size = 0;
std::size_t GC_get_debug_header_size() { return 0; }

void* GC_debug_malloc(std::size_t bytes, const char* file, int line) {
  return debug_allocate(bytes, kNormalKind, file, line, CALL_SITE);
}
void* GC_debug_malloc_atomic(std::size_t bytes, const char* file, int line) {
  return debug_allocate(bytes, kAtomicKind, file, line, CALL_SITE);
}
void* GC_debug_malloc_uncollectable(std::size_t bytes, const char* file, int line) {
  return debug_allocate(bytes, kUncollectableKind, file, line, CALL_SITE);
}
void* GC_debug_malloc_atomic_uncollectable(std::size_t bytes, const char* file, int line) {
  return debug_allocate(bytes, kAtomicUncollectableKind, file, line, CALL_SITE);
}
void* GC_debug_generic_or_special_malloc(std::size_t bytes, int kind, const char* file, int line) {
  return debug_allocate(bytes, kind, file, line, CALL_SITE);
}
void* GC_debug_malloc_replacement(std::size_t bytes) {
  return debug_allocate(bytes, kNormalKind, nullptr, 0, CALL_SITE);
}

using DebugAllocator = void*(std::size_t bytes, const char* file, int line);
[[gnu::alias("GC_debug_malloc")]] DebugAllocator GC_debug_malloc_ignore_off_page;
[[gnu::alias("GC_debug_malloc")]] DebugAllocator GC_debug_malloc_stubborn;
[[gnu::alias("GC_debug_malloc_atomic")]] DebugAllocator GC_debug_malloc_atomic_ignore_off_page;

char* GC_debug_strndup(const char* text, std::size_t most, const char* file, int line) {
  return copy_string(text, strnlen(text, most), [&, site = CALL_SITE](std::size_t bytes) {
    return debug_allocate(bytes, kAtomicKind, file, line, site);
  });
}

char* GC_debug_strdup(const char* text, const char* file, int line) {
  if (text == nullptr) return nullptr;
  return copy_string(text, std::strlen(text), [&, site = CALL_SITE](std::size_t bytes) {
    return debug_allocate(bytes, kAtomicKind, file, line, site);
  });
}

void* GC_debug_realloc(void* pointer, std::size_t bytes, const char* file, int line) {
  return reallocate_any(pointer, bytes, file, line, CALL_SITE);
}
void* GC_debug_realloc_replacement(void* pointer, std::size_t bytes) {
  return reallocate_any(pointer, bytes, nullptr, 0, CALL_SITE);
}

void GC_debug_free(void* pointer) { check_and_free(pointer, CALL_SITE); }

}  // extern "C"
}  // namespace libauto::boehm
