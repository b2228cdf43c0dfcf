// Boehm GC's kinds of object. A kind that the program adds is a type of the collector's, so a block
// knows its kind without a header.
#include <cstdio>
#include <cstdlib>

#include "libauto/boehm/allocation.h"

namespace libauto::boehm {
namespace {

constexpr int kMostKinds = 64;
// The descriptor that says: look in the second word of what the block's first word points at.
constexpr Word kDescriptorInVtable = -Word{0x18} | 3;

struct KindRecord {
  Word descriptor = 0;
  bool adds_size = false;
  Shape shape;
  std::atomic<std::uint16_t> debug_type{0};  // 0 until it is first needed.
  std::atomic<void (*)(void* block, char* text)> describe{nullptr};
};

struct TypeRecord {
  std::uint8_t kind : 7;  // 0 for a type that is no kind's, too.
  std::uint8_t is_debug : 1;
};

// An entry is written under the lock, before anything that could lead another thread to it.
constinit KindRecord g_kinds[kMostKinds] = {
    {0, false, {AUTO_MEMORY_UNSCANNED}},
    {0, true, {AUTO_MEMORY_SCANNED}},
    {0, true, {auto_memory_type_t{AUTO_MEMORY_SCANNED} | AUTO_RETAINED_BLOCK_TYPE}},
    {0, false, {auto_memory_type_t{AUTO_MEMORY_UNSCANNED} | AUTO_RETAINED_BLOCK_TYPE}}};
std::atomic<int> g_kind_count{kAtomicUncollectableKind + 1};
TypeRecord g_types[format::kHasSite];

KindRecord& record_of(int kind) {
  if (kind < 0 || kind >= g_kind_count) fail("%d is no kind of object", kind);
  return g_kinds[kind];
}

int add_kind(Word descriptor, bool adds_size) {
  zone();
  const Locked locked;
  const int kind = g_kind_count;
  if (kind == kMostKinds) fail("more than %d kinds of object", kMostKinds);
  KindRecord& record = g_kinds[kind];
  record.descriptor = descriptor;
  record.adds_size = adds_size;
  record.shape = add_shape(descriptor, adds_size);
  g_types[record.shape.type] = {static_cast<std::uint8_t>(kind), false};
  g_kind_count = kind + 1;
  return kind;
}

void* with_vtable(void* block, void* vtable) {
  if (block != nullptr) *static_cast<void**>(block) = vtable;
  return block;
}

}  // namespace

Shape shape_of_kind(int kind) { return record_of(kind).shape; }

Shape debug_shape_of_kind(int kind) {
  KindRecord& record = record_of(kind);
  if (record.debug_type == 0) {
    zone();
    const Locked locked;
    if (record.debug_type == 0) {
      const std::uint16_t type = add_shape(record.descriptor, record.adds_size).type;
      g_types[type] = {static_cast<std::uint8_t>(kind), true};
      record.debug_type = type;
    }
  }
  return {record.shape.memory_type, record.debug_type};
}

bool is_debug_type(std::uint16_t type) { return g_types[type].is_debug != 0; }

int kind_of(void* block) {
  if (const int kind = g_types[auto_private_type_of(zone(), block)].kind) return kind;
  const bool is_atomic = auto_zone_get_layout_type(zone(), block) == AUTO_MEMORY_UNSCANNED;
  if (auto_zone_retain_count(zone(), block) == 0) return is_atomic ? kAtomicKind : kNormalKind;
  return is_atomic ? kAtomicUncollectableKind : kUncollectableKind;
}

void describe(void* block, char* text) {
  constexpr const char* kNames[] = {"PTRFREE", "NORMAL", "UNCOLLECTABLE", "ATOMIC_UNCOLLECTABLE"};
  const int kind = kind_of(block);
  if (const auto function = g_kinds[kind].describe.load()) {
    std::memset(text, 0, kDescriptionBytes);
    function(block, text);
  } else if (kind <= kAtomicUncollectableKind) {
    std::snprintf(text, kDescriptionBytes, "%s", kNames[kind]);
  } else {
    std::snprintf(text, kDescriptionBytes, "kind=%d", kind);
  }
}

extern "C" {

// A program only hands this on to GC_new_kind. The lists stay empty, as they may in libgc.
void** GC_new_free_list() {
  constexpr std::size_t kLists = 129;
  void* lists = std::calloc(kLists, sizeof(void*));
  if (lists == nullptr) fail("no memory for a kind's free lists");
  return static_cast<void**>(lists);
}

// The blocks of every such kind are cleared.
unsigned GC_new_kind(void** /*free_lists*/, Word descriptor, int adds_size, int /*clears*/) {
  return add_kind(descriptor, adds_size != 0);
}

[[gnu::alias("GC_new_free_list")]] void** GC_new_free_list_inner();
[[gnu::alias("GC_new_kind")]] unsigned GC_new_kind_inner(void**, Word, int, int);

int GC_get_kind_and_size(const void* pointer, std::size_t* bytes) {
  char* block = base_of(pointer);
  if (block == nullptr) fail("GC_get_kind_and_size(%p): not an allocated block", pointer);
  if (bytes != nullptr) *bytes = auto_zone_size(zone(), block);
  return kind_of(block);
}

void GC_register_describe_type_fn(int kind, void (*function)(void* block, char* text)) {
  record_of(kind).describe = function;
}

// Objects whose first word leads to a table with their descriptor, as gcj laid them out.

int GC_gcj_kind = 0;
int GC_gcj_debug_kind = 0;

void GC_init_gcj_malloc(int procedure_index, void* procedure) {
  zone();
  const Locked locked;
  if (GC_gcj_kind != 0) return;
  set_mark_procedure(procedure_index, procedure);
  GC_gcj_debug_kind = add_kind(procedure_descriptor(procedure_index, 1), false);
  GC_gcj_kind = add_kind(kDescriptorInVtable, false);
}

void* GC_gcj_malloc(std::size_t bytes, void* vtable) {
  return with_vtable(allocate(bytes, shape_of_kind(GC_gcj_kind), CALL_SITE), vtable);
}

[[gnu::alias("GC_gcj_malloc")]] void* GC_gcj_malloc_ignore_off_page(std::size_t, void* vtable);

void* GC_debug_gcj_malloc(std::size_t bytes, void* vtable, const char* file, int line) {
  return with_vtable(debug_allocate(bytes, GC_gcj_debug_kind, file, line, CALL_SITE), vtable);
}

}  // extern "C"
}  // namespace libauto::boehm
