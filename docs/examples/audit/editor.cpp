// A toy editor with a leak: closing a document leaves its edits on the undo stack.
#include <autogc/autogc.h>

#include <cstdio>

struct Document {
  autogc::Array<char> text;
};

struct Edit {
  autogc::Member<Edit> previous;
  autogc::Member<Document> document;
};

struct Editor {
  void open() { current = autogc::make<Document>(); }

  void type(char letter) {
    current->text.push_back(letter);
    undo_stack = autogc::make<Edit>(undo_stack, current);
  }

  void close() {
    std::printf("closing a document of %zu letters\n", current->text.size());
    current = nullptr;
  }

  autogc::Member<Document> current;
  autogc::Member<Edit> undo_stack;
};

autogc::Root<Editor> g_editor;

int main() {
  g_editor = autogc::make<Editor>();
  auto_zone_checkpoint(nullptr, "started");

  for (int document = 0; document < 3; ++document) {
    g_editor->open();
    for (int letter = 0; letter < 500; ++letter) g_editor->type('a');
    g_editor->close();
  }
  auto_zone_checkpoint(nullptr, "after-close");
}
