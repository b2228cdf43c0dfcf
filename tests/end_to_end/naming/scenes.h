/* What the naming tests' programs share. Each scene builds one path, and prints the address of its
   last block for the test. */
#pragma once

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

#define SCENE __attribute__((noinline)) static void
#define NEW(type) ((type*)allocate(sizeof(type)))
/* Keeps a variable alive, in a place of the optimiser's choosing, up to this point. */
#define KEEP(variable) __asm__ volatile("" : : "g"(variable) : "memory")

static inline void* allocate(size_t bytes) {
  auto_zone_register_thread(auto_default_zone());
  return auto_zone_allocate_object(auto_default_zone(), bytes, AUTO_MEMORY_SCANNED, false, true);
}

struct leaf {
  long serial;
  long weight;
};

static inline struct leaf* told_leaf(const char* name) {
  struct leaf* leaf = NEW(struct leaf);
  tell(name, leaf);
  return leaf;
}
