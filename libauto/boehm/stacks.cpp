// Boehm GC's calls about a thread's stack: where it ends, and which frames are out of the heap.
//
// A program with coroutines tells libgc the "bottom", or cold end, of the stack that each thread
// now runs on, and pushes the other stacks from its root callback. We keep that end in a word for
// each thread, which the collector reads in its pauses.
#include <pthread.h>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {

// The word of the thread that started the collector. Programs assign to it directly.
extern "C" {
void* GC_stackbottom = nullptr;
int GC_thread_is_registered();
}

namespace {

struct StackBase {
  void* cold_end;
};

[[gnu::tls_model("initial-exec")]] thread_local void* g_other_threads_word = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local void** g_word = nullptr;

// Null if the C library cannot tell.
void* end_of_own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return nullptr;
  void* lowest = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return static_cast<char*>(lowest) + bytes;
}

void use_word(auto_zone_t* started, void** word) {
  if (*word == nullptr) *word = end_of_own_stack();
  auto_private_set_stack_end_slot(started, g_word = word);
}

// Its address is also the thread's handle.
void** word_of_this_thread() {
  if (g_word != nullptr) return g_word;
  // Starting the zone gives this thread its word.
  if (auto_zone_t* started = zone(); g_word == nullptr) use_word(started, &g_other_threads_word);
  return g_word;
}

}  // namespace

void set_up_stack(auto_zone_t* new_zone) { use_word(new_zone, &GC_stackbottom); }

extern "C" {

int GC_get_stack_base(StackBase* base) {
  base->cold_end = end_of_own_stack();
  return base->cold_end != nullptr ? kSuccess : kUnimplemented;
}

void* GC_call_with_stack_base(void* (*function)(StackBase*, void*), void* argument) {
  StackBase base{__builtin_frame_address(0)};
  return function(&base, argument);
}

// If the base is in the thread's own stack, all of that stack is scanned.
int GC_register_my_thread(const StackBase* base) {
  if (GC_thread_is_registered()) return kDuplicate;
  poke(g_other_threads_word, base->cold_end);
  poke(*word_of_this_thread(), base->cold_end);
  register_this_thread();
  return kSuccess;
}

void* GC_get_my_stackbottom(StackBase* base) {
  void** const word = word_of_this_thread();
  base->cold_end = peek(*word);
  return static_cast<void*>(word);
}

void GC_set_stackbottom(void* handle, const StackBase* base) {
  auto** word = static_cast<void**>(handle);
  if (word == nullptr) word = g_zone != nullptr ? word_of_this_thread() : &GC_stackbottom;
  poke(*word, base->cold_end);
}

void* GC_do_blocking(void* (*function)(void*), void* argument) {
  void* result = auto_private_call_away(function, argument);
  // The argument may be a block, and only this frame is scanned meanwhile.
  keep_visible(argument);
  return result;
}

void* GC_call_with_gc_active(void* (*function)(void*), void* argument) {
  return auto_private_call_back(function, argument);
}

}  // extern "C"
}  // namespace libauto::boehm
