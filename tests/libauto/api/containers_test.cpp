// HashMap, HashSet, WeakMap, Function and CollectedFrame. Each test runs in both kinds of zone, and
// those with seeded operations also under stress and checking.
#include <algorithm>
#include <coroutine>
#include <map>
#include <random>
#include <unordered_map>
#include <unordered_set>

#include "autogc/autogc.h"
#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

using autogc::Array;
using autogc::Function;
using autogc::HashMap;
using autogc::HashSet;
using autogc::make;
using autogc::make_in;
using autogc::Member;
using autogc::Root;
using autogc::WeakMap;

struct Box {
  int number = 0;
  Member<Box> other;
};

struct Counted {
  static inline int alive = 0;
  explicit Counted(int number = 0) {
    if (number < 0) throw std::runtime_error("refused");
    ++alive;
  }
  Counted(const Counted&) : Counted() {}
  ~Counted() { --alive; }
};

static_assert(std::is_trivially_destructible_v<HashMap<int, Member<Box>>> &&
              std::is_trivially_destructible_v<Function<void()>>);
static_assert(std::forward_iterator<HashSet<int>::iterator> &&
              std::forward_iterator<WeakMap<Box, int>::iterator>);

struct Containers : EitherZone {
  virtual std::uint32_t extra_flags() const { return 0; }
  void SetUp() override {
    ASSERT_TRUE(auto_set_default_zone_flags(flags() | extra_flags()));
    zone = autogc::default_zone();
  }
};
RUN_IN_EITHER_ZONE(Containers);

struct StressedContainers : Containers {
  std::uint32_t extra_flags() const override { return AUTO_ZONE_STRESS | AUTO_ZONE_CHECKING; }
  int below(int limit) { return static_cast<int>(random() % limit); }

  const unsigned seed = testing::UnitTest::GetInstance()->random_seed();
  const testing::ScopedTrace trace{__FILE__, __LINE__,
                                   "--gtest_random_seed=" + std::to_string(seed)};
  std::mt19937 random{seed};
};
RUN_IN_EITHER_ZONE(StressedContainers);

void collect_in_every_way() {
  collect_locally();
  collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  collect();
}

TEST_P(StressedContainers, AHashMapDoesWhatAnUnorderedMapDoes) {
  using Map = HashMap<std::string, Member<Box>>;
  const Root<Map> held = make<Map>();
  Map& map = *held;
  std::unordered_map<std::string, int> expected;
  for (int step = 0; step < 6000; ++step) {
    const std::string key = std::string(below(2) * 20, 'k') + std::to_string(below(200));
    switch (below(step % 1000 == 999 ? 12 : 8)) {
      case 0:
        map[key] = make<Box>(expected[key] = step);
        break;
      case 1:
        ASSERT_EQ(map.insert({key, make<Box>(step)}).second, expected.insert({key, step}).second);
        break;
      case 2:
        ASSERT_EQ(map.emplace(key, make<Box>(step)).second, expected.emplace(key, step).second);
        break;
      case 3:
        ASSERT_EQ(map.try_emplace(key, make<Box>(step)).first->second->number,
                  expected.try_emplace(key, step).first->second);
        break;
      case 4:
        ASSERT_EQ(map.insert_or_assign(key, make<Box>(step)).second,
                  expected.insert_or_assign(key, step).second);
        break;
      case 5:
        ASSERT_EQ(map.erase(key), expected.erase(key));
        break;
      case 6:
        if (map.empty()) break;
        ASSERT_EQ(expected.erase(map.begin()->first), 1U);
        map.erase(map.begin());
        break;
      case 7:
        ASSERT_EQ(map.contains(key), expected.contains(key));
        if (below(20) == 0) map.rehash(below(2) * 1000);
        break;
      default:
        ASSERT_EQ(erase_if(map, [](const auto& entry) { return entry.second->number % 2 == 0; }),
                  erase_if(expected, [](const auto& entry) { return entry.second % 2 == 0; }));
    }
    if (step % 200 != 0) continue;
    Map copy = map;
    ASSERT_TRUE(copy == map);
    below(2) == 0 ? swap(copy, map) : void(map = std::move(copy));
    std::unordered_map<std::string, int> found;
    for (const auto& [name, box] : map) ASSERT_TRUE(found.emplace(name, box->number).second);
    ASSERT_EQ(found, expected);
    ASSERT_EQ(map.size(), expected.size());
  }
}

TEST_P(StressedContainers, AHashSetDoesWhatAnUnorderedSetDoes) {
  HashSet<Member<Box>> set;
  std::unordered_set<int> expected;
  for (int step = 0; step < 6000; ++step) {
    if (set.empty() || below(5) < 3) {
      ASSERT_TRUE(set.insert(make<Box>(step)).second);
      expected.insert(step);
      continue;
    }
    Box* box =
        *std::next(set.begin(), below(static_cast<int>(std::min<std::size_t>(set.size(), 50))));
    ASSERT_FALSE(set.emplace(box).second);
    const auto [first, last] = set.equal_range(box);
    set.erase(first, last);
    ASSERT_EQ(set.count(box), 0U);
    ASSERT_EQ(expected.erase(box->number), 1U);
  }
  std::unordered_set<int> found;
  for (const Box* box : set) found.insert(box->number);
  EXPECT_EQ(found, expected);
}

