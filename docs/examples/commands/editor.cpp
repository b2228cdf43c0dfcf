// The program behind the examples in commands.md. It closes a document that its undo history still
// holds, and keeps a plug-in's settings only in malloc memory.
#include <autogc/autogc.h>

#include <cstdlib>

#include "tests/programs/stop_here.h"

using autogc::make;
using autogc::Member;

struct Document {
  autogc::Array<char> text;
};

struct Edit {
  Member<Edit> previous;
  Member<Document> document;
};

struct Editor {
  Member<Edit> last_edit;
  Member<Document> current;
};

struct Font {
  int height = 12;
};

struct Settings {
  int tab_width = 8;
};

struct Plugin {
  Settings* settings;
};

autogc::Root<Editor> g_editor;
autogc::Weak<Document> g_closed;
Plugin* g_plugin;
static char g_font_key;

static void record_edit(Document* document) {
  g_editor->last_edit = make<Edit>(g_editor->last_edit, document);
}

static Document* open_document(std::size_t bytes) {
  auto* document = make<Document>();
  document->text.resize(bytes);
  g_editor->current = document;
  record_edit(document);
  return document;
}

[[gnu::noinline]] static void edit_two_documents() {
  g_editor = make<Editor>();
  g_closed = open_document(1 << 20);
  Document* notes = open_document(2000);
  for (int i = 0; i < 4996; ++i) record_edit(notes);

  Font* font = make<Font>();
  auto_zone_retain(autogc::default_zone(), font);
  auto_zone_set_associative_ref(autogc::default_zone(), notes, &g_font_key, font);
}

[[gnu::noinline]] static void load_plugin() {
  g_plugin = static_cast<Plugin*>(std::malloc(sizeof(Plugin)));
  g_plugin->settings = make<Settings>();
  record_edit(g_editor->current);
}

int main() {
  autogc::use_barriers();
  auto_set_allocation_log(1);
  auto_monitor_t* saving = auto_monitor_create("saving");
  auto_monitor_enter(saving);
  edit_two_documents();
  autogc::collect();
  load_plugin();
  scrub_stack();
  stop_here();
}
