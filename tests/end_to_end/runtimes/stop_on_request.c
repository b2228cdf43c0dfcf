/* Preloaded into a program in any language. When that asks for the environment variable STOP_HERE,
   this calls stop_here(), collects once, and calls it again. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gc.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

static int count_running_threads(void) {
  glob_t threads;
  if (glob("/proc/self/task/*/stat", 0, NULL, &threads) != 0) return 0;
  int running = 0;
  for (size_t i = 0; i < threads.gl_pathc; ++i) {
    char line[256] = "";
    FILE* file = fopen(threads.gl_pathv[i], "r");
    if (file == NULL) continue;
    if (fgets(line, sizeof line, file) != NULL && strstr(line, ") R ") != NULL) ++running;
    fclose(file);
  }
  globfree(&threads);
  return running;
}

char* getenv(const char* name) {
  if (strcmp(name, "STOP_HERE") == 0) {
    /* A finalizer would change the heap between the two stops. */
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(NULL);
    /* After a collection, other threads may still be on their way out of libgc's signal handler. */
    while (count_running_threads() > 1) usleep(1000);
    scrub_stack();
    stop_here();
    GC_gcollect();
    stop_here();
  }
  return ((char* (*)(const char*))dlsym(RTLD_NEXT, "getenv"))(name);
}