TEST_P(StressedContainers, AWeakMapKeepsTheEntryOfEachLiveKey) {
  const Root<WeakMap<Box, Member<Box>>> map = make<WeakMap<Box, Member<Box>>>();
  Array<Member<Box>> keys(100);
  std::map<int, int> expected;  // By the key's index.
  for (int step = 0; step < 4000; ++step) {
    const int index = below(100);
    Member<Box>& key = keys[index];
    if (const int choice = below(5); key == nullptr || choice == 0) {
      key = make<Box>();
      expected.erase(index);
    } else if (choice == 1) {
      ASSERT_EQ(map->erase(key), expected.erase(index));
    } else if (choice == 2) {
      ASSERT_EQ(map->insert_or_assign(key, make<Box>(step, key)).second,
                expected.insert_or_assign(index, step).second);
    } else if (choice == 3) {
      ASSERT_EQ(map->emplace(key, make<Box>(step, key)).second,
                expected.emplace(index, step).second);
    }
    ASSERT_EQ(map->contains(key), expected.contains(index));
    if (expected.contains(index)) {
      ASSERT_EQ(map->at(key)->number, expected[index]);
    }
    if (step % 500 != 0) continue;
    *map = WeakMap<Box, Member<Box>>(*map);
    for (const auto& [its_key, value] : *map) ASSERT_EQ(value->other, its_key);
  }
}

TEST_P(StressedContainers, FunctionsKeepWhatTheyCapture) {
  const Root<Array<Function<int()>>> functions = make<Array<Function<int()>>>(50, [] { return 0; });
  std::vector<int> expected(50);
  for (int step = 0; step < 6000; ++step) {
    const int index = below(50);
    Function<int()>& function = (*functions)[index];
    ASSERT_EQ(function(), expected[index]);
    Box* box = make<Box>(expected[index] = step);
    // The first mutable closure ends the zone's local blocks, so none comes in the first half.
    if (const int choice = below(step < 3000 ? 2 : 3); choice == 0) {
      function = [box] { return box->number; };
    } else if (choice == 1) {
      const int other = below(50);
      function = [box, inner = (*functions)[other]] { return inner() >= 0 ? box->number : -1; };
    } else {
      function = [box]() mutable { return (box = make<Box>(box->number))->number; };
    }
  }
}

struct Task {
  struct promise_type : autogc::CollectedFrame {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::abort(); }
  };
  std::coroutine_handle<> handle;
};

Task count_up(Box* box, Hidden* latest) {
  for (int number = box->number;; ++number) {
    EXPECT_EQ(box->number, number);
    box = make<Box>(number + 1);
    *latest = Hidden(box);
    co_await std::suspend_always();
  }
}

TEST_P(StressedContainers, SuspendedCoroutinesKeepTheirPlainPointersUntilDestroyed) {
  std::vector<Task> tasks;
  std::vector<Hidden> latest(20);
  apart([&] {
    for (Hidden& each : latest) tasks.push_back(count_up(make<Box>(below(1000)), &each));
    for (int step = 0; step < 6000; ++step)
      tasks[step < 20 ? 19 - step : below(20)].handle.resume();
  });
  collect_in_every_way();
  EXPECT_TRUE(std::all_of(latest.begin(), latest.end(), is_alive));
  apart([&] {
    for (const Task& task : tasks) task.handle.destroy();
  });
  collect();
  EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 0U);
}

TEST_P(Containers, NoOutgrownBufferOrErasedNodeKeepsAnElement) {
  Array<Member<Box>> members;
  Array<Box> structs;
  Array<Member<Box>> assigned;
  HashMap<int, Member<Box>> map;
  const Hidden box = apart([&] {
    Box* made = make<Box>();
    members.push_back(made), structs.push_back({0, made}), assigned.push_back(made), map[0] = made;
    return made;
  });
  const void* volatile stale[] = {members.data(), structs.data(), assigned.data(), &map[0]};
  apart([&] {
    members.reserve(100), structs.reserve(100), map.reserve(100);
    members.clear(), structs.clear(), map.erase(0), assigned = Array<Member<Box>>(1);
  });
  EXPECT_FALSE(survives(box));
  keep(stale[0]);
}

TEST_P(Containers, AHashMapsElementsStayInPlaceAndAreDestroyedOnce) {
  apart([] {
    auto* map = make<HashMap<int, Counted>>();
    const Counted* first = &(*map)[0];
    for (int key = 1; key < 100; ++key) map->try_emplace(key);
    EXPECT_EQ(&map->at(0), first);
    EXPECT_THROW(map->at(100), std::out_of_range);
    EXPECT_THROW(map->try_emplace(100, -1), std::runtime_error);
    EXPECT_THROW(map->reserve(SIZE_MAX), std::bad_alloc);
    EXPECT_FALSE(map->emplace(5, 0).second);
    map->erase(6);
    EXPECT_EQ(Counted::alive, 99);
    HashMap<int, Counted> on_stack = {{1, Counted()}, {2, Counted()}};
    on_stack = *map;
    EXPECT_EQ(Counted::alive, 198);
  });
  collect();
  EXPECT_EQ(Counted::alive, 0);
}

