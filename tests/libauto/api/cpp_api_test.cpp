// The C++ API.
#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <thread>
#include <unordered_set>

#include "autogc/autogc.h"
#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

using namespace autogc;

struct Node {
  Member<Node> next;
  int value = 0;
};

struct Counted {
  static inline int alive = 0;
  explicit Counted(int number = 0) : value(number) {
    if (number < 0) throw std::runtime_error("refused");
    ++alive;
  }
  Counted(const Counted& other) : Counted(other.value) {}
  Counted& operator=(const Counted&) = default;
  ~Counted() { --alive; }
  int value;
};

static_assert(sizeof(Member<Node>) == sizeof(void*) && sizeof(Weak<Node>) == sizeof(void*));
static_assert(!std::is_trivially_copyable_v<Node>, "a copy must use the barrier");
static_assert(std::is_trivially_destructible_v<Array<Member<Node>>>);

constinit Root<Node> global_root;

template <class T>
Root<T> old() {
  Root<T> root = make<T>();
  for (int i = 0; i < 6; ++i) zone_test::collect();
  return root;
}

bool survives_every_collection(Hidden block) {
  collect_locally();
  return survives(block, AUTO_COLLECT_GENERATIONAL_COLLECTION) && survives(block);
}

TEST(DefaultZone, IsPlainAndCannotTakeBarriersOnceUsed) {
  EXPECT_EQ(auto_zone_from_pointer(make<Node>()), default_zone());
  EXPECT_EQ(auto_zone_get_flags(default_zone()), AUTO_ZONE_PLAIN_STORES);
  EXPECT_THROW(use_barriers(), std::logic_error);
}

TEST(DefaultZone, IsBarrieredOnRequestAndThenRefusesTheAllocator) {
  use_barriers();
  EXPECT_EQ(auto_zone_get_flags(default_zone()), 0U);
  use_barriers();
  EXPECT_THROW(Allocator<int>(), std::invalid_argument);
}

TEST(DefaultZone, CheckingModeReportsAMemberOutsideHeapAndStack) {
  setenv("AUTO_CHECK", "1", 1);
  use_barriers();
  Member<Node> on_stack;
  std::vector<Member<Node>> in_malloc_memory;
  EXPECT_EQ(log_of([&] { on_stack = make<Node>(make<Node>()); }), "");
  const std::string log = log_of([&] { in_malloc_memory.push_back(on_stack); });
  EXPECT_NE(log.find("std::vector of Members with an autogc::Array"), std::string::npos) << log;
}

TEST(DefaultZone, CheckingModeGivesTheFixInAPlainZoneToo) {
  setenv("AUTO_CHECK", "1", 1);
  const std::string log =
      log_of([] { make<std::vector<Member<Node>>>()->push_back(make<Node>()); });
  EXPECT_NE(log.find("std::vector of Members with an autogc::Array"), std::string::npos) << log;
}

struct Cpp : EitherZone {
  void SetUp() override {
    if (!is_plain()) use_barriers();
    zone = default_zone();
  }
};
RUN_IN_EITHER_ZONE(Cpp);

TEST_P(Cpp, MakeConstructsAndChoosesTheKindOfBlock) {
  Node* node = make<Node>(make<Node>(nullptr, 1), 2);
  EXPECT_EQ(node->value * 10 + node->next->value, 21);
  EXPECT_EQ(**make<std::unique_ptr<int>>(std::make_unique<int>(3)), 3);
  EXPECT_EQ(*make<const std::string>(3, 'x'), "xxx");
  EXPECT_EQ(auto_zone_get_layout_type(zone, node), AUTO_MEMORY_SCANNED);
  EXPECT_EQ(auto_zone_get_layout_type(zone, make<double>()), AUTO_MEMORY_UNSCANNED);
  EXPECT_EQ(auto_zone_get_layout_type(zone, make<Counted>()), AUTO_OBJECT_SCANNED);
  auto_zone_t* other = auto_zone_create("other");
  EXPECT_EQ(auto_zone_from_pointer(make_in<Node>(other)), other);
}

TEST_P(Cpp, DestructorsRunOnTheCollectorThreadUnlessDeferred) {
  static std::vector<std::thread::id> threads;
  struct Witness {
    ~Witness() { threads.push_back(std::this_thread::get_id()); }
  };
  EXPECT_FALSE(survives(apart([] { return make<Witness>(); })));
  defer_destructors();
  apart([] { make<Witness>(); });
  autogc::collect();
  ASSERT_EQ(threads.size(), 1U);
  EXPECT_NE(threads[0], std::this_thread::get_id());
  EXPECT_EQ(run_destructors(), 1U);
  EXPECT_EQ(threads.back(), std::this_thread::get_id());
}

