// Blocks that die, and gain references, in every way. The first argument chooses a scene, which
// runs on a second thread while a third makes garbage. A comment in capitals marks a line for the
// tests.
#include <atomic>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

using autogc::Array;
using autogc::make;
using autogc::Member;
using autogc::Root;

struct Box {
  Member<Box> child;
  long width = 7;
};

struct Document {
  ~Document() { tell("finalized", nullptr); }
  Member<Box> body;
  Box* focus = nullptr;
  std::vector<Box*> dirty;
};

struct Listener {
  int priority = 0;
  Member<Document> document;
};

struct Browser {
  Array<Listener> listeners;
  autogc::HashMap<int, Member<Box>> boxes;
  Member<Document> current;
};

Root<Browser> g_browser;
Root<Document> g_pinned;
std::vector<Root<Box>> g_recent;

auto_zone_t* zone() { return auto_default_zone(); }

[[gnu::noinline]] void collect(auto_collection_mode_t mode) {
  scrub_stack();
  auto_collect(zone(), mode | AUTO_COLLECT_SYNCHRONOUS, nullptr);  // COLLECT
  stop_here();
}

[[gnu::noinline]] void collect_locally() {
  scrub_stack();
  auto_zone_collect(zone(), AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
  stop_here();
}

[[gnu::noinline]] void open_document() { g_browser->current = make<Document>(); }

// The vector's memory is not scanned.
[[gnu::noinline]] void mark_dirty() {
  Box* box = make<Box>();  // DIRTY BOX
  g_browser->current->dirty.push_back(box);
  tell("box", box);
}

// This store has no barrier, so the box stays local.
[[gnu::noinline]] void set_focus() {
  g_browser->current->focus = make<Box>();
  tell("box", g_browser->current->focus);
}

[[gnu::noinline]] void share_dirty() { auto_zone_share(zone(), g_browser->current->dirty.back()); }

[[gnu::noinline]] void drop_document() {
  tell("document", g_browser->current);
  g_browser->current = nullptr;
}

[[gnu::noinline]] void make_garbage() {
  for (int count = 0; count < 200'000; ++count) make<Box>();  // GARBAGE
}

[[gnu::noinline]] void free_by_hand() {
  Box* box = make<Box>();
  g_browser->current->body = box;
  auto_zone_retain(zone(), box);
  tell("box", box);
  stop_here();
  auto_zone_free(zone(), box);  // FREE
  stop_here();
}

void ends() {
  open_document();
  set_focus();
  stop_here();
  scrub_stack();
  make_garbage();
  stop_here();

  mark_dirty();
  share_dirty();
  collect_locally();
  collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);

  free_by_hand();

  drop_document();
  stop_here();
  collect(AUTO_COLLECT_FULL_COLLECTION);
}

[[gnu::noinline]] void attach(Box* parent, Box* box) {
  parent->child = box;  // ATTACH
}

void stores() {
  Box* box = make<Box>();
  Box* parent = make<Box>();
  tell("box", box);
  stop_here();
  attach(parent, parent);
  attach(parent, box);
  g_recent.emplace_back(box);     // RECENT
  auto_zone_retain(zone(), box);  // RETAIN
  g_browser->boxes[1] = box;      // TABLE
  stop_here();
  attach(parent, box);
  stop_here();
}

void links() {
  stop_here();
  Document* document = make<Document>();
  Box* box = make<Box>();
  document->body = make<Box>();  // BODY
  attach(document->body, box);
  Browser* browser = g_browser;
  browser->listeners.push_back({});
  browser->listeners.push_back({1, document});                                // LISTEN
  for (int count = 0; count < 20; ++count) browser->listeners.push_back({});  // GROW
  browser->listeners.erase(browser->listeners.begin());
  g_pinned = make<Document>();         // PIN
  g_recent.emplace_back(make<Box>());  // KEEP
  tell("box", box);
  tell("pinned", g_pinned);
  tell("recent", g_recent[0]);
  stop_here();
}

// Each thread's pause signals the others, some of which are reporting a store just then.
void crowd() {
  Root<Box> shared = make<Box>();
  tell("box", shared);
  stop_here();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int round = 0; round < 3; ++round) {
        attach(make<Box>(), shared);
        autogc::collect();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

[[gnu::noinline]] long measure(const Box* box) { return box->child->width; }

void crash() {
  open_document();
  mark_dirty();
  scrub_stack();
  make_garbage();
  stop_here();
  std::printf("%ld\n", measure(g_browser->current->dirty[0]));
}

int main(int /*count*/, char** arguments) {
  auto_set_default_zone_flags(0);
  g_browser = make<Browser>();  // BROWSER
  std::atomic<bool> is_done = false;
  std::thread other([&] {
    while (!is_done) {
      make<Box>();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  const std::map<std::string, void (*)()> scenes{
      {"ends", ends}, {"stores", stores}, {"links", links}, {"crowd", crowd}, {"crash", crash}};
  std::thread(scenes.at(arguments[1])).join();
  is_done = true;
  other.join();
}
