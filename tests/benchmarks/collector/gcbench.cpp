// GCBench, after the description by Ellis, Kovac and Boehm, at its usual sizes. It stretches the
// heap with one large tree; then, with a tree and an array of doubles kept alive, it builds trees
// of several depths from the top down and from the bottom up. Each thread runs all of it.
#include "benchmark.h"

namespace bench {
namespace {

constexpr int kShallowestDepth = 4;

struct Sizes {
  int stretch_depth;
  int deepest_depth;  // Also that of the lasting tree.
  int rounds;         // One round is too short to time well.
};
constexpr Sizes kFull = {18, 16, 5};
constexpr Sizes kQuick = {12, 10, 1};

struct Doubles {
  static constexpr int kCount = 500'000;
  Doubles() {}  // The empty constructor keeps the array from being zeroed.
  double values[kCount];
};

}  // namespace
}  // namespace bench

template <>
struct autogc::is_pointer_free<bench::Doubles> : std::true_type {};

namespace bench {
namespace {

constexpr std::uint64_t nodes_in_tree(int depth) { return (std::uint64_t{2} << depth) - 1; }

template <template <class> class Field>
struct GcBench {
  struct Node {
    Field<Node> left = nullptr;
    Field<Node> right = nullptr;
    int i = 0;
    int j = 0;
  };

  // Stores new blocks into older ones.
  static void grow_down(Node* node, int depth) {
    if (depth == 0) return;
    node->left = autogc::make<Node>();
    node->right = autogc::make<Node>();
    grow_down(node->left, depth - 1);
    grow_down(node->right, depth - 1);
  }

  __attribute__((noinline)) static Node* build_down(int depth) {
    Node* root = autogc::make<Node>();
    grow_down(root, depth);
    return root;
  }

  static Node* build_up(int depth) {
    if (depth == 0) return autogc::make<Node>();
    Node* left = build_up(depth - 1);
    Node* right = build_up(depth - 1);
    return autogc::make<Node>(left, right);
  }

  static std::uint64_t count(const Node* node) {
    return node == nullptr ? 0 : 1 + count(node->left) + count(node->right);
  }

  // Counts only the first tree of each kind: the benchmark is about building them.
  __attribute__((noinline)) static std::uint64_t build_many(Node* (*build)(int), int depth,
                                                            std::uint64_t trees) {
    const std::uint64_t nodes = count(build(depth));
    for (std::uint64_t i = 1; i < trees; ++i) build(depth);
    return nodes;
  }

  __attribute__((noinline)) static std::uint64_t run_round(const Sizes& sizes) {
    std::uint64_t answer = build_many(build_up, sizes.stretch_depth, 1);

    Node* lasting_tree = build_down(sizes.deepest_depth);
    auto* lasting_array = autogc::make<Doubles>();
    for (int i = 0; i < Doubles::kCount / 2; ++i) lasting_array->values[i] = 1.0 / (i + 1);

    for (int depth = kShallowestDepth; depth <= sizes.deepest_depth; depth += 2) {
      const std::uint64_t trees = 2 * nodes_in_tree(sizes.stretch_depth) / nodes_in_tree(depth);
      answer += build_many(build_down, depth, trees);
      answer += build_many(build_up, depth, trees);
    }
    require(lasting_array->values[1023] == 1.0 / 1024, "the lasting array is intact");
    return answer + count(lasting_tree);
  }
};

}  // namespace

Result run_gcbench(const Options& options) {
  const Sizes sizes = options.quick ? kQuick : kFull;
  const auto run_round =
      options.barriers ? GcBench<BarrieredField>::run_round : GcBench<PlainField>::run_round;
  return {sum_over_threads(options.threads, [&](int) {
    std::uint64_t answer = 0;
    for (int round = 0; round < sizes.rounds; ++round) answer += run_round(sizes);
    return answer;
  })};
}

}  // namespace bench