TEST_P(Cpp, AnObjectWhoseConstructorThrewIsNotDestroyed) {
  struct TwoParts {
    Counted built{1};
    Counted refused{-1};
  };
  apart([] { EXPECT_THROW(make<TwoParts>(), std::runtime_error); });
  zone_test::collect();
  EXPECT_EQ(Counted::alive, 0);
  EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 0U);
}

TEST_P(Cpp, AnObjectSurvivesCollectionsInItsConstructor) {
  struct Busy : Counted {
    Busy() : first(make<Node>(nullptr, 7)) {
      zone_test::collect();
      second = make<Node>(nullptr, 8);
      collect_locally();
      zone_test::collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
    }
    Member<Node> first;
    Member<Node> second;
  };
  Busy* busy = make<Busy>();
  EXPECT_EQ(Counted::alive, 1);
  EXPECT_TRUE(is_alive(Hidden(busy->first)) && is_alive(Hidden(busy->second)));
}

TEST_P(Cpp, AlignmentIsHonoured) {
  struct alignas(256) Aligned {
    char bytes[300];
  };
  Array<Aligned> array;
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(make<Aligned>()) % 256, 0U);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(&array.emplace_back()) % 256, 0U);
  }
}

TEST_P(Cpp, APointerToAnyBaseHoldsTheWholeObject) {
  struct Shared {
    int value = 5;
  };
  struct Left : virtual Shared {
    long padding[6] = {};
  };
  struct Right : virtual Shared {};
  struct Both : Left, Right, Counted {};
  struct Holder {
    Member<Right> right;
  };
  const Root<Holder> holder = old<Holder>();
  Root<Shared> root;
  Weak<Shared> weak;
  const Hidden both = apart([&] {
    const Member<Both> object = make<Both>();
    holder->right = object;
    weak = object;
    return object.get();
  });
  EXPECT_TRUE(survives_every_collection(both));
  apart([&] { root = holder->right, holder->right = nullptr; });
  EXPECT_TRUE(survives(both));
  EXPECT_EQ(apart([&] { return weak.get()->value; }), 5);
  apart([&] { root = nullptr; });
  EXPECT_FALSE(survives(both));
  EXPECT_EQ(Counted::alive, 0);
  EXPECT_TRUE(weak.expired());
}

TEST_P(Cpp, EveryWayOfSettingAMemberUsesTheBarrier) {
  const std::vector<void (*)(Node*)> ways = {
      [](Node* node) { node->next = make<Node>(); },
      [](Node* node) { node->next = Member<Node>(make<Node>()); },
      [](Node* node) { *node = Node{make<Node>()}; },
      [](Node* node) { new (node) Node{make<Node>()}; },
      [](Node* node) { new (node) Node(*make<Node>(make<Node>())); },
      [](Node* node) { std::copy_n(make<Node>(make<Node>()), 1, node); },
      [](Node* node) { swap(node->next, make<Node>(make<Node>())->next); },
  };
  const Root<Node> holder = old<Node>();
  for (std::size_t i = 0; i < ways.size(); ++i) {
    const Hidden young = apart([&] { return ways[i](holder), holder->next.get(); });
    EXPECT_TRUE(survives_every_collection(young)) << i;
    holder->next.reset();
    EXPECT_FALSE(survives(young)) << i;
  }
}

TEST_P(Cpp, ARootHoldsFromAnywhereAndFollowsCopiesAndMoves) {
  auto roots = std::make_unique<std::vector<Root<Node>>>();
  const Hidden node = apart([&] { return (global_root = make<Node>()).get(); });
  EXPECT_TRUE(survives_every_collection(node));
  apart([&] {
    roots->push_back(std::move(global_root));
    EXPECT_EQ(global_root, nullptr);  // NOLINT(bugprone-use-after-move)
    for (int i = 0; i < 50; ++i) roots->push_back(roots->front());
    roots->erase(roots->begin(), roots->end() - 1);
    roots->front() = roots->back();
    EXPECT_EQ(std::unordered_set<Root<Node>>(roots->begin(), roots->end()).size(), 1U);
  });
  EXPECT_TRUE(survives(node));
  apart([&] { roots.reset(); });
  EXPECT_FALSE(survives(node));
}

