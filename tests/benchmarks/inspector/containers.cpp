// bench_containers CHUNKS: builds that many malloc chunks in standard containers under one block,
// and stops. The keys are random, so that neighbours in a container lie far apart in memory.
#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

struct node {
  long number = 0;
};

struct Item {
  std::string name = std::string(24, 'n');
  std::vector<int> scores = std::vector<int>(4);
  autogc::Root<node> owned;
};

struct Store {
  std::map<std::uint64_t, std::unique_ptr<Item>> items;  // Four chunks for each entry.
  std::unordered_map<std::uint64_t, std::string> notes;  // Two for each.
};

autogc::Root<Store> g_store;

[[gnu::noinline]] void fill_store(std::size_t chunks) {
  std::mt19937_64 random(chunks);
  g_store = autogc::make<Store>();
  for (std::size_t i = 0; i < chunks * 15 / 100; ++i) {
    g_store->items.emplace(random(), std::make_unique<Item>());
  }
  for (std::size_t i = 0; i < chunks * 20 / 100; ++i) {
    g_store->notes.emplace(random(), std::string(24, 't'));
  }
  Item& last = *g_store->items.rbegin()->second;
  last.owned = autogc::make<node>();
  tell("far", last.owned);
}

int main(int argc, char** argv) {
  const std::size_t chunks = argc == 2 ? std::strtoul(argv[1], nullptr, 10) : 0;
  if (chunks < 100) {
    std::fputs("usage: bench_containers CHUNKS (at least 100)\n", stderr);
    return 2;
  }
  fill_store(chunks);
  scrub_stack();
  stop_here();
}
