// The quick unwinder gives the call stacks that libgcc does, through every kind of frame.
#include "libauto/references/sites.h"

#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <gtest/gtest.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "libauto/collect/process.h"
#include "libauto/os/frame_rule.h"
#include "libauto/os/modules.h"

namespace libauto {
namespace {

void use(const void* memory) { asm volatile("" ::"r"(memory) : "memory"); }

[[gnu::noinline]] void compare_with_libgcc() {
  const Address caller = address_of(__builtin_return_address(0));
  void* found[16] = {};
  backtrace(found, std::size(found));
  std::vector<Address> expected;
  for (void* frame : found) {
    if (!expected.empty() || address_of(frame) == caller) expected.push_back(address_of(frame));
  }
  for (const unsigned depth : {8, 3, 1}) {
    expected.resize(depth);
    expected.resize(format::kMaxSiteDepth);
    const std::uint32_t number = number_site(caller, depth);
    const auto& frames = site_numbered(number).frames;
    EXPECT_EQ(std::vector(std::begin(frames), std::end(frames)), expected) << depth;
    EXPECT_EQ(number_site(caller, depth), number) << "the second time, from what it has kept";
    const Frame frame = frame_above(address_of(__builtin_frame_address(0)));
    for (int time = 0; time < 2; ++time) EXPECT_EQ(number_site(frame, depth), number);
  }
}

using Next = std::function<void()>;

[[gnu::noinline]] void with_large_frame(const Next& next) {
  char buffer[100'000];
  use(buffer);
  next();
  use(buffer);
}

[[gnu::noinline]] void with_growing_frame(const Next& next) {
  static std::size_t bytes;
  void* buffer = alloca(bytes += 48);
  use(buffer);
  next();
  use(buffer);
}

[[gnu::noinline]] void with_realigned_frame(const Next& next) {
  static std::size_t bytes;
  alignas(256) char aligned[8];
  use(aligned);
  use(alloca(bytes += 48));
  next();
  use(aligned);
}

[[gnu::noinline]] void with_cleanup(const Next& next) {
  const std::string text(100, 'x');
  next();
  use(text.data());
}

[[gnu::noinline]] void through_a_library(const Next& next) {
  const Next* pair[] = {&next, &next};
  std::qsort(pair, 2, sizeof(Next*), [](const void* first, const void*) {
    (**static_cast<const Next* const*>(first))();
    return 0;
  });
}

[[gnu::noinline]] void on_a_new_thread(const Next& next) { std::thread(next).join(); }

TEST(Sites, AreLibgccsCallStacksThroughEveryPairOfFrames) {
  start_collector();
  const auto kinds = {with_large_frame, with_growing_frame, with_realigned_frame,
                      with_cleanup,     through_a_library,  on_a_new_thread};
  for (const auto outer : kinds) {
    for (const auto inner : kinds) outer([&] { inner(compare_with_libgcc); });
  }
}

TEST(Sites, UsualFramesNeedNoHelpFromLibgcc) {
  start_collector();
  static std::vector<FrameRule::Kind> kinds;
  const Next note_all_frames = [] {
    void* found[64];
    std::for_each_n(found, backtrace(found, std::size(found)),
                    [](void* frame) { kinds.push_back(find_frame_rule(address_of(frame)).kind); });
  };
  with_growing_frame([&] { through_a_library(note_all_frames); });
  EXPECT_EQ(std::ranges::count(kinds, FrameRule::kUnusual), 0);
  EXPECT_GT(std::ranges::count(kinds, FrameRule::kFromFramePointer), 0);
  EXPECT_EQ(kinds.back(), FrameRule::kOutermost);
}

TEST(Sites, OnlyRulesOfModulesThatStayAreKept) {
  start_collector();
  EXPECT_TRUE(is_never_unloaded(reinterpret_cast<Address>(&use)));
  void* library = dlopen("libanl.so.1", RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  link_map* module = nullptr;
  ASSERT_EQ(dlinfo(library, RTLD_DI_LINKMAP, &module), 0);
  EXPECT_TRUE(is_in_module(address_of(module->l_ld)));
  EXPECT_FALSE(is_never_unloaded(address_of(module->l_ld)));
}

}  // namespace
}  // namespace libauto
