// A first program in C++.
#include <cstdio>
#include <string>

#include "autogc/autogc.h"

struct Task {
  explicit Task(std::string text) : title(std::move(text)) {}
  std::string title;
  autogc::Array<autogc::Member<Task>> subtasks;
  autogc::Weak<Task> parent;
};

autogc::Root<Task> g_plan;

int main() {
  autogc::use_barriers();  // Optional, and before any other use.
  g_plan = autogc::make<Task>("ship");
  Task* test = autogc::make<Task>("test");
  test->parent = g_plan;
  g_plan->subtasks.push_back(test);

  autogc::collect();  // Only to show that nothing is lost: collections start by themselves.
  if (Task* parent = test->parent.get()) {
    std::printf("%s, then %s\n", test->title.c_str(), parent->title.c_str());
  }
}
