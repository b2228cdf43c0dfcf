/* Defines structs that c_types.c only declares. */
#include "tests/end_to_end/naming/scenes.h"

struct cache {
  long hits;
  struct leaf* newest;
};

struct cache* make_cache(void) {
  struct cache* cache = NEW(struct cache);
  cache->newest = told_leaf("other_unit");
  return cache;
}

struct twin {
  long age;
  struct leaf* left_hand;
};

struct twin* make_twin(void) {
  struct twin* twin = NEW(struct twin);
  twin->left_hand = told_leaf("ambiguous");
  return twin;
}
