// What a language's runtime may be told about a zone's heap collections. The thread that collects
// makes these calls, frozen. None of them may allocate a block, collect or throw.
#pragma once

#include <pthread.h>

namespace libauto {

// None of the functions may be null.
struct CollectionObserver {
  // Whether the program would be upset by a collection with several pauses. Any thread may ask.
  bool (*needs_single_pause)();
  // Before each pause, of which a concurrent collection has several. The answer false calls the
  // collection off. `was_requested` is false for a collection that only the policy wants.
  bool (*may_pause)(bool was_requested);

  // These come in a pause, so they must not call malloc.
  void (*pause_began)();
  void (*thread_paused)(pthread_t thread, bool is_paused);
  void (*roots_are_traced)();  // It may push more, as the root callback does.
  void (*finalizer_is_due)(void* block);
  void (*marking_ended)();  // What is unmarked now is garbage.
  void (*pause_will_end)();

  // After each may_pause() that said true, once the threads run again.
  void (*pause_ended)(bool has_marking_ended);
  // A block that reaches itself by way of an ordered finalizer is never finalized or freed. After
  // each collection this is called with one block of each such cycle. It alone is called thawed,
  // and may do anything.
  void (*finalizer_cycle)(void* block);
};

}  // namespace libauto
