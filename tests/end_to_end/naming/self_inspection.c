/* Asks the in-process inspector what holds a block, which makes it look for debug info. */
#include <stdlib.h>

#include "auto_gdb_interface.h"
#include "tests/end_to_end/naming/scenes.h"

struct leaf* g_leaf;

static void ignore_root(const void** slot, void* context) {
  (void)slot;
  (void)context;
}

int main(void) {
  g_leaf = told_leaf("leaf");
  gdb_roots(g_leaf);
  /* auto_zone_visit runs the inspector inside the clone of this process, while gdb_roots reads the
     clone from outside. The test needs both ways. */
  auto_zone_visitor_t visitor = {.version = sizeof visitor, .visit_root = ignore_root};
  auto_zone_visit(auto_default_zone(), &visitor);
  stop_here();
  return EXIT_SUCCESS;
}
