// usage: mixed_graph SEED
// Builds a random graph of blocks and malloc memory, and prints it for a test to work out by brute
// force: "block ADDRESS SIZE", "chunk ADDRESS SIZE", "edge FROM TO", "slot FROM TO ADDRESS" for a
// Root, and "variable TO".
#include <malloc.h>

#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

struct Node;

struct Part {
  std::unique_ptr<Part> child;
  autogc::Root<Node> root;
  std::vector<autogc::Root<Node>> roots;
  std::vector<char> data;
  Part* seen = nullptr;  // It owns nothing, and so must change no answer.
};

struct Node {
  autogc::Member<Node> next[2];
  std::unique_ptr<Part> part;
  autogc::Root<Node> root;
};

constexpr int kNodes = 60;
autogc::Root<Node> g_nodes[3];
std::unique_ptr<Part> g_parts[3];

namespace {

class Builder {
 public:
  explicit Builder(unsigned seed) : random_(seed) {}

  void build() {
    for (Node*& node : nodes_) {
      node = autogc::make<Node>();
      printf("block %p %zu\n", static_cast<void*>(node),
             auto_zone_size(autogc::default_zone(), node));
    }
    for (Node* node : nodes_) {
      for (autogc::Member<Node>& next : node->next) {
        if (chance(25)) edge(node, next = any_node());
      }
      if (chance(60)) edge(node, (node->part = make_part(0, /*is_lost=*/false)).get());
      if (chance(8)) fill(node, node->root);
    }
    for (autogc::Root<Node>& root : g_nodes) variable((root = any_node()).get());
    for (std::unique_ptr<Part>& part : g_parts)
      variable((part = make_part(0, /*is_lost=*/false)).get());
    for (int lost = 0; lost < 2; ++lost)
      static_cast<void>(make_part(0, /*is_lost=*/true).release());
    for (int i = 0; i < owned_count_; ++i) {
      if (chance(30)) owned_[i]->seen = owned_[random_() % owned_count_];
    }
  }

 private:
  bool chance(unsigned percent) { return random_() % 100 < percent; }
  Node* any_node() { return nodes_[random_() % kNodes]; }
  static void edge(const void* from, const void* to) { printf("edge %p %p\n", from, to); }
  static void variable(const void* to) { printf("variable %p\n", to); }
  static void chunk(void* start) { printf("chunk %p %zu\n", start, malloc_usable_size(start)); }

  void fill(const void* holder, autogc::Root<Node>& root) {
    root = any_node();
    printf("slot %p %p %p\n", holder, static_cast<void*>(root.get()), static_cast<void*>(&root));
  }

  std::unique_ptr<Part> make_part(int depth, bool is_lost) {
    auto part = std::make_unique<Part>();
    chunk(part.get());
    if (!is_lost) owned_[owned_count_++] = part.get();
    if (chance(30) || is_lost) fill(part.get(), part->root);
    if (chance(20)) {
      part->roots.resize(1 + random_() % 3);
      chunk(part->roots.data());
      edge(part.get(), part->roots.data());
      for (autogc::Root<Node>& root : part->roots) fill(part->roots.data(), root);
    }
    if (chance(50)) {
      // The largest of these get mappings of their own.
      part->data.resize(1 + random_() % (chance(10) ? 400'000 : 2'000));
      chunk(part->data.data());
      edge(part.get(), part->data.data());
    }
    if (depth < 3 && chance(35))
      edge(part.get(), (part->child = make_part(depth + 1, is_lost)).get());
    return part;
  }

  std::mt19937 random_;
  Node* nodes_[kNodes] = {};
  Part* owned_[4 * (kNodes + 3)] = {};
  int owned_count_ = 0;
};

__attribute__((noinline)) void build(unsigned seed) { Builder(seed).build(); }

}  // namespace

int main(int, char** argv) {
  auto_collector_disable(autogc::default_zone());
  build(static_cast<unsigned>(strtoul(argv[1], nullptr, 10)));
  fflush(stdout);
  scrub_stack();
  stop_here();
  _Exit(0);
}
