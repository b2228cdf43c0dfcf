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
  scrub_stack();
  stop_here();
  grow();
  scrub_stack();
  stop_here();
  _Exit(0);
}
