/* The C API in a plain zone: stores that end a function, and a block without a recorded type. */
#include "auto_zone.h"
#include "tests/programs/stop_here.h"

struct node {
  struct node* next;
  long value;
};

static auto_zone_t* zone;
struct node* g_list;

__attribute__((noinline)) static struct node* new_node(void) {
  struct node* node =
      auto_zone_allocate_object(zone, sizeof *node, AUTO_MEMORY_SCANNED, 0, 1); /* NEW */
  node->value = 1;
  return node;
}

__attribute__((noinline)) void link_to(struct node* from, struct node* to) {
  auto_zone_set_write_barrier(zone, &from->next, to); /* LINK */
}

__attribute__((noinline)) static void build(void) {
  struct node* last = g_list = new_node();
  for (int count = 0; count < 50; ++count, last = last->next) link_to(last, new_node());
  tell("linked", last);
  last->next = new_node();
  tell("last", last->next);
}

__attribute__((noinline)) static void free_second(void) {
  tell("freed", g_list->next);
  auto_zone_retain(zone, g_list->next);
  auto_zone_free(zone, g_list->next); /* FREE */
}

int main(void) {
  zone = auto_zone_create_with_flags("lists", AUTO_ZONE_PLAIN_STORES);
  build();
  scrub_stack();
  stop_here();
  free_second();
  scrub_stack();
  stop_here();
  return 0;
}
