// Built with AddressSanitizer and UBSan. The former moves variables whose address is taken to a
// "fake stack", where the only pointer to a block may then be.
#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include <cstring>
#include <string>
#include <thread>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

extern "C" const char* __asan_default_options() { return "detect_stack_use_after_return=1"; }

namespace {

struct Node {
  autogc::Member<Node> next;
  std::string text = std::string(100, 'x');  // In malloc memory that only a block points at.
};

autogc::Root<Node> kept_at_exit;

void check(bool holds, const char* what) {
  if (!holds) auto_fatal("not true: %s", what);
}

__attribute__((noinline)) void fill(autogc::Member<Node>& member, autogc::Weak<Node>& weak) {
  member = autogc::make<Node>(autogc::make<Node>());
  weak = member->next;
}

// Without instrumentation, so that the array is on the real stack.
__attribute__((noinline, no_sanitize_address)) void scrub_real_stack() {
  volatile std::uintptr_t words[8192];
  for (volatile std::uintptr_t& word : words) word = 0;
}

__attribute__((noinline)) void hold_in_fake_frame(void (*collect)()) {
  autogc::Member<Node> member;
  autogc::Weak<Node> weak;
  check(__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), &member, nullptr, nullptr),
        "the variable is on the fake stack");
  fill(member, weak);
  scrub_real_stack();
  scrub_stack();
  collect();
  check(!weak.expired(), "a block that the fake stack holds survives");
  check(member->next->text.size() == 100, "it is intact");
}

void collect_here() {
  auto_zone_collect(autogc::default_zone(), AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
  autogc::collect();
}

void collect_elsewhere() { std::thread(collect_here).join(); }

// A local block: `weak` would have made it global.
__attribute__((noinline)) void hold_local_block() {
  autogc::Member<Node> member;
  [](autogc::Member<Node> & slot) __attribute__((noinline)) { slot = autogc::make<Node>(); }
  (member);
  scrub_real_stack();
  scrub_stack();
  collect_here();
  check(auto_zone_is_valid_pointer(autogc::default_zone(), member), "a local block survives");
}

// Its saved registers lie with its stack, where they are scanned.
struct Fiber {
  char stack[1 << 20];
  ucontext_t own;
  ucontext_t resumer;
  autogc::Weak<Node> weak;
} * fiber;

void hold_in_fiber() {
  autogc::Member<Node> member;
  fill(member, fiber->weak);
  scrub_real_stack();
  scrub_stack();
  swapcontext(&fiber->own, &fiber->resumer);
  check(member->next->text.size() == 100, "a fiber's block is intact");
}

void hold_in_suspended_fiber() {
  fiber = new Fiber;
  auto_zone_register_stack(autogc::default_zone(), fiber, offsetof(Fiber, weak));
  getcontext(&fiber->own);
  fiber->own.uc_stack = {fiber->stack, 0, sizeof fiber->stack};
  fiber->own.uc_link = &fiber->resumer;
  makecontext(&fiber->own, hold_in_fiber, 0);
  swapcontext(&fiber->resumer, &fiber->own);
  collect_here();
  check(!fiber->weak.expired(), "a block that a suspended fiber holds survives");
  swapcontext(&fiber->resumer, &fiber->own);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::strcmp(argv[1], "barriered") == 0) autogc::use_barriers();
  hold_in_fake_frame(collect_here);
  hold_in_fake_frame(collect_elsewhere);
  std::thread(hold_in_fake_frame, collect_elsewhere).join();
  hold_local_block();

  autogc::Array<autogc::Member<Node>> nodes;
  for (int i = 0; i < 50'000; ++i) {
    Node* node = autogc::make<Node>();
    if (i % 10 == 0) nodes.push_back(node);
  }
  for (const Node* node : nodes) check(node->text.back() == 'x', "an element is intact");
  hold_in_suspended_fiber();
  // LeakSanitizer must not take what this block owns for a leak.
  kept_at_exit = autogc::make<Node>();
}
