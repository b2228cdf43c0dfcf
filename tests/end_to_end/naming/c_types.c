/* A C program that registers nothing: every name must come from its debug info. */
#include <stdlib.h>
#include <string.h>

#include "tests/end_to_end/naming/scenes.h"

struct edit {
  long serial;
  struct edit* previous;
  struct leaf* document;
};
struct editor {
  int flags;
  struct edit** undo_stack;
};
struct editor* g_editor;

SCENE arrays_and_lists(void) {
  g_editor = NEW(struct editor);
  g_editor->undo_stack = allocate(64 * sizeof(struct edit*));
  struct edit* edit = g_editor->undo_stack[3] = NEW(struct edit);
  for (int i = 0; i < 5; ++i) edit = edit->previous = NEW(struct edit);
  edit->document = told_leaf("list_end");
}

struct entry {
  long key;
  struct leaf* value;
};
struct table {
  struct {
    long count;
    struct entry* entries;
  } header;
};
struct {
  long unused;
  struct table* grid[2][3];
} g_settings;

SCENE nested(void) {
  struct table* table = g_settings.grid[1][2] = NEW(struct table);
  table->header.entries = allocate(8 * sizeof(struct entry));
  table->header.entries[5].value = told_leaf("nested");
}

typedef struct {
  long length;
  struct leaf* items[];
} tuple;
struct old_tuple {
  long length;
  struct leaf* items[1];
};
typedef const tuple* tuple_handle;
volatile tuple_handle g_tuple;
struct old_tuple* g_old_tuple;

SCENE flexible_members(void) {
  tuple* made = allocate(128);
  made->items[9] = told_leaf("flexible");
  g_tuple = made;
  g_old_tuple = allocate(128);
  struct leaf** volatile items = g_old_tuple->items;
  items[9] = told_leaf("old_flexible");
}

/* Defined in c_other_unit.c, in c_library.c, and differently in c_other_unit.c and c_third_unit.c.
 */
struct cache* g_cache;
typedef struct session session_t;
session_t* volatile g_session;
struct twin* g_twin;
struct cache* make_cache(void);
struct session* make_session(void);
struct twin* make_twin(void);
void make_other_twin(void);
extern struct leaf* g_library_export[2];

SCENE declared_elsewhere(void) {
  g_cache = make_cache();
  g_session = make_session();
  g_twin = make_twin();
  make_other_twin();
  g_library_export[1] = told_leaf("library_export");
}

struct variant {
  void* anything;
  union {
    struct edit* edit;
    struct table* table;
  } either;
  union {
    long number;
    struct leaf* object;
  };
};
struct variant* g_variant;
struct leaf* g_interior;
char* g_text;
char* g_bytes;
char* g_uncleared;

SCENE nothing_to_go_on(void) {
  g_variant = NEW(struct variant);
  g_variant->anything = told_leaf("behind_void");
  g_variant->either.edit = NEW(struct edit);
  tell("in_union", g_variant->either.edit);
  g_variant->object = told_leaf("in_anonymous_union");

  char* whole = allocate(64);
  tell("interior", whole);
  g_interior = (struct leaf*)(whole + 16);

  g_text = strcpy(allocate(32), "text");
  tell("text", g_text);
  struct entry* entry = NEW(struct entry);
  entry->value = told_leaf("behind_char");
  g_bytes = (char*)entry;
  g_uncleared = auto_zone_allocate_object(auto_default_zone(), 64, AUTO_UNSCANNED, false, false);
  memcpy(g_uncleared, &g_text, sizeof(g_text));
  tell("uncleared", g_uncleared);
}

struct wrapper {
  struct entry* entry;
  long padding;
};
struct wrapper* g_late_claim;
struct table* g_early_claim;

SCENE conflict(void) {
  g_early_claim = NEW(struct table);
  g_early_claim->header.entries = (struct entry*)told_leaf("past_conflict");
  g_late_claim = NEW(struct wrapper);
  g_late_claim->entry = (struct entry*)g_early_claim;
}

struct object {
  long tag;
  struct object* next;
};
struct widget {
  struct object base;
  struct leaf* skin;
  long size[3];
};
struct object* g_only_base;
struct object* g_base;
struct widget* g_derived;

SCENE inheritance(void) {
  struct widget* hidden = NEW(struct widget);
  hidden->skin = told_leaf("past_base");
  g_only_base = &hidden->base;
  g_derived = NEW(struct widget);
  g_derived->skin = told_leaf("in_derived");
  g_base = &g_derived->base;
}

struct job {
  struct job* next;
  struct leaf* result;
};
struct queue {
  long length;
  struct job* head;
};
struct job** g_queue_tail;
struct queue* g_queue;

SCENE tail_pointer(void) {
  g_queue = NEW(struct queue);
  g_queue->head = NEW(struct job);
  g_queue->head->result = told_leaf("job_result");
  g_queue_tail = &g_queue->head->next;
}

struct record {
  uint64_t checksum;
  char title[24];
};
struct record* g_record;
long g_number;

SCENE lookalikes(void) {
  g_record = NEW(struct record);
  g_record->checksum = (uint64_t)told_leaf("behind_integer");
  const struct leaf* leaf = told_leaf("behind_text");
  memcpy(g_record->title + 8, &leaf, sizeof(void*));
  g_number = (long)told_leaf("behind_global_integer");
}

SCENE static_local(void) {
  static struct leaf* volatile memo;
  memo = told_leaf("static_local");
  KEEP(memo);
}

struct plugin {
  struct plugin* next;
  struct entry* entries;
};
struct plugin* g_plugins;

SCENE in_malloc_memory(void) {
  struct entry* entries = calloc(10, sizeof(struct entry));
  entries[7].value = told_leaf("in_malloc");
  for (int i = 0; i < 5; ++i) {
    struct plugin* plugin = calloc(1, sizeof(struct plugin));
    *plugin = (struct plugin){g_plugins, i == 0 ? entries : NULL};
    g_plugins = plugin;
  }
}

/* Above a certain size, a path's types come from the path alone. */
void** g_ballast;
SCENE add_ballast(void) {
  for (int i = 0; i < 250000; ++i) {
    void** link = allocate(16);
    *link = g_ballast;
    g_ballast = link;
  }
}

int main(int argc, char** argv) {
  auto_collector_disable(auto_default_zone());
  arrays_and_lists();
  nested();
  flexible_members();
  declared_elsewhere();
  nothing_to_go_on();
  conflict();
  inheritance();
  tail_pointer();
  lookalikes();
  static_local();
  in_malloc_memory();
  if (argc > 1 && strcmp(argv[1], "large") == 0) add_ballast();
  scrub_stack();
  stop_here();
  return 0;
}
