/* Asks the inspector about its own heap, around a dlclose and in the child of a fork. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "auto_gdb_interface.h"
#include "tests/libauto/process/plugin.h"
#include "tests/programs/stop_here.h"

static auto_zone_t* zone;

static void heading(const char* text) {
  printf("== %s\n", text);
  fflush(stdout);
}

__attribute__((noinline)) static uintptr_t block_of(void* library) {
  return hide(*plugin_of(library)->global_slot);
}

__attribute__((noinline)) static void print_roots(const char* when, uintptr_t block) {
  heading(when);
  gdb_roots(unhide(block));
}

static int load_and_unload(void) {
  for (int round = 0; round < 2; ++round) {
    void* library = dlopen(PLUGIN_FILE, RTLD_NOW);
    const uintptr_t block = block_of(library);
    scrub_stack();
    print_roots("loaded", block);
    dlclose(library);
    scrub_stack();
    print_roots("unloaded", block);
  }
  return 0;
}

static void* keep_collecting(void* started) {
  auto_zone_register_thread(zone);
  pthread_barrier_wait(started);
  for (;;) {
    for (int i = 0; i < 1000; ++i) auto_zone_allocate_object(zone, 64, AUTO_MEMORY_SCANNED, 0, 0);
    auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  }
  return NULL;
}

static int fork_while_busy(void) {
  static pthread_barrier_t started;
  pthread_barrier_init(&started, NULL, 3);
  for (int i = 0; i < 2; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, keep_collecting, &started);
  }
  pthread_barrier_wait(&started);
  const pid_t child = fork();
  if (child == 0) {
    printf("child %d\n", getpid());
    heading("threads");
    auto_print_registered_threads();
    _exit(0);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}

int main(int argc, char** argv) {
  zone = auto_zone_create("scenes");
  return argc > 1 && strcmp(argv[1], "fork") == 0 ? fork_while_busy() : load_and_unload();
}
