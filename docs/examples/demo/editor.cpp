// A text editor's core, with a leak: a document stays in memory after it is closed.
#include <autogc/autogc.h>

#include <algorithm>
#include <cstdio>
#include <string_view>

using autogc::Array;
using autogc::Member;

struct Document {
  const char* name;
  Array<char> text;
};

// One step of the undo history, which all documents share.
struct Edit {
  Member<Edit> previous;
  Member<Document> document;
  std::size_t old_length;
};

struct Editor {
  Array<Member<Document>> open_documents;
  Member<Edit> last_edit;
};

autogc::Root<Editor> g_editor;
autogc::Weak<Document> g_last_closed;  // For "reopen closed file". It keeps nothing alive.

void start_editor() { g_editor = autogc::make<Editor>(); }

Document* open_document(const char* name, std::size_t bytes) {
  auto* document = autogc::make<Document>(name);
  document->text.reserve(bytes + 16384);
  document->text.resize(bytes, ' ');
  g_editor->open_documents.push_back(document);
  return document;
}

void type(Document* document, std::string_view keys) {
  g_editor->last_edit = autogc::make<Edit>(g_editor->last_edit, document, document->text.size());
  for (const char key : keys) document->text.push_back(key);
}

void close_document(Document* document) {
  auto& documents = g_editor->open_documents;
  documents.erase(std::find(documents.begin(), documents.end(), document));
  g_last_closed = document;
}

void read_the_log() {
  Document* log = open_document("server.log", 4'000'000);
  type(log, "seen");
  close_document(log);
}

void write_notes() {
  Document* notes = open_document("notes.txt", 0);
  for (int i = 0; i < 5000; ++i) type(notes, "x");
}

void report_leak() { std::puts("server.log was closed, but is still in memory"); }

int main() {
  start_editor();
  read_the_log();
  write_notes();
  autogc::collect();
  if (g_last_closed.expired()) return 0;
  report_leak();
  return 1;
}
