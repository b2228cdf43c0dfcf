/* Questions that a program, or a debugger's `call`, can ask about its own heap. They are in
 * libauto_inspect.so, and give the same answers as the `gc` commands.
 *
 * Each call stops the registered threads for a moment. Its own frames and arguments are not roots.
 * When it cannot answer (it was called inside an allocation or a barrier, or other threads cannot
 * run) it gives up within seconds, says why on standard error, and returns NULL or false. */
#ifndef AUTO_GDB_INTERFACE_H
#define AUTO_GDB_INTERFACE_H

#include "auto_zone.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Each kind gives its own meaning to a reference's `address` and `offset`. */
enum {
  auto_memory_block_global = 0,      /* A global or thread-local slot; 0. */
  auto_memory_block_stack = 1,       /* The stack's high end; negative bytes. */
  auto_memory_block_object = 2,      /* A block; the bytes to a slot that its layout names. */
  auto_memory_block_bytes = 3,       /* A block; the bytes to any other slot. */
  auto_memory_block_association = 4, /* The owner; the key. */
  auto_memory_block_register = 5     /* The register's name, a string; the thread's OS id. */
};
typedef uint32_t auto_memory_block_kind_t;

typedef struct auto_memory_reference {
  void* address;
  intptr_t offset;
  auto_memory_block_kind_t kind;
  uint32_t retainCount; /* Of the block at `address`; else 0. */
} auto_memory_reference_t;

typedef struct auto_memory_reference_list {
  uint32_t count;
  __extension__ auto_memory_reference_t references[0];
} auto_memory_reference_list_t;

/* The lists differ in length and lie back to back: step through them with auto_gdb_next_root. */
typedef struct auto_root_list {
  uint32_t count;
  __extension__ auto_memory_reference_list_t roots[0];
} auto_root_list_t;

static inline auto_memory_reference_list_t* auto_gdb_next_root(auto_memory_reference_list_t* path) {
  return (auto_memory_reference_list_t*)((char*)(path + 1) +
                                         path->count * sizeof(auto_memory_reference_t));
}

/* For both: `stack_base` is the lowest address of the caller's stack to look at, or NULL for all of
   it. The count is 0 unless `block` is the start of a block of `zone`. NULL if `zone` is. */

/* Every root slot, and every strong slot of a reachable block, that refers to `block`. */
auto_memory_reference_list_t* auto_gdb_enumerate_references(auto_zone_t* zone, void* block,
                                                            void* stack_base);
/* A shortest path from each root. Each entry is the slot that leads to the next; the last is
   `block` itself. A path from a retained block starts with that block. If no root reaches `block`,
   the paths start at the thread-local blocks that do. */
auto_root_list_t* auto_gdb_enumerate_roots(auto_zone_t* zone, void* block, void* stack_base);
/* Frees either result. */
void auto_gdb_free(void* result);

/* These print on standard output what the command beside them prints. A NULL zone means all. */
void gdb_refs(void* address);                      /* gc refs */
void gdb_roots(void* address);                     /* gc roots */
void gdb_print_retained_blocks(auto_zone_t* zone); /* gc retained */
void gdb_print_new_blocks(auto_zone_t* zone);      /* gc new */
void gdb_print_large_blocks(auto_zone_t* zone);    /* gc large */
void auto_print_registered_threads(void);          /* gc threads */

/* Whether `address` is in a thread-local block. */
bool gdb_is_local(void* address);
/* Whether `slot` is registered as a root. A NULL zone means any. */
bool gdb_is_root(auto_zone_t* zone, void* slot);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
