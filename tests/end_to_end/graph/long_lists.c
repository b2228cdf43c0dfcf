/* Lists too long for every hop to be named. It registers no types. */
#include <auto_zone.h>

#include "tests/programs/stop_here.h"

#define SETUP __attribute__((noinline)) static void

struct item {
  long number;
  struct item* next;
};
struct question {
  struct answer* answer;
  long number;
};
struct answer {
  struct question* follow_up;
  long number;
};

enum { kLength = 300000 };

struct item* g_items;
struct question* g_dialogue;
static auto_zone_t* zone;

static void* allocate(size_t size) {
  return auto_zone_allocate_object(zone, size, AUTO_MEMORY_SCANNED, false, true);
}

SETUP stack_items(void) {
  for (int i = 0; i < kLength; ++i) {
    struct item* item = allocate(sizeof *item);
    item->next = g_items;
    g_items = item;
    if (i == 0) tell("first_item", item);
  }
}

/* The two types take turns, with the same size and their links in the same place. */
SETUP hold_dialogue(void) {
  for (int i = 0; i < kLength / 2; ++i) {
    struct question* question = allocate(sizeof *question);
    question->answer = allocate(sizeof *question->answer);
    question->answer->follow_up = g_dialogue;
    g_dialogue = question;
    if (i != 0) continue;
    tell("last_question", question);
    tell("last_answer", question->answer);
  }
}

int main(void) {
  zone = auto_zone_create_with_flags("lists", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(zone);
  stack_items();
  hold_dialogue();
  scrub_stack();
  stop_here();
  return 0;
}
