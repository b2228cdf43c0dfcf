// GoogleTest matchers that find leaks, and print the path from a root when they do. Link with
// libauto_inspect.so.
//
//   autogc::Weak<Document> document = editor->open("notes.txt");
//   editor->close_all();
//   EXPECT_THAT(document, autogc::IsCollectable());
//
//   autogc::HeapScope scope;
//   open_and_close(editor);
//   EXPECT_THAT(scope, autogc::LeavesNoGrowth());
//
// Both collect every zone first, until nothing more is freed. A test cannot control where the
// compiler leaves copies of a pointer. So stack words and registers do not count if they point
// straight at the block in question, or at one made within the scope. They do count if they lead
// there through other blocks.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <ostream>
#include <string>
#include <utility>

#include "autogc/weak.h"

// What the matchers call. A check returns 0 if it holds, 1 if it does not, and 2 if it cannot tell;
// `*why` is then from malloc, or null.
extern "C" {
struct auto_testing_scope;
int auto_testing_check_collectable(const void* weak, const char* ignore, char** why);
int auto_testing_begin_scope(auto_testing_scope** scope, const char* ignore, char** why);
int auto_testing_check_growth(const auto_testing_scope* scope, char** why);
void auto_testing_end_scope(auto_testing_scope* scope);
void auto_testing_clear_registers();
}

namespace autogc {
namespace detail {

[[gnu::noinline, gnu::no_sanitize_address]] inline void wipe_dead_stack() {
  char dead[32 << 10];
  explicit_bzero(dead, sizeof dead);
}

// The code under test leaves pointers below the test's frame, and GoogleTest's own frames will
// stand there next. A stale word in one of them would keep a dead block from being destroyed, and
// so keep every Root that it owns. A matcher is constructed before those frames exist, so it calls
// this. The registers go first, because the loader copies them to the stack to bind a function.
[[gnu::always_inline]] inline void wipe_stale_pointers() {
  auto_testing_clear_registers();
  wipe_dead_stack();
}

// If the check cannot tell, the test fails whichever way the matcher is used, even under Not().
inline bool report_check(int answer, char* why, std::ostream* explanation) {
  const std::unique_ptr<char, void (*)(void*)> owner(why, std::free);
  const char* text = why != nullptr ? why : "";
  if (answer == 2) ADD_FAILURE() << "autogc cannot tell: " << text;
  if (answer == 1 && explanation != nullptr) *explanation << text;
  return answer == 0;
}

}  // namespace detail

// Matches a Weak whose block is gone, or has no path from a root. `ignore` has words of
// `roots --ignore`, with spaces between them: "stacks g_cache".
class IsCollectable {
 public:
  using is_gtest_matcher = void;

  [[gnu::always_inline]] explicit IsCollectable(std::string ignore = "")
      : ignore_(std::move(ignore)) {
    detail::wipe_stale_pointers();
  }

  template <class T>
  bool MatchAndExplain(const Weak<T>& weak, std::ostream* explanation) const {
    char* why = nullptr;
    const int answer = auto_testing_check_collectable(&weak, ignore_.c_str(), &why);
    return detail::report_check(answer, why, explanation);
  }
  void DescribeTo(std::ostream* out) const { *out << "is collectable"; }
  void DescribeNegationTo(std::ostream* out) const { *out << "is still reachable"; }

 private:
  std::string ignore_;
};

// Remembers what is reachable when it is made. `ignore` is as for IsCollectable.
class HeapScope {
 public:
  explicit HeapScope(const std::string& ignore = "") {
    detail::wipe_stale_pointers();
    char* why = nullptr;
    const int answer = auto_testing_begin_scope(&start_, ignore.c_str(), &why);
    detail::report_check(answer, why, nullptr);
  }
  HeapScope(const HeapScope&) = delete;
  HeapScope& operator=(const HeapScope&) = delete;
  ~HeapScope() { auto_testing_end_scope(start_); }

 private:
  friend class LeavesNoGrowth;
  auto_testing_scope* start_ = nullptr;
};

// Matches a HeapScope if no more blocks, and no more bytes, are reachable than at its start.
class LeavesNoGrowth {
 public:
  using is_gtest_matcher = void;

  [[gnu::always_inline]] LeavesNoGrowth() { detail::wipe_stale_pointers(); }

  bool MatchAndExplain(const HeapScope& scope, std::ostream* explanation) const {
    char* why = nullptr;
    const int answer = auto_testing_check_growth(scope.start_, &why);
    return detail::report_check(answer, why, explanation);
  }
  void DescribeTo(std::ostream* out) const { *out << "leaves no growth"; }
  void DescribeNegationTo(std::ostream* out) const { *out << "leaves growth"; }
};

// GoogleTest would print their bytes.
template <class T>
void PrintTo(const Weak<T>& weak, std::ostream* out) {
  *out << (weak.expired() ? "an expired Weak" : "a Weak");
}
inline void PrintTo(const HeapScope& /*scope*/, std::ostream* out) { *out << "a HeapScope"; }

}  // namespace autogc
