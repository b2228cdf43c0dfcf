/* What a program may rely on from Boehm GC. It is linked to the stock library, and run on both that
   and the drop-in, so each expectation is known to be the real library's.

   Each case has a process of its own. Few call GC_init: any call may be the first. */
#pragma once

#define GC_THREADS
#define GC_SUSPEND_THREAD_ID pthread_t
#include <gc.h>
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <gc/javaxfc.h>

#include "tests/programs/check.h"
#include "tests/programs/stop_here.h"

#define NOINLINE __attribute__((noinline))

typedef struct {
  const char* name;
  void (*run)(void);
} Case;
#define CASE(name) \
  { #name, name }

/* Each list ends with a case that has no name. */
extern const Case allocation_cases[], finalizer_cases[], setting_cases[], thread_cases[],
    marking_cases[], stack_cases[], event_cases[];

extern void* volatile g_slots[4];

void collect(void);
/* Allocates garbage, which overwrites whatever has been freed. */
void churn(size_t bytes);

/* Watches an object under an index below 16, so that a test can ask later whether it is alive. */
void* watch(int index, void* object);
int is_alive(int index);
/* Stores a pointer into a new watched object. */
void store_watched(void* volatile* slot, int index, size_t bytes, size_t offset);
