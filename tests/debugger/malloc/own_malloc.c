// An allocator that replaces glibc's, and never reuses memory.
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

enum { kPoolBytes = 256 << 20, kHeaderBytes = 16 };

static char* g_pool;
static atomic_size_t g_used;

void* malloc(size_t size) {
  if (g_pool == NULL) {
    g_pool = mmap(NULL, kPoolBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  const size_t bytes = (size / kHeaderBytes + 2) * kHeaderBytes;
  const size_t offset = atomic_fetch_add(&g_used, bytes);
  if (offset + bytes > kPoolBytes) return NULL;
  memcpy(g_pool + offset, &size, sizeof size);
  return g_pool + offset + kHeaderBytes;
}

void free(void* pointer) { (void)pointer; }

void* calloc(size_t count, size_t size) { return malloc(count * size); }

void* realloc(void* pointer, size_t size) {
  void* const moved = malloc(size);
  if (pointer == NULL || moved == NULL) return moved;
  size_t old_size = 0;
  memcpy(&old_size, (char*)pointer - kHeaderBytes, sizeof old_size);
  return memcpy(moved, pointer, old_size < size ? old_size : size);
}
