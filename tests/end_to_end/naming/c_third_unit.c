/* Has a `struct twin` of its own, unlike that of c_other_unit.c. */
#include "tests/end_to_end/naming/scenes.h"

struct twin {
  long height;
  struct leaf* right_hand;
};
struct twin* g_other_twin;

void make_other_twin(void) {
  g_other_twin = NEW(struct twin);
  g_other_twin->right_hand = told_leaf("own_twin");
}
