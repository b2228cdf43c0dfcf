// Finalizers, their order among a collection's steps, deferring them, and resurrection.
#include <atomic>
#include <cstring>
#include <functional>
#include <map>
#include <thread>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

int finalized;

void count_finalized() {
  finalize_with([](void**) { ++finalized; });
}
Hidden dead_object() { return unreferenced(32, AUTO_OBJECT_SCANNED); }

// Clang may keep the slot's address in the one word of padding that apart() cannot wipe. A second
// wipe, from one frame further up, has that word within its reach.
Hidden give_a_referent(Hidden object) {
  const Hidden referent = apart([&] { return store_new(object.get() + 1); });
  scrub_stack();
  return referent;
}

using Finalization = EitherZone;
RUN_IN_EITHER_ZONE(Finalization);

TEST_P(Finalization, IsOnceForEachDeadObjectAndForNothingElse) {
  count_finalized();
  allocate_retained(32, AUTO_OBJECT_SCANNED);
  for (std::size_t size : {std::size_t{32}, kLargeBytes}) {
    for (auto_memory_type_t type = 0; type <= AUTO_OBJECT_ALL_POINTERS; ++type) {
      unreferenced(size, type);
    }
  }
  apart([] { auto_zone_set_nofinalize(zone, allocate(32, AUTO_OBJECT_SCANNED)); });
  collect();
  EXPECT_EQ(finalized, 6);
  collect();
  EXPECT_EQ(finalized, 6);
}

TEST_P(Finalization, IsOneBatchWhoseCursorResumes) {
  static int batches;
  auto_collection_parameters(zone)->batch_invalidate =
      [](auto_zone_t* owner, auto_zone_foreach_object_t each, auto_zone_cursor_t cursor,
         std::size_t cursor_size) {
        EXPECT_EQ(owner, zone);
        EXPECT_GT(cursor_size, 0U);
        ++batches;
        const auto finalize = [](void*, void* count) {
          if (++*static_cast<int*>(count) % 3 == 0) throw 0;
        };
        for (bool done = false; !done;) {
          try {
            each(cursor, finalize, &finalized);
            done = true;
          } catch (int) {
          }
        }
      };
  for (int i = 0; i < 10; ++i) dead_object();
  collect();
  EXPECT_EQ(batches, 1);
  EXPECT_EQ(finalized, 10);
}

TEST_P(Finalization, SeesAllGarbageIntactAndKnownAsGarbage) {
  static void* live;
  live = allocate_retained();
  finalize_with([](void** object) {
    ++finalized;
    EXPECT_TRUE(auto_zone_is_finalized(zone, object));
    EXPECT_TRUE(auto_zone_is_finalized(zone, object[1]));
    EXPECT_FALSE(auto_zone_is_finalized(zone, live));
    EXPECT_EQ(auto_zone_size(zone, object[1]), 32U);
    for (int i = 0; i < 1000; ++i) {
      void* fresh = std::memset(allocate(32, AUTO_MEMORY_UNSCANNED), 0, 32);
      ASSERT_FALSE(auto_zone_is_finalized(zone, fresh));
    }
    EXPECT_STREQ(static_cast<char*>(object[1]), "still here");
  });
  for (bool locally : {true, false}) {
    apart([] {
      for (int i = 0; i < 20; ++i) {
        void* text =
            std::strcpy(reinterpret_cast<char*>(allocate(32, AUTO_UNSCANNED)), "still here");
        store(allocate(32, AUTO_OBJECT_SCANNED) + 1, text);
      }
    });
    locally ? collect_locally() : collect();
  }
  EXPECT_EQ(finalized, 40);
}

TEST_P(Finalization, ComesAfterWeakCallbacksAndBeforeAssociationsGo) {
  static std::string steps;
  static const void** slot = new const void*();
  static auto_weak_callback_block_t callback = {
      nullptr, [](void*, void*) { steps += *slot == nullptr ? "callback " : "early "; }};
  finalize_with([](void** object) {
    steps += auto_zone_get_associative_ref(zone, object, &steps) == slot ? "finalizer" : "late";
  });
  const Hidden object = dead_object();
  apart([&] {
    auto_assign_weak_reference(zone, object.get(), slot, &callback);
    auto_zone_set_associative_ref(zone, object.get(), &steps, slot);
  });
  EXPECT_FALSE(survives(object));
  EXPECT_EQ(steps, "callback finalizer");
}

