// A pause may be asked for at any instruction of a barrier or an allocation. These tests
// single-step each operation and ask for each kind of pause at each instruction in turn.
#include <ucontext.h>

#include <atomic>
#include <csignal>

#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

constexpr greg_t kTrapFlag = 0x100;

// Shared with the handler.
std::atomic<long> instructions_left;
std::atomic<bool> pause_wanted;
std::atomic<bool> pause_over;

void on_trap(int, siginfo_t*, void* context) {
  if (instructions_left-- > 0) return;
  static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  pause_wanted = true;
  pause_wanted.notify_one();
  // Either the thread is parked right here, or it is busy and must go on to the end of its section.
  const auto is_put_off = [] {
    return this_thread->activity != format::kIdle &&
           load(this_thread->stop_state) == format::kStopRequested;
  };
  while (!pause_over && !is_put_off()) sched_yield();
}

[[gnu::noinline]] void set_single_stepping(bool on) {
  const auto flags = __builtin_ia32_readeflags_u64();
  __builtin_ia32_writeeflags_u64(on ? flags | kTrapFlag : flags & ~kTrapFlag);
}

enum class Pause { kGenerational, kFirstOfFull, kLastOfFull };
enum class Holder { kOld, kLocal };
enum class Value { kLocal, kGlobal, kNew };
enum class Route { kBarrier, kInline, kMemmove, kCompareAndSwap };

class EveryInstruction : public SteppedZone, public testing::WithParamInterface<Route> {
 protected:
  EveryInstruction() : SteppedZone(AUTO_ZONE_CHECKING) {
    struct sigaction action {};
    action.sa_sigaction = on_trap;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &action, nullptr);
    program.run([&] { anchor_ = make_retained(); });
  }

  void store_by_route(Node*& slot, Node* value) {
    switch (GetParam()) {
      case Route::kBarrier:
        return store(slot, value);
      case Route::kInline:
        return auto_store(&slot, value);
      case Route::kMemmove:
        auto_zone_write_barrier_memmove(handle, &slot, &value, sizeof(void*));
        return;
      case Route::kCompareAndSwap:
        auto_zone_atomicCompareAndSwap(handle, nullptr, value, reinterpret_cast<void**>(&slot), 0,
                                       1);
    }
  }

  // Leaves anchor -> holder -> value -> child, and no other reference to any of them.
  void run_operation(Holder holder_kind, Value value_kind) {
    holder_ = holder_kind == Holder::kOld ? anchor_->left : make();
    Node* const volatile holder = holder_;
    Node* value = value_;
    if (value_kind == Value::kLocal) {
      value = make();
      store(value->left, make());
    }
    set_single_stepping(true);
    if (value_kind == Value::kNew) value = make();
    value_ = value;
    store_by_route(holder->left, value);
    set_single_stepping(false);
    if (!pause_wanted.exchange(true)) pause_wanted.notify_one();
    if (value_kind == Value::kNew) store(holder->left->left, make());
    store(anchor_->right, holder);
  }

  // Returns whether the operation was still running at that instruction.
  bool try_pause_at(long instruction, Pause pause, Holder holder_kind, Value value_kind) {
    program.run([&] { store(anchor_->left, make()); });
    collect(Collection::kFull);
    program.run([&] {
      value_ = make();
      store(value_->left, make());
      auto_zone_share(handle, value_);
    });
    if (pause == Pause::kLastOfFull) {
      begin_marking();
      mark_everything();
    }
    // A global value is hidden from the marker until the operation holds it, as if it had been in a
    // block that was not scanned yet. So the pause may not come before that.
    instructions_left = instruction;
    pause_wanted = pause_over = false;
    program.start([&] { run_operation(holder_kind, value_kind); });
    pause_wanted.wait(false);
    if (pause == Pause::kGenerational) collect(Collection::kGenerational);
    if (pause == Pause::kFirstOfFull) {
      begin_marking();
      mark_everything();
    }
    if (pause == Pause::kLastOfFull) end_marking();
    pause_over = true;
    program.wait();

    if (pause == Pause::kFirstOfFull) end_marking();
    program.run([&] { auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION); });
    collect(Collection::kGenerational);
    EXPECT_EQ(holder_->left, value_);
    EXPECT_TRUE(is_alive(holder_) && is_alive(value_) && is_alive(value_->left))
        << "pause " << static_cast<int>(pause) << ", holder " << static_cast<int>(holder_kind)
        << ", value " << static_cast<int>(value_kind) << ", instruction " << instruction;
    return instructions_left < 0;
  }

  Node* anchor_ = nullptr;
  Node* holder_ = nullptr;
  Node* value_ = nullptr;
};

// Between the check and the store, inside the slow path, between the store and its card, and in the
// middle of an allocation.
TEST_P(EveryInstruction, NoPauseLosesTheStoredBlock) {
  for (const Pause pause : {Pause::kGenerational, Pause::kFirstOfFull, Pause::kLastOfFull}) {
    for (const Holder holder : {Holder::kOld, Holder::kLocal}) {
      for (const Value value : {Value::kLocal, Value::kGlobal, Value::kNew}) {
        // Allocation is the same for every route.
        if (value == Value::kNew && GetParam() != Route::kInline) continue;
        long instruction = 0;
        while (try_pause_at(instruction, pause, holder, value) && !HasFailure()) {
          // Deep inside a Busy section, one instruction is like the next.
          instruction += instruction < 100 ? 1 : instruction / 8;
        }
        ASSERT_GT(instruction, 10);
      }
    }
  }
}

std::string route_name(const testing::TestParamInfo<Route>& route) {
  return std::array{"Barrier", "Inline", "Memmove", "CompareAndSwap"}[route.index];
}

INSTANTIATE_TEST_SUITE_P(Stores, EveryInstruction,
                         testing::Values(Route::kBarrier, Route::kInline, Route::kMemmove,
                                         Route::kCompareAndSwap),
                         route_name);

}  // namespace
}  // namespace libauto
