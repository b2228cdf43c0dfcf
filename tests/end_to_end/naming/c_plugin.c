/* Loaded with dlopen, so that its thread storage is allocated on first use. */
#include "tests/end_to_end/naming/scenes.h"

__thread struct leaf* t_plugin;

void set_plugin_thread_storage(struct leaf* leaf) { t_plugin = leaf; }