TEST_P(Cpp, ARootTakesPointersOfAnyZoneOrOfNone) {
  auto_zone_t* other = auto_zone_create("other");
  const auto root = std::make_unique<Root<Node>>();
  const Hidden here = apart([&] { return (*root = make<Node>()).get(); });
  const Hidden there = apart([&] { return (*root = make_in<Node>(other)).get(); });
  EXPECT_FALSE(survives(here));
  zone = other;
  EXPECT_TRUE(survives_every_collection(there));
  Node outside;
  apart([&] { *root = &outside; });
  EXPECT_EQ(*root, &outside);
  EXPECT_FALSE(survives(there));
}

TEST_P(Cpp, ReadingARootOrAWeakRegistersTheThreadQuietly) {
  for (bool weakly : {false, true}) {
    Root<Node> root;
    Weak<Node> weak;
    const Hidden node = apart([&] { return weak = root = make<Node>(), root.get(); });
    Signal taken;
    Signal done;
    const std::string log = log_of([&] {
      std::thread reader([&] {
        Node* volatile held = weakly ? weak.get() : root.get();
        taken.raise();
        done.await();
        keep(held);
      });
      taken.await();
      apart([&] { root.reset(); });
      EXPECT_TRUE(survives(node)) << weakly;
      done.raise();
      reader.join();
    });
    EXPECT_EQ(log, "");
  }
}

TEST_P(Cpp, AWeakClearsWhereverItLives) {
  static Weak<Node> global;
  Weak<Node> on_stack;
  std::vector<Weak<Node>> in_malloc_memory;
  const Root<Weak<Node>> in_block = make<Weak<Node>>();
  const Root<Array<Weak<Node>>> in_array = make<Array<Weak<Node>>>();
  const auto count_set = [&] {
    int count = !global.expired() + !on_stack.expired() + (in_block->get() != nullptr);
    for (const Weak<Node>& weak : in_malloc_memory) count += weak.get() != nullptr;
    for (const Weak<Node>& weak : *in_array) count += weak.get() != nullptr;
    return count;
  };
  apart([&] {
    *in_block = on_stack = global = global_root = make<Node>();
    for (int i = 0; i < 20; ++i) in_array->push_back(in_malloc_memory.emplace_back(global));
  });
  zone_test::collect();
  EXPECT_EQ(apart(count_set), 43);
  apart([] { global_root = nullptr; });
  EXPECT_EQ(log_of([] { zone_test::collect(); }), "");
  EXPECT_EQ(count_set(), 0);
}

TEST_P(Cpp, AWeakThatWasDestroyedIsNeverWritten) {
  alignas(Weak<Node>) unsigned char room[sizeof(Weak<Node>)];
  apart([&] { (new (room) Weak<Node>(make<Node>()))->~Weak(); });
  EXPECT_EQ(auto_weak_find_first_referrer(zone, reinterpret_cast<void**>(room), 1), nullptr);
}

TEST_P(Cpp, AWeakToAnotherZoneGoesWithItsHolder) {
  auto_zone_t* other = auto_zone_create("other");
  void* target = auto_zone_malloc(other, 32);
  const Hidden holder = apart([&] { return make<Weak<void>>(target); });
  EXPECT_FALSE(survives(holder));
  EXPECT_EQ(auto_weak_find_first_referrer(other, holder.get(), 1), nullptr);
}

TEST_P(Cpp, AnArrayBehavesLikeAVector) {
  Array<std::string> array = {"a", "b"};
  std::vector<std::string> expected = {"a", "b"};
  const auto apply = [&](auto change) {
    change(array);
    change(expected);
    zone_test::collect();
    ASSERT_EQ(std::vector(array.begin(), array.end()), expected);
    ASSERT_GE(array.capacity(), array.size());
  };
  for (int i = 0; i < 20; ++i) apply([](auto& items) { items.push_back(items.front()); });
  apply([](auto& items) { items.emplace_back(40, 'c'); });
  apply([](auto& items) { items.insert(items.begin() + 1, items.back()); });
  apply([](auto& items) { items.insert(items.end(), "z"); });
  apply([](auto& items) { items.erase(items.begin() + 2, items.begin() + 2); });
  apply([](auto& items) { items.erase(items.begin() + 3, items.begin() + 9); });
  apply([](auto& items) { items.erase(items.begin()); });
  apply([](auto& items) { items.resize(500, items.at(0)); });
  apply([](auto& items) { items.resize(7), items.pop_back(), items.shrink_to_fit(); });
  apply([](auto& items) { items.resize(9), std::sort(items.begin(), items.end()); });
  apply([](auto& items) { items = std::decay_t<decltype(items)>(items); });
  apply([](auto& items) { items.clear(), items.shrink_to_fit(), items.push_back("again"); });
  EXPECT_THROW(array.at(1), std::out_of_range);
  EXPECT_THROW(array.reserve(SIZE_MAX / 8), std::bad_alloc);
  EXPECT_EQ(array.back(), "again");
}

