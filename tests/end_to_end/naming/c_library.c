/* A shared library with a private struct, a private and an exported global, and thread storage. */
#include "tests/end_to_end/naming/scenes.h"

struct session {
  long id;
  struct leaf* user;
};
static struct leaf* volatile g_library_private;
struct leaf* g_library_export[2];
__thread struct leaf* t_library[2];

struct session* make_session(void) {
  g_library_private = told_leaf("library_private");
  struct session* session = NEW(struct session);
  session->user = told_leaf("other_module");
  return session;
}

void set_library_thread_storage(struct leaf* leaf) { t_library[1] = leaf; }
