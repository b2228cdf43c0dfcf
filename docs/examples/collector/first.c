/* A first program in C, in a plain zone. */
#include <stdio.h>

#include "auto_zone.h"

struct node {
  struct node* next;
  long number;
};

static struct node* g_list;

int main(void) {
  auto_zone_t* zone = auto_zone_create_with_flags("numbers", AUTO_ZONE_PLAIN_STORES);
  for (long i = 1; zone != NULL && i <= 10000000; ++i) {
    struct node* node = auto_zone_allocate_object(zone, sizeof *node, AUTO_MEMORY_SCANNED,
                                                  /*retained=*/false, /*clear=*/true);
    if (node == NULL) return 1;
    node->number = i;
    node->next = i % 1000 == 1 ? NULL : g_list; /* Drops the list now and then. */
    g_list = node;
  }
  long sum = 0;
  for (struct node* node = g_list; node != NULL; node = node->next) sum += node->number;
  printf("%ld\n", sum);
  return 0;
}