TEST_P(Finalization, CanBeDeferredToAThreadOfTheProgram) {
  static const std::thread::id program = std::this_thread::get_id();
  finalize_with([](void** object) {
    ++finalized;
    EXPECT_EQ(std::this_thread::get_id(), program);
    EXPECT_TRUE(auto_zone_is_valid_pointer(zone, object[1]));
  });
  EXPECT_EQ(auto_zone_run_finalizers(zone), 0U);
  auto_zone_defer_finalizers(zone, true);
  const Hidden object = dead_object();
  const Hidden reached = give_a_referent(object);
  collect();
  collect(AUTO_COLLECT_EXHAUSTIVE_COLLECTION);
  EXPECT_EQ(finalized, 0);
  EXPECT_EQ(apart([] { return auto_zone_run_finalizers(zone); }), 1U);
  EXPECT_EQ(auto_zone_run_finalizers(zone), 0U);
  EXPECT_FALSE(survives(object));
  EXPECT_FALSE(is_alive(reached));
  EXPECT_EQ(auto_zone_run_finalizers(zone), 0U);
  EXPECT_EQ(finalized, 1);

  auto_zone_defer_finalizers(zone, false);
  count_finalized();
  EXPECT_FALSE(survives(dead_object()));
  EXPECT_EQ(finalized, 2);
}

TEST_P(Finalization, LeavesADeferredObjectWithoutItsLayout) {
  static const unsigned char skip_four[] = {0x40, 0};
  auto_zone_register_class(zone, skip_four, "Skips", skip_four, nullptr);
  finalize_with([](void** object) { auto_zone_retain(zone, object); });
  auto_zone_defer_finalizers(zone, true);
  const Hidden object = dead_object();
  apart([&] { object.get()[0] = const_cast<unsigned char*>(skip_four); });
  const auto skipped_word_holds = [&] {
    return survives(apart([&] { return store_new(object.get() + 1); }));
  };
  EXPECT_FALSE(skipped_word_holds());
  EXPECT_EQ(apart([] { return auto_zone_run_finalizers(zone); }), 1U);
  EXPECT_TRUE(skipped_word_holds());
}

TEST_P(Finalization, MayRetainAndReleaseItsObject) {
  finalize_with([](void** object) {
    auto_zone_retain(zone, object);
    auto_zone_release(zone, object);
  });
  const Hidden local = dead_object();
  EXPECT_EQ(log_of([] { collect_locally(); }), "");
  const Hidden global = dead_object();
  EXPECT_EQ(log_of([] { collect(); }), "");
  EXPECT_FALSE(is_alive(local) || is_alive(global));
}

void leave_a_retain_behind() {
  create_zone(0);
  finalize_with([](void** object) {
    if (++finalized == 1) auto_zone_retain(zone, object);
  });
  dead_object();
  collect();
}

TEST(Resurrection, ByALeftoverRetainIsFatal) {
  EXPECT_DEATH(leave_a_retain_behind(), "libauto: .*retain");
}

TEST(Resurrection, ByALeftoverRetainCanBeMadeAWarning) {
  setenv("AUTO_RESURRECTION_ABORT", "no", 1);
  EXPECT_NE(log_of(leave_a_retain_behind), "");
  EXPECT_EQ(finalized, 1);
}

std::function<void(void**)> in_finalizer;
int resurrected;

// Lets an object die, and hands it to `action` in its first finalization. Returns the log.
std::string finalize_once(Hidden object, bool locally, std::function<void(void**)> action) {
  in_finalizer = std::move(action);
  finalized = resurrected = 0;
  finalize_with([](void** garbage) {
    if (++finalized == 1) in_finalizer(garbage);
  });
  auto_collection_parameters(zone)->resurrect = [](auto_zone_t*, void*) { ++resurrected; };
  EXPECT_TRUE(is_alive(object));
  return log_of([&] { locally ? collect_locally() : collect(); });
}

