// Root slots in malloc memory with each kind of owner, and malloc memory that blocks own.
#include <cstdlib>
#include <memory>
#include <vector>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

using autogc::make;
using autogc::Root;

struct Doc;
struct Loader {
  Root<Doc> client;
};
struct Doc {
  std::unique_ptr<Loader> loader;
  std::vector<char> text;
};
struct Tab {
  std::unique_ptr<Loader> loader = std::make_unique<Loader>();
};
struct Row {
  int number = 0;
};
struct Table {
  std::vector<autogc::Member<Row>> rows;
};
// Its entries point back to it, which is no cycle: deleting the registry frees them.
struct Registry;
struct Entry {
  Registry* registry = nullptr;
};
struct Registry {
  std::vector<Root<Entry>> entries;
};

// An intrusive list: every pointer to an item is to its middle.
struct Link {
  Link* next = nullptr;
};
struct Item {
  Root<Entry> entry;
  Link link;
};
struct Window {
  std::vector<std::shared_ptr<Item>> items;
};
struct Buffer {
  char* bytes = nullptr;
};

Link g_list;
Window* g_window;
std::shared_ptr<Item> g_focus;
Root<Buffer> g_buffer;
Root<Tab> g_tab;
Root<Tab> g_tab_of_cycle;
Root<Table> g_table;
Root<Doc> g_large;
Registry* g_registry;
Loader* g_last_loader;  // It only looks at a loader that a Doc owns.
std::shared_ptr<Loader> g_first_sharer;
std::shared_ptr<Loader> g_second_sharer;

namespace {

Doc* make_doc(const char* name) {
  Doc* doc = make<Doc>();
  tell(name, doc);
  return doc;
}

Doc* on_cycle(Doc* doc) {
  doc->loader = std::make_unique<Loader>(Loader{doc});
  return doc;
}

__attribute__((noinline)) void build() {
  g_tab = make<Tab>();
  g_tab->loader->client = make_doc("owned");
  tell("tab", g_tab.get());
  tell("loader", g_tab->loader.get());

  g_last_loader = on_cycle(make_doc("cycle"))->loader.get();
  for (int i = 0; i < 29; ++i) on_cycle(make<Doc>());
  g_tab_of_cycle = make<Tab>();
  g_tab_of_cycle->loader->client = on_cycle(make_doc("held_cycle"));

  Tab* dead = make<Tab>();
  dead->loader->client = make_doc("garbage");
  tell("dead_loader", dead->loader.get());
  tell("lost_loader", new Loader{make_doc("lost")});

  g_first_sharer = g_second_sharer = std::make_shared<Loader>(Loader{make_doc("shared")});
  g_registry = new Registry;
  for (int i = 0; i < 3; ++i) g_registry->entries.emplace_back(make<Entry>(g_registry));
  tell("entry", g_registry->entries[2].get());

  auto* item = new Item{make<Entry>()};
  g_list.next = &item->link;
  tell("listed", item->entry.get());
  g_window = new Window;
  for (int i = 0; i < 2; ++i)
    g_window->items.push_back(std::make_shared<Item>(Item{make<Entry>()}));
  g_focus = g_window->items[1];
  tell("focused", g_focus->entry.get());
  g_buffer = make<Buffer>(static_cast<char*>(malloc(1 << 20)));

  g_large = make_doc("large");
  g_large->text.resize(3 << 20);

  g_table = make<Table>();
  g_table->rows.reserve(4);
  for (int i = 0; i < 3; ++i) g_table->rows.emplace_back(make<Row>());
  g_table->rows.pop_back();
}

__attribute__((noinline)) void grow() {
  g_tab->loader->client->text.resize(5 << 20);
  g_registry->entries.emplace_back(make<Entry>(g_registry));
}

}  // namespace

int main() {
  auto_collector_disable(autogc::default_zone());
  build();
  char* volatile borrowed = g_buffer->bytes;
  scrub_stack();
  stop_here();
  *borrowed = 0;
  grow();
  scrub_stack();
  stop_here();
  _Exit(0);
}
