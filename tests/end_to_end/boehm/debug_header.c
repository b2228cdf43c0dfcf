/* Built with GC_DEBUG, so that each object lies behind a header with its file and line. */
#define GC_DEBUG
#include <gc.h>

#include "tests/programs/stop_here.h"

struct row {
  struct row* next;
  struct row** columns;
  char* text;
};

struct row* g_rows;

int main(void) {
  GC_INIT();
  for (int i = 0; i < 500; ++i) {
    struct row* row = GC_MALLOC(sizeof *row);
    row->columns = GC_MALLOC(10 * sizeof(struct row*));
    row->columns[7] = GC_MALLOC(sizeof *row);
    row->columns[7]->text = GC_MALLOC_ATOMIC(100);
    row->next = g_rows;
    g_rows = row;
  }
  tell("text", g_rows->columns[7]->text);
  scrub_stack();
  stop_here();
}
