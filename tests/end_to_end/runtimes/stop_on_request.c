/* Preloaded into a program in any language. When that asks for the environment variable STOP_HERE,
   this calls stop_here(), collects once, and calls it again. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gc.h>
#include <string.h>

#include "tests/programs/stop_here.h"

char* getenv(const char* name) {
  if (strcmp(name, "STOP_HERE") == 0) {
    /* A finalizer would change the heap between the two stops. */
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(NULL);
    scrub_stack();
    stop_here();
    GC_gcollect();
    stop_here();
  }
  return ((char* (*)(const char*))dlsym(RTLD_NEXT, "getenv"))(name);
}