TEST_F(BarrieredZone, EachRouteOfResurrectionIsReportedAndLeavesAZombie) {
  static void* root;
  void** live = allocate_retained();
  const std::map<std::string, std::function<void(void**)>> routes = {
      {"store", [&](void** object) { store(live, object); }},
      {"inline store", [&](void** object) { auto_store(live, object); }},
      {"interior store", [&](void** object) { store(live, inside(object)); }},
      {"compare and swap",
       [&](void** object) { auto_zone_atomicCompareAndSwapPtr(zone, nullptr, object, live, 1); }},
      {"add root", [&](void** object) { auto_zone_add_root(zone, &root, object); }},
      {"root barrier", [&](void** object) { auto_zone_root_write_barrier(zone, &root, object); }},
      {"association",
       [&](void** object) { auto_zone_set_associative_ref(zone, live, live, object); }},
  };
  for (bool locally : {false, true}) {
    for (const auto& [name, route] : routes) {
      SCOPED_TRACE(name + (locally ? ", in a local collection" : ""));
      const Hidden object = dead_object();
      const Hidden referent = give_a_referent(object);
      EXPECT_NE(finalize_once(object, locally, route).find("resurrect"), std::string::npos);
      EXPECT_EQ(resurrected, 1);
      EXPECT_FALSE(is_alive(referent));
      EXPECT_TRUE(survives(object, AUTO_COLLECT_GENERATIONAL_COLLECTION));
      EXPECT_TRUE(survives(object));
      EXPECT_EQ(apart([&] { return auto_zone_get_layout_type(zone, object.get()); }),
                AUTO_OBJECT_UNSCANNED);

      root = *live = nullptr;
      auto_zone_erase_associative_refs(zone, live);
      EXPECT_FALSE(survives(object));
      EXPECT_EQ(finalized, 2);
    }
  }
}

TEST_F(BarrieredZone, AResurrectedBlockThatIsNoObjectIsFreedAnyway) {
  void** live = allocate_retained();
  const Hidden object = dead_object();
  const Hidden memory = give_a_referent(object);
  EXPECT_NE(finalize_once(object, false, [&](void** garbage) { store(live, garbage[1]); }), "");
  EXPECT_EQ(resurrected, 0);
  EXPECT_FALSE(is_alive(memory));
}

TEST_F(BarrieredZone, AResurrectionReportUsesTheProgramsNames) {
  void** live = allocate_retained();
  auto_collection_parameters(zone)->name_for_address =
      [](auto_zone_t*, vm_address_t, vm_address_t) { return strdup("Widget"); };
  auto_collection_parameters(zone)->name_for_object = [](auto_zone_t*, void*) { return "Widget"; };
  const std::string log =
      finalize_once(dead_object(), false, [&](void** object) { store(live, object); });
  EXPECT_NE(log.find("Widget"), std::string::npos) << log;
}

TEST_P(Finalization, AWeakSlotNeverTakesGarbage) {
  static const void** slot = new const void*();
  const Hidden object = dead_object();
  const std::string log = finalize_once(object, false, [](void** garbage) {
    auto_assign_weak_reference(zone, garbage, slot, nullptr);
    EXPECT_EQ(*slot, nullptr);
  });
  EXPECT_NE(log.find("resurrect"), std::string::npos) << log;
  EXPECT_FALSE(survives(object));

  void* live = allocate_retained();
  finalize_once(unreferenced(32, AUTO_OBJECT_UNSCANNED), false, [&](void** garbage) {
    auto_assign_weak_reference(zone, live, const_cast<const void**>(garbage), nullptr);
    EXPECT_EQ(*garbage, nullptr) << "a slot inside garbage";
  });
  EXPECT_EQ(finalized, 1);
}

TEST_P(Finalization, StoresThatDoNotResurrectAreNotReported) {
  void** unscanned = allocate_retained(32, AUTO_MEMORY_UNSCANNED);
  void** live = allocate_retained();
  for (bool locally : {false, !is_plain()}) {
    const Hidden object = dead_object();
    const auto harmless = [&](void** garbage) {
      void* on_stack = nullptr;
      store(&on_stack, garbage);
      store(garbage + 1, garbage);
      store(garbage + 2, live);
      store(unscanned, garbage);
      auto_zone_write_barrier_memmove(zone, live, &on_stack, 8);
      *live = nullptr;
    };
    EXPECT_EQ(finalize_once(object, locally, harmless), "");
    EXPECT_EQ(finalized, 1);
    EXPECT_FALSE(is_alive(object));
  }
}

}  // namespace
}  // namespace zone_test
