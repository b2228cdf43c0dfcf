/* Asks, from inside the process, which roots keep a block alive. */
#include <auto_gdb_interface.h>
#include <stdio.h>

static void* g_cache;

static void print_global_roots(auto_zone_t* zone, void* block) {
  auto_root_list_t* roots = auto_gdb_enumerate_roots(zone, block, NULL);
  if (roots == NULL) return;
  auto_memory_reference_list_t* path = roots->roots;
  for (unsigned i = 0; i < roots->count; ++i, path = auto_gdb_next_root(path)) {
    if (path->references[0].kind != auto_memory_block_global) continue;
    printf("a global holds it through %u block(s)\n", path->count - 2);
  }
  auto_gdb_free(roots);
}

int main(void) {
  auto_zone_t* zone = auto_zone_create("example");
  void** table = auto_zone_allocate_object(zone, 64, AUTO_MEMORY_SCANNED, 0, 1);
  auto_zone_add_root(zone, &g_cache, table);
  auto_store(&table[3], auto_zone_allocate_object(zone, 16, AUTO_MEMORY_SCANNED, 0, 1));
  print_global_roots(zone, table[3]);
  return 0;
}
