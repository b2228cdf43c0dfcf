// The smallest program with a test leak: one document must be dead, and another is held.
#include "autogc/autogc.h"

struct Closed {
  long text[8];
};
struct Leaked {
  long text[8];
};
struct Editor {
  autogc::Member<Closed> current;
  autogc::Member<Leaked> recent;
};

autogc::Root<Editor> g_editor;

int main() {
  g_editor = autogc::make<Editor>();
  g_editor->current = autogc::make<Closed>();
  g_editor->recent = autogc::make<Leaked>();
  g_editor->current = nullptr;
  auto_zone_checkpoint(nullptr, "after-close");
}
