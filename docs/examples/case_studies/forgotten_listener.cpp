// Windows are opened and closed, yet none is ever freed.
#include <unistd.h>

#include "autogc/autogc.h"

struct Listener {
  virtual void theme_changed() = 0;
};

struct Theme {
  autogc::Array<autogc::Member<Listener>> listeners;
};

autogc::Root<Theme> g_theme;

struct Window : Listener {
  Window() : pixels(640 * 480) { g_theme->listeners.push_back(this); }
  void theme_changed() override { needs_paint = true; }
  void close() { is_open = false; }

  autogc::Array<int> pixels;
  bool is_open = true;
  bool needs_paint = true;
};

void show_dialog() { autogc::make<Window>()->close(); }

void idle() { usleep(1000); }

int main() {
  g_theme = autogc::make<Theme>();
  for (int shown = 0; shown < 20; ++shown) show_dialog();
  idle();
}
