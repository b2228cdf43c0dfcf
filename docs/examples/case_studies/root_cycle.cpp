// Pages are opened and forgotten, but none is ever freed.
#include <functional>
#include <string>

#include "autogc/autogc.h"

struct Page {
  void load() {
    on_loaded = [self = autogc::Root<Page>(this)] { self->title = "loaded"; };
  }

  std::string title;
  std::function<void()> on_loaded;
};

autogc::Weak<Page> g_first_page;

__attribute__((noinline)) void idle() { asm volatile("" ::: "memory"); }

int main() {
  for (int i = 0; i < 100; ++i) {
    Page* page = autogc::make<Page>();
    page->load();
    page->on_loaded();
    if (i == 0) g_first_page = page;
  }
  autogc::collect();
  idle();
}
