/* Holds blocks from locals, registers, stale words and each kind of thread storage.
   Usage: c_threads PLUGIN plain|barriered|collecting */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/end_to_end/naming/scenes.h"

__thread struct leaf* t_current;
pthread_key_t g_context_key;
void set_library_thread_storage(struct leaf* leaf);

static sem_t g_parked;

__attribute__((noinline)) static struct leaf* make_leaf(const char* name) {
  return told_leaf(name);
}

SCENE fill_thread_storage(const char* plugin) {
  t_current = make_leaf("static_tls");
  set_library_thread_storage(make_leaf("library_tls"));
  void (*set)(struct leaf*) = dlsym(dlopen(plugin, RTLD_NOW), "set_plugin_thread_storage");
  set(make_leaf("plugin_tls"));
  pthread_key_create(&g_context_key, NULL);
  pthread_setspecific(g_context_key, make_leaf("specific"));
}

static void wait_in_handler(int signal_number) {
  (void)signal_number;
  sem_post(&g_parked);
  for (;;) pause();
}

SCENE save_all(void) {
  struct leaf* unsaved = make_leaf("under_signal");
  raise(SIGALRM);
  KEEP(unsaved);
}

static void* autosave(void* unused) {
  pthread_setname_np(pthread_self(), "autosave");
  save_all();
  KEEP(unused);
  return unused;
}

/* Makes room in its frame that no variable owns, and leaves a pointer there. */
SCENE with_stale_word(void) {
  struct leaf* volatile* room = __builtin_alloca(64);
  room[3] = make_leaf("stale");
  scrub_stack();
  stop_here();
  KEEP(room);
}

__attribute__((always_inline)) static inline void inlined_step(void) {
  struct leaf* step = make_leaf("in_inlined");
  with_stale_word();
  KEEP(step);
}

struct span {
  long length;
  struct leaf* first;
};

SCENE with_locals(struct leaf* argument) {
  struct leaf* slots[4] = {NULL, NULL, make_leaf("in_array"), NULL};
  KEEP(&slots);
  struct span span = {getpid(), make_leaf("in_struct")};
  long number = (long)make_leaf("in_number");
  inlined_step();
  KEEP(argument);
  KEEP(span.length);
  KEEP(span.first);
  KEEP(number);
  KEEP(&slots);
}

/* The collector asks for a layout while the other threads are stopped. */
static const unsigned char* stop_in_collection(auto_zone_t* zone, void* object) {
  stop_here();
  KEEP(zone);
  KEEP(object);
  return NULL;
}

SCENE collect(auto_zone_t* zone) {
  void** object = auto_zone_allocate_object(zone, 32, AUTO_OBJECT_SCANNED, true, true);
  *object = &g_context_key;
  auto_collection_parameters(zone)->layout_for_address = stop_in_collection;
  auto_collector_reenable(zone);
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  if (strcmp(argv[2], "barriered") == 0) auto_set_default_zone_flags(0);
  auto_collector_disable(auto_default_zone());
  fill_thread_storage(argv[1]);
  sem_init(&g_parked, 0, 0);
  signal(SIGALRM, wait_in_handler);
  pthread_t thread;
  pthread_create(&thread, NULL, autosave, NULL);
  while (sem_wait(&g_parked) != 0) continue;
  if (strcmp(argv[2], "collecting") == 0) collect(auto_default_zone());
  scrub_stack();
  with_locals(make_leaf("argument"));
  _exit(0);
}
