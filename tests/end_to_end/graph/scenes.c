/* A plain zone with a known answer for each graph command. It registers no types. */
#include <auto_zone.h>
#include <stdlib.h>

#include "tests/programs/stop_here.h"

#define SETUP __attribute__((noinline)) static void

struct document {
  char* text;
  long id;
};
struct edit {
  struct edit* previous;
  struct document* document;
};
struct editor {
  long flags;
  struct edit* undo;
  struct document* current;
};
struct font {
  long height;
};
struct glyph {
  struct font* font;
  struct glyph* next;
};
struct counter {
  long hash;
};

enum { kEdits = 5000, kTextBytes = 1 << 20, kGlyphs = 3000, kTableSlots = 500 };

struct editor* g_editor;
struct document* g_recent;
struct glyph* g_glyphs;
struct font* g_fonts[kTableSlots];
struct counter* g_counter;
long g_not_a_pointer = 7;
static auto_zone_t* zone;

static inline __attribute__((always_inline)) void* allocate(size_t size) {
  return auto_zone_allocate_object(zone, size, AUTO_MEMORY_SCANNED, false, true);
}

SETUP open_document(void) {
  struct document* document = allocate(sizeof *document);
  document->text = auto_zone_allocate_object(zone, kTextBytes, AUTO_MEMORY_UNSCANNED, false, true);
  g_recent = document;
  g_editor = allocate(sizeof *g_editor);
  for (int i = 0; i < kEdits; ++i) {
    struct edit* edit = allocate(sizeof *edit);
    edit->previous = g_editor->undo;
    g_editor->undo = edit;
    if (i != 0) continue;
    edit->document = document;
    tell("oldest_edit", edit);
  }
  const void** weak = malloc(sizeof *weak);
  *weak = NULL;
  auto_assign_weak_reference(zone, document, weak, NULL);
  tell("weak_slot", weak);
  tell("editor", g_editor);
  tell("document", document);
  tell("text", document->text);
}

SETUP load_font(void) {
  struct font* font = allocate(sizeof *font);
  for (int i = 0; i < kTableSlots; ++i) g_fonts[i] = font;
  for (int i = 0; i < kGlyphs; ++i) {
    struct glyph* glyph = allocate(sizeof *glyph);
    *glyph = (struct glyph){font, g_glyphs};
    g_glyphs = glyph;
  }
  tell("font", font);
}

SETUP make_odd_blocks(void) {
  g_counter = allocate(sizeof *g_counter);
  g_counter->hash = (long)allocate(208);
  tell("by_integer", (void*)g_counter->hash);

  void* retained = allocate(80);
  auto_zone_retain(zone, retained);
  auto_zone_retain(zone, retained);
  tell("retained", retained);
  void* associated = allocate(100000);
  auto_zone_set_associative_ref(zone, retained, &g_not_a_pointer, associated);
  tell("associated", associated);

  void** garbage = allocate(112);
  garbage[1] = allocate(112);
  tell("garbage", garbage[1]);
  void* freed = auto_zone_malloc(zone, 1024);
  auto_zone_free(zone, freed);
  tell("freed", freed);
  tell("from_malloc", calloc(1, 64));
  tell("editor_slot", &g_editor);
  tell("integer_slot", &g_not_a_pointer);
  tell("code", (void*)(uintptr_t)&make_odd_blocks);
}

int main(void) {
  zone = auto_zone_create_with_flags("scenes", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(zone);
  auto_set_allocation_log(1);
  open_document();
  load_font();
  make_odd_blocks();
  scrub_stack();
  stop_here();
  return 0;
}
