// One full collection of 10 M live blocks of 32 bytes: a binary tree in which each block also
// points at a random other one. The figure is the median of three.
#include <algorithm>
#include <vector>

#include "benchmark.h"

namespace bench {
namespace {

constexpr std::size_t kFullBlocks = 10'000'000;
constexpr std::size_t kQuickBlocks = 50'000;

struct Node {
  autogc::Member<Node> left;
  autogc::Member<Node> right;
  autogc::Member<Node> other;
  std::uint64_t number;
};
static_assert(sizeof(Node) == 32);

__attribute__((noinline)) Node* build(std::size_t blocks) {
  // No collector scans the vector. The tree holds each node from the moment that it is made.
  std::vector<Node*> nodes(blocks);
  Node* volatile root = nodes[0] = autogc::make<Node>();
  for (std::size_t i = 1; i < blocks; ++i) {
    Node* parent = nodes[(i - 1) / 2];
    nodes[i] = (i % 2 == 1 ? parent->left : parent->right) =
        autogc::make<Node>(nullptr, nullptr, nullptr, i);
  }
  Random random;
  for (Node* node : nodes) node->other = nodes[random.next() % blocks];
  return root;
}

std::uint64_t sum(const Node* node) {
  return node == nullptr ? 0 : node->other->number + sum(node->left) + sum(node->right);
}

}  // namespace

Result run_full_collection(const Options& options) {
  Node* root = build(options.quick ? kQuickBlocks : kFullBlocks);
  double seconds[3];
  for (double& taken : seconds) {
    const double start = seconds_now();
    autogc::collect();
    taken = seconds_now() - start;
  }
  std::sort(std::begin(seconds), std::end(seconds));
  return {.answer = sum(root), .collection_seconds = seconds[1]};
}

}  // namespace bench