TEST_P(Cpp, AnArrayHoldsExactlyItsElementsAsItGrowsAndShrinks) {
  const auto members = old<Array<Member<Node>>>();
  const auto structs = old<Array<Node>>();
  std::vector<Hidden> nodes;
  for (int i = 0; i < 6000; ++i) {
    nodes.push_back(apart([&] { return members->emplace_back(make<Node>()).get(); }));
    nodes.push_back(apart([&] { return structs->emplace_back(make<Node>()).next.get(); }));
    if (i % 1000 == 0) zone_test::collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  }
  EXPECT_TRUE(survives_every_collection(nodes.back()));
  EXPECT_TRUE(std::all_of(nodes.begin(), nodes.end(), is_alive));
  apart([&] { members->erase(members->begin()), members->resize(1), structs->clear(); });
  zone_test::collect();
  EXPECT_EQ(std::count_if(nodes.begin(), nodes.end(), is_alive), 1);
  EXPECT_TRUE(is_alive(nodes[2]));
}

TEST_P(Cpp, AnArraysElementsAreDestroyedOnceEvenIfOneThrows) {
  apart([] {
    Array<Counted> on_stack(3);
    auto* in_block = make<Array<Counted>>(on_stack);
    while (in_block->size() < in_block->capacity()) in_block->emplace_back();
    const std::size_t size = in_block->size();
    EXPECT_THROW(in_block->emplace_back(-1), std::runtime_error);
    in_block->back().value = -1;  // So copying it to new storage throws.
    EXPECT_THROW(in_block->emplace_back(), std::runtime_error);
    EXPECT_EQ(in_block->size(), size);
    EXPECT_EQ(static_cast<std::size_t>(Counted::alive), 3 + size);
  });
  zone_test::collect();
  EXPECT_EQ(Counted::alive, 0);
}

TEST_P(Cpp, AnArraysElementsAreInTheZoneOfItsHolder) {
  auto_zone_t* other = auto_zone_create("other");
  auto* moved = make_in<Array<int>>(other, Array<int>{1, 2, 3});
  Array<int> copy = *moved;
  Array<int> told = Array<int>::in_zone(other);
  told.resize(100);
  for (int* elements : {moved->data(), copy.data(), told.data()}) {
    EXPECT_EQ(auto_zone_from_pointer(elements), other);
  }
  EXPECT_EQ(auto_zone_from_pointer(make<Array<int>>(copy)->data()), zone);
  EXPECT_EQ(std::accumulate(moved->begin(), moved->end(), 0), 6);
}

TEST_P(Cpp, AFullArraysEndIsInItsOwnBlock) {
  for (std::size_t count = 1; count < 70; ++count) {
    Array<long> array(count);
    EXPECT_EQ(auto_zone_base_pointer(zone, array.data() + array.capacity()), array.data());
  }
}

TEST_F(PlainZone, StandardContainersKeepTheirElementsThroughTheAllocator) {
  const Allocator<Node*> allocator(zone);
  std::vector<Node*, Allocator<Node*>> vector(allocator);
  std::list<Node*, Allocator<Node*>> list(allocator);
  std::map<int, Node*, std::less<>, Allocator<std::pair<const int, Node*>>> map(allocator);
  const Hidden nodes[] = {apart([&] { return vector.emplace_back(make_in<Node>(zone)); }),
                          apart([&] { return list.emplace_back(make_in<Node>(zone)); }),
                          apart([&] { return map[1] = make_in<Node>(zone); })};
  for (Hidden node : nodes) EXPECT_TRUE(survives(node));
  apart([&] { vector.clear(), list.clear(), map.clear(); });
  for (Hidden node : nodes) EXPECT_FALSE(survives(node));

  for (std::size_t count = 1; count < 70; ++count) {
    const std::vector<long, Allocator<long>> full(count, allocator);
    EXPECT_EQ(auto_zone_base_pointer(zone, full.data() + count), full.data());
  }
  EXPECT_THROW(static_cast<void>(Allocator<long>(zone).allocate(SIZE_MAX / 4)), std::bad_alloc);
  EXPECT_TRUE(allocator == Allocator<char>(zone) && allocator != Allocator<char>());
}

}  // namespace
}  // namespace zone_test
