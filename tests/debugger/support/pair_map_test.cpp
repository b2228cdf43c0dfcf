// PairMap beside std::map.
#include "debugger/support/pair_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace inspector {
namespace {

TEST(PairMap, HoldsWhatAStandardMapDoesAsItGrows) {
  std::mt19937_64 random(1);
  const auto some_number = [&] { return random() % 200 << (random() % 2 == 0 ? 0 : 32); };
  PairMap<int> map;
  std::map<PairMap<int>::Key, int> expected;
  for (int step = 0; step < 100'000; ++step) {
    const PairMap<int>::Key key{some_number(), some_number()};
    ASSERT_EQ(map.find(key), expected.contains(key) ? expected[key] : 0);
    if (step % 2 == 0) continue;
    ASSERT_EQ(++map[key], ++expected[key]);
    ASSERT_EQ(map.size(), expected.size());
  }
}

}  // namespace
}  // namespace inspector
