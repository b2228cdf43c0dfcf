// About 1 GiB live, in a table of 1 Mi lists whose 16 nodes have 32 to 128 bytes each. Once the
// table is full, each step builds and reads 8 lists that die at once, and then reads and replaces a
// random list of the table, until twice its size has been replaced. The longest pause is the
// longest time that any 16 steps took, filling included. go/lists.go is the same program.
#include <array>

#include "benchmark.h"

namespace bench {
namespace {

constexpr std::uint64_t kFullLists = 1 << 20;
constexpr std::uint64_t kQuickLists = 1 << 11;
constexpr std::uint64_t kNodesInList = 16;
constexpr std::uint64_t kShortLivedLists = 8;
constexpr std::uint64_t kTurnovers = 2;

template <template <class> class Field>
struct Lists {
  struct Node {
    Node(Node* its_next, std::uint64_t its_stamp) : next(its_next), stamp(its_stamp) {}
    Field<Node> next;
    std::uint64_t stamp;
  };

  template <std::size_t Bytes>
  struct SizedNode : Node {
    using Node::Node;
    char padding[Bytes - sizeof(Node)];
  };

  static Node* make_node(Node* next, std::uint64_t stamp, std::uint64_t dice) {
    if (dice % 8 < 3) return autogc::make<SizedNode<32>>(next, stamp);
    if (dice % 8 < 5) return autogc::make<SizedNode<48>>(next, stamp);
    if (dice % 8 < 7) return autogc::make<SizedNode<96>>(next, stamp);
    return autogc::make<SizedNode<128>>(next, stamp);
  }

  __attribute__((noinline)) static Node* build(std::uint64_t stamp, Random& random) {
    Node* list = nullptr;
    std::uint64_t dice = random.next();
    for (std::uint64_t count = 0; count < kNodesInList; ++count, dice /= 8) {
      list = make_node(list, stamp, dice);
    }
    return list;
  }

  static std::uint64_t read(const Node* list) {
    const std::uint64_t stamp = list->stamp;
    std::uint64_t count = 0;
    for (; list != nullptr && list->stamp == stamp; list = list->next) ++count;
    require(count == kNodesInList && list == nullptr, "a list is intact");
    return stamp;
  }

  template <std::uint64_t Count>
  static Result run() {
    auto& table = *autogc::make<std::array<Field<Node>, Count>>();
    Random random;
    PauseWatch pauses;
    std::uint64_t answer = 0;
    std::uint64_t step = 0;
    for (; step < Count; pauses.step(++step)) table[step] = build(step, random);
    for (; step < Count * (1 + kTurnovers); pauses.step(++step)) {
      for (std::uint64_t each = 0; each < kShortLivedLists; ++each) {
        answer += read(build(each, random));
      }
      Field<Node>& slot = table[random.next() & (Count - 1)];
      answer += read(slot);
      slot = build(step, random);
    }
    return {.answer = answer, .longest_pause_seconds = pauses.longest_seconds()};
  }
};

}  // namespace

Result run_lists(const Options& options) {
  using Barriered = Lists<BarrieredField>;
  using Plain = Lists<PlainField>;
  if (options.quick)
    return options.barriers ? Barriered::run<kQuickLists>() : Plain::run<kQuickLists>();
  return options.barriers ? Barriered::run<kFullLists>() : Plain::run<kFullLists>();
}

}  // namespace bench
