/* A program of someone else's. It uses only what is installed, and nothing in libauto_inspect. */
#include <auto_gdb_interface.h>
#include <auto_zone.h>

void** g_cache;

__attribute__((noinline)) void stop_here(void) { __asm__ volatile(""); }

int main(void) {
  auto_zone_t* zone = auto_zone_create_with_flags("consumer", AUTO_ZONE_PLAIN_STORES);
  g_cache = auto_zone_allocate_object(zone, 64, AUTO_MEMORY_SCANNED, 0, 1);
  stop_here();
  return g_cache == NULL;
}
