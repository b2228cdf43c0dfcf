/* A library that unusual_roots.c loads late, with one holder of each kind that a module can have.
 */
#include "auto_zone.h"

void* plugin_global;
void* plugin_root;
char plugin_owner;
__thread void* plugin_thread_variable;

void plugin_hold(auto_zone_t* barriered, void* const blocks[4]) {
  plugin_global = blocks[0];
  plugin_thread_variable = blocks[1];
  auto_zone_add_root(barriered, &plugin_root, blocks[2]);
  auto_zone_set_associative_ref(barriered, &plugin_owner, &plugin_owner, blocks[3]);
}
