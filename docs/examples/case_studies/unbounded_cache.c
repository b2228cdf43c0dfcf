/* A server whose memory grows with every request. */
#include <stdio.h>
#include <unistd.h>

#include "auto_zone.h"

enum { BUCKETS = 64, PAGE_BYTES = 4096 };

struct entry {
  unsigned id;
  char* page;
  struct entry* next;
};

struct cache {
  struct entry* buckets[BUCKETS];
};

struct server {
  char* banner;
  struct cache* rendered;
};

struct server* g_server;

static void* allocate(size_t bytes, auto_memory_type_t type) {
  return auto_zone_allocate_object(auto_default_zone(), bytes, type, false, true);
}

static const char* render(unsigned id) {
  struct entry** bucket = &g_server->rendered->buckets[id % BUCKETS];
  for (struct entry* entry = *bucket; entry != NULL; entry = entry->next) {
    if (entry->id == id) return entry->page;
  }
  struct entry* entry = allocate(sizeof(struct entry), AUTO_MEMORY_SCANNED);
  *entry = (struct entry){id, allocate(PAGE_BYTES, AUTO_MEMORY_UNSCANNED), *bucket};
  snprintf(entry->page, PAGE_BYTES, "<h1>Page %u</h1>", id);
  *bucket = entry;
  return entry->page;
}

void idle(void) { usleep(1000); }

int main(void) {
  g_server = allocate(sizeof(struct server), AUTO_MEMORY_SCANNED);
  g_server->banner = allocate(256, AUTO_MEMORY_UNSCANNED);
  g_server->rendered = allocate(sizeof(struct cache), AUTO_MEMORY_SCANNED);
  for (unsigned request = 0; request < 2000; ++request) render(request);
  idle();
  return 0;
}
