/* Loads libauto.so with dlopen when a thread is already running, uses it, and unloads it. */
#include <dlfcn.h>
#include <stdlib.h>

#include "auto_zone.h"
#include "tests/programs/check.h"
#include "tests/programs/stop_here.h"

#define CALL(name, ...) ((__typeof__(name)*)dlsym(library, #name))(__VA_ARGS__)

static void* library;
static auto_zone_t* zone;
static pthread_barrier_t meeting;
static _Thread_local void* volatile in_thread_storage;

static void* allocate(void) {
  return CALL(auto_zone_allocate_object, zone, 32, AUTO_MEMORY_SCANNED, false, true);
}
__attribute__((noinline)) static uintptr_t make_garbage(void) { return hide(allocate()); }
__attribute__((noinline)) static void fill_thread_storage(void) { in_thread_storage = allocate(); }

static void* older_thread(void* is_plain) {
  pthread_barrier_wait(&meeting); /* It is loaded. */
  CALL(auto_zone_register_thread, zone);
  void* volatile on_stack = allocate();
  fill_thread_storage();
  scrub_stack();
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting); /* It has collected. */
  CHECK(CALL(auto_zone_is_valid_pointer, zone, on_stack));
  CHECK(!is_plain || CALL(auto_zone_is_valid_pointer, zone, in_thread_storage));
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting); /* It is closed, and this thread's exit must not crash. */
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 3); /* The library's path, and the zone's flags. */
  const uint32_t flags = (uint32_t)atoi(argv[2]);
  pthread_t thread;
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&thread, NULL, older_thread, flags != 0 ? &thread : NULL);

  CHECK(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == NULL);
  CHECK((library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL)) != NULL);
  zone = CALL(auto_zone_create_with_flags, "loaded late", flags);
  CALL(auto_collect_multithreaded, zone);
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);

  const uintptr_t garbage = make_garbage();
  scrub_stack();
  CALL(auto_collect, zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  volatile uintptr_t afterwards = garbage;
  CHECK(!CALL(auto_zone_is_valid_pointer, zone, unhide(afterwards)));
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);

  CHECK(dlclose(library) == 0);
  pthread_barrier_wait(&meeting);
  return pthread_join(thread, NULL);
}
