/* main() holds a list, and a global jmp_buf has a stale copy of the pointer to it. */
#include <auto_zone.h>
#include <setjmp.h>

#include "tests/programs/stop_here.h"

struct node {
  struct node* next;
  char text[1016];
};

jmp_buf g_abort;
void* g_plain[8];

static void* allocate(auto_zone_t* zone, size_t size) {
  return auto_zone_allocate_object(zone, size, AUTO_MEMORY_SCANNED, false, true);
}

__attribute__((noinline)) static struct node* load(auto_zone_t* zone) {
  struct node* head = NULL;
  for (int i = 0; i < 100; ++i) {
    struct node* node = allocate(zone, sizeof *node);
    node->next = head;
    head = node;
  }
  return head;
}

/* A compiler that sees a call of setjmp() empties its registers first, so we hide the call. */
__attribute__((noinline)) static void save_in_jump_buffer(struct node* list) {
  int (*volatile save)(jmp_buf) = _setjmp;
  register struct node* held __asm__("r14") = list;
  __asm__ volatile("" : "+r"(held));
  save(g_abort);
  __asm__ volatile("" : "+r"(held));
}

int main(void) {
  auto_zone_t* zone = auto_zone_create_with_flags("main", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(zone);
  struct node* volatile list = load(zone);
  save_in_jump_buffer(list);
  for (int i = 0; i < 8; ++i) g_plain[i] = allocate(zone, 16);
  tell("list", list);
  scrub_stack();
  stop_here();
  return list == NULL;
}
