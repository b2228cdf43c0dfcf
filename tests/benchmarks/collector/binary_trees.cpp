// binary-trees, after the Computer Language Benchmarks Game's description. It builds, walks and
// drops one large tree; then, with another kept alive, many trees of each depth. The threads share
// the trees of each depth equally.
#include "benchmark.h"

namespace bench {
namespace {

constexpr int kShallowestDepth = 4;
constexpr int kFullDepth =
    19;  // The game's 21 takes six times as long, for the same shape of work.
constexpr int kQuickDepth = 11;

template <template <class> class Field>
struct BinaryTrees {
  struct Node {
    Field<Node> left = nullptr;
    Field<Node> right = nullptr;
  };

  static Node* build(int depth) {
    if (depth == 0) return autogc::make<Node>();
    Node* left = build(depth - 1);
    Node* right = build(depth - 1);
    return autogc::make<Node>(left, right);
  }

  static std::uint64_t count(const Node* node) {
    return node->left == nullptr ? 1 : 1 + count(node->left) + count(node->right);
  }

  __attribute__((noinline)) static std::uint64_t build_and_count(int depth) {
    return count(build(depth));
  }

  static std::uint64_t run(int deepest, int threads) {
    std::uint64_t answer = build_and_count(deepest + 1);
    Node* lasting_tree = build(deepest);
    answer += sum_over_threads(threads, [&](int) {
      std::uint64_t nodes = 0;
      for (int depth = kShallowestDepth; depth <= deepest; depth += 2) {
        const int trees = (1 << (deepest - depth + kShallowestDepth)) / threads;
        for (int i = 0; i < trees; ++i) nodes += build_and_count(depth);
      }
      return nodes;
    });
    return answer + count(lasting_tree);
  }
};

}  // namespace

Result run_binary_trees(const Options& options) {
  const auto run =
      options.barriers ? BinaryTrees<BarrieredField>::run : BinaryTrees<PlainField>::run;
  return {run(options.quick ? kQuickDepth : kFullDepth, options.threads)};
}

}  // namespace bench