TEST_P(Containers, WhatTheyAllocateIsInTheZoneOfTheirHolder) {
  auto_zone_t* other = auto_zone_create("other");
  const auto zone_of = [](const auto& element) { return autogc::detail::zone_of(&element); };
  auto* moved = make_in<HashSet<int>>(other, HashSet<int>{1, 2, 3});
  EXPECT_EQ(zone_of(*moved->begin()), other);
  EXPECT_TRUE(*moved == (HashSet<int>{3, 2, 1}));
  EXPECT_EQ(zone_of(*make<HashSet<int>>(*moved)->begin()), zone);
  EXPECT_EQ(zone_of(HashMap<int, int>::in_zone(other)[1]), other);
  EXPECT_EQ(zone_of(WeakMap<Box, int>()[make_in<Box>(other)]), other);

  using ZoneOfClosure = Function<auto_zone_t*()>;
  const auto own_zone = [zone_of, captured = 1] { return zone_of(captured); };
  auto* function = make_in<ZoneOfClosure>(other, own_zone);
  EXPECT_EQ((*function)(), other);
  EXPECT_EQ((*function = ZoneOfClosure::in_zone(other, own_zone))(), other);
  EXPECT_THROW(*function = ZoneOfClosure(own_zone), std::invalid_argument);
}

TEST_P(Containers, AWeakMapsEntryGoesWithItsKeyThoughItsValueRefersToTheKey) {
  struct Value {
    Member<Box> key;
    Counted counted;
  };
  WeakMap<Box, Value> map;
  Root<Box> root;
  apart([&] {
    for (int i = 0; i < 100; ++i) root = make<Box>(i), map[root].key = root;
    Box outside;
    EXPECT_THROW(map[&outside], std::invalid_argument);
    EXPECT_THROW(map.at(nullptr), std::out_of_range);
  });
  collect_in_every_way();
  EXPECT_EQ(map.size(), 1U);
  EXPECT_EQ(Counted::alive, 1);
  EXPECT_EQ(apart([&] { return map.begin()->second.key->number; }), 99);
  apart([&] { root = nullptr; });
  collect();
  EXPECT_TRUE(map.empty());
  EXPECT_EQ(Counted::alive, 0);
}

TEST_P(Containers, AWeakMapsValuesGoWithTheMapThoughTheirKeysLive) {
  const Root<Box> key = make<Box>();
  const Hidden value = apart([&] {
    auto* map = make<WeakMap<Member<Box>, Member<Box>>>();
    // This key is a pointer into the middle of its block.
    return ((*map)[&key->other] = make<Box>()).get();
  });
  EXPECT_FALSE(survives(value, AUTO_COLLECT_EXHAUSTIVE_COLLECTION));
}

TEST_P(Containers, AWeakMapForgetsDeadKeysAsItIsUsed) {
  WeakMap<Box, int> map;
  for (int round = 0; round < 30; ++round) {
    apart([&] {
      // Keys of a new size have new addresses, so that no entry merely replaces a dead one.
      for (int i = 0; i < 100; ++i) map[new (allocate(16 + 16 * round)) Box] = i;
    });
    collect();
  }
  EXPECT_LT(statistics().malloc_statistics.blocks_in_use, 300U);
}

TEST_P(Containers, AnObjectWithACallbackToItselfIsCollected) {
  struct Button {
    Function<int(int)> on_click;
    Counted counted;
    int clicks = 0;
  };
  apart([] {
    Button* button = make<Button>();
    button->on_click = [button, owned = std::make_unique<Counted>()](int times) {
      return button->clicks += times;
    };
    collect_in_every_way();
    EXPECT_EQ(button->on_click(2), 2);
    EXPECT_EQ(Counted::alive, 2);
  });
  collect();
  EXPECT_EQ(Counted::alive, 0);
}

int negated(int number) { return -number; }

TEST_P(Containers, AFunctionTakesWhatAStdFunctionTakes) {
  int (*none)(int) = nullptr;
  Function<int(int)> function = none;
  EXPECT_TRUE(function == nullptr);
  EXPECT_THROW(function(1), std::bad_function_call);
  Function<int(int)> other = negated;
  swap(function, other);
  EXPECT_EQ(function(-3), 3);
  EXPECT_FALSE(other);
  EXPECT_EQ(Function<int(Box*)>(&Box::number)(make<Box>(4)), 4);

  Function<void()> once;
  once = [&once, counted = Counted()] {
    once = nullptr;
    collect();
    EXPECT_EQ(Counted::alive, 1) << "the closure outlives its own call";
    return "ignored";
  };
  once();
}

}  // namespace
}  // namespace zone_test
