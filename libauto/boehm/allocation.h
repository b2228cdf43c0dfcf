// How the drop-in's files allocate. Each call passes on its own return address as `site`, so that a
// block's allocation site is in the program and not here.
#pragma once

#include "libauto/boehm/drop_in.h"

#define CALL_SITE __builtin_return_address(0)

#pragma GCC visibility push(hidden)
namespace libauto::boehm {

// What the collector is told about a new block.
struct Shape {
  auto_memory_type_t memory_type = AUTO_MEMORY_SCANNED;  // It may include AUTO_RETAINED_BLOCK_TYPE.
  std::uint16_t type = 0;
};

// The kinds that libgc starts with. Programs know the first two by their numbers.
enum Kind : int { kAtomicKind, kNormalKind, kUncollectableKind, kAtomicUncollectableKind };

// These return what the program's handler gives if memory runs out.
void* allocate(std::size_t bytes, Shape shape, const void* site);
char* copy_string(const char* text, std::size_t length, FunctionRef<void*(std::size_t)> allocate);
void* reallocate(void* pointer, std::size_t bytes, const void* site);
// Null if the pointer is in no block.
char* base_of(const void* pointer);
// One byte more, so that a pointer just past the end still keeps the block alive.
inline std::size_t padded(std::size_t bytes) {
  return bytes + (GC_all_interior_pointers != 0 && bytes != SIZE_MAX ? 1 : 0);
}

// kinds.cpp

Shape shape_of_kind(int kind);
// The same, but with a type that tells the block for one of the debugging allocator's.
Shape debug_shape_of_kind(int kind);
bool is_debug_type(std::uint16_t type);
int kind_of(void* block);
// Writes what the program calls such a block, in at most kDescriptionBytes.
inline constexpr std::size_t kDescriptionBytes = 41;
void describe(void* block, char* text);

// descriptors.cpp

// A new type for the blocks that a descriptor describes. With `adds_size`, a block's size is added
// to the descriptor first. The caller holds the lock.
Shape add_shape(Word descriptor, bool adds_size);
void set_mark_procedure(unsigned index, void* procedure);
constexpr Word procedure_descriptor(unsigned index, Word environment) {
  return (environment << 6 | index) << 2 | 2;
}

// debugging.cpp

void* debug_allocate(std::size_t bytes, int kind, const char* file, int line, const void* site);
// `block` is one of those.
void* debug_reallocate(void* block, std::size_t bytes, const char* file, int line,
                       const void* site);

}  // namespace libauto::boehm
#pragma GCC visibility pop
