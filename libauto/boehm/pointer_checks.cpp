// The checks of pointer arithmetic and of stores that gc.h's macros make in a debugging build.
#include "libauto/boehm/allocation.h"

namespace libauto::boehm {
namespace {

void fail_for_two_blocks(void* first, void* second) {
  fail("GC_same_obj: %p and %p are not in the same object", first, second);
}

void fail_for_free_memory(void* pointer) { fail("%p is in the heap, but in no object", pointer); }

bool is_in_free_memory(const void* pointer) {
  return figures().arena.contains(address_of(pointer)) && base_of(pointer) == nullptr;
}

}  // namespace

extern "C" {

void (*GC_same_obj_print_proc)(void* first, void* second) = fail_for_two_blocks;
void (*GC_is_valid_displacement_print_proc)(void* pointer) = fail_for_free_memory;
void (*GC_is_visible_print_proc)(void* pointer) = fail_for_free_memory;

void* GC_same_obj(void* first, void* second) {
  if (base_of(first) != base_of(second)) GC_same_obj_print_proc(first, second);
  return first;
}

void* GC_pre_incr(void** pointer, std::ptrdiff_t bytes) {
  return *pointer = GC_same_obj(static_cast<char*>(*pointer) + bytes, *pointer);
}

void* GC_post_incr(void** pointer, std::ptrdiff_t bytes) {
  void* const before = *pointer;
  GC_pre_incr(pointer, bytes);
  return before;
}

// A pointer to anywhere in a block keeps it alive.
void* GC_is_valid_displacement(void* pointer) {
  if (is_in_free_memory(pointer)) GC_is_valid_displacement_print_proc(pointer);
  return pointer;
}

// Like a libgc with threads, we believe any slot outside the heap to be a root.
void* GC_is_visible(void* slot) {
  if (is_in_free_memory(slot)) GC_is_visible_print_proc(slot);
  return slot;
}

void GC_ptr_store_and_dirty(void* slot, const void* value) {
  *static_cast<const void**>(slot) = value;
}

void GC_debug_ptr_store_and_dirty(void* slot, const void* value) {
  GC_ptr_store_and_dirty(GC_is_visible(slot), GC_is_valid_displacement(const_cast<void*>(value)));
}

// The call is all that a program wants: its compiler must keep the value until then.
void GC_noop1(Word /*value*/) {}

}  // extern "C"
}  // namespace libauto::boehm
