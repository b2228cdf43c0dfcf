/* usage: explicit_free PATTERN COUNT
   Programs that use Boehm GC as they would malloc. It prints a sum that depends on every block. */
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSlots = 100000 };

/* Each block is freed before the next is made. */
static long pairs(void* (*allocate)(size_t), long count) {
  long sum = 0;
  for (long i = 0; i < count; ++i) {
    long* block = allocate(16 + 16 * (size_t)(i % 8));
    sum += block[1] + (block[0] = i);
    GC_free(block);
  }
  return sum;
}

/* A table whose entries are replaced in no order, so that the freed blocks lie all over the heap.
 */
static long table(void* (*allocate)(size_t), long count) {
  long** slots = GC_malloc(kSlots * sizeof *slots);
  unsigned long seed = 1;
  long sum = 0;
  for (long i = 0; i < count; ++i) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    long** slot = &slots[(seed >> 33) % kSlots];
    if (*slot != NULL) sum += **slot;
    GC_free(*slot);
    *(*slot = allocate(16 + 16 * (seed >> 61))) = i;
  }
  return sum;
}

/* Many blocks are made, and then all are freed. */
static long batches(void* (*allocate)(size_t), long count) {
  long** slots = GC_malloc(kSlots * sizeof *slots);
  long sum = 0;
  for (long done = 0; done < count; done += kSlots) {
    for (long i = 0; i < kSlots; ++i) *(slots[i] = allocate(40)) = i;
    for (long i = 0; i < kSlots; ++i) {
      sum += *slots[i];
      GC_free(slots[i]);
      slots[i] = NULL;
    }
  }
  return sum;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  GC_INIT();
  void* (*allocate)(size_t) =
      strstr(argv[1], "uncollectable") ? GC_malloc_uncollectable : GC_malloc;
  long (*pattern)(void* (*)(size_t), long) = strstr(argv[1], "pairs")    ? pairs
                                             : strstr(argv[1], "-table") ? table
                                                                         : batches;
  printf("%ld\n", pattern(allocate, atol(argv[2])));
  return 0;
}
