// The GoogleTest matchers, used as a user would.
#include <gtest/gtest-spi.h>

#include <functional>
#include <thread>

#include "autogc/autogc.h"
#include "autogc/gtest.h"

namespace {

using autogc::HeapScope;
using autogc::IsCollectable;
using autogc::LeavesNoGrowth;
using testing::Not;

struct Document {
  char text[64];
};
struct Editor {
  void open() { current = autogc::make<Document>(); }
  void close() { current = nullptr; }

  autogc::Member<Document> current;
  autogc::Member<Document> recent;
};
struct Pin {
  autogc::Root<Document> document;
};

// The callback's captures are in malloc memory, so a Root among them holds its block until the
// listener's destructor has run.
struct Listener {
  std::function<void()> callback;
};

autogc::Root<Editor> g_editor;

// Leaves copies of the last listener's address all over the stack and in the vector registers, as
// any deep call might.
[[gnu::noinline]] void listen_and_forget(autogc::Weak<Document>& document, int listeners) {
  autogc::Root<Document> held = autogc::make<Document>();
  document = held.get();
  autogc::Root<Listener> last = autogc::make<Listener>([held] {});
  for (int i = 1; i < listeners; ++i) last = autogc::make<Listener>([last] {});
  Listener* volatile copies[256];
  for (auto& copy : copies) copy = last;
  asm volatile(
      ".irp n,8,9,10,11,12,13,14,15\n"
      "movups (%0), %%xmm\\n\n"
      ".endr" ::"r"(copies)
      : "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory");
}

class Matchers : public testing::Test {
 protected:
  Matchers() { g_editor = autogc::make<Editor>(); }
  ~Matchers() override { g_editor = nullptr; }
};

TEST_F(Matchers, MustBeDead) {
  g_editor->current = autogc::make<Document>();
  const autogc::Weak<Document> document = g_editor->current;
  EXPECT_THAT(document, Not(IsCollectable()));
  g_editor->current = nullptr;
  EXPECT_THAT(document, IsCollectable());
}

TEST_F(Matchers, AsTheManualHasThem) {
  Editor* editor = g_editor;
  editor->open();

  autogc::Weak<Document> document = editor->current;
  editor->close();
  EXPECT_THAT(document, autogc::IsCollectable());

  autogc::HeapScope scope;
  editor->open();
  editor->close();
  EXPECT_THAT(scope, autogc::LeavesNoGrowth());
}

TEST_F(Matchers, AHeldBlockIsShownWithItsPathAndAskingDoesNotHoldIt) {
  Document* volatile copy = g_editor->recent = autogc::make<Document>();
  const autogc::Weak<Document> document = copy;
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(document, IsCollectable()), "global g_editor");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(document, IsCollectable()), ".recent");
  EXPECT_THAT(document, IsCollectable("Editor.recent"));
  g_editor->recent = nullptr;
  EXPECT_THAT(document, IsCollectable());
  EXPECT_FALSE(document.expired()) << "`copy` still holds " << copy;
}

TEST_F(Matchers, ALocalOwnerAndALocalRootCount) {
  Editor* volatile editor = autogc::make<Editor>();
  editor->current = autogc::make<Document>();
  const autogc::Weak<Document> document = editor->current;
  EXPECT_THAT(document, Not(IsCollectable()));
  EXPECT_THAT(document, IsCollectable("stacks"));

  const autogc::Root<Document> root = editor->current;
  editor->current = nullptr;
  EXPECT_THAT(document, Not(IsCollectable()));
}

TEST_F(Matchers, FinalizersRunFirst) {
  autogc::Weak<Document> document;
  std::thread([&] { document = autogc::make<Pin>(autogc::make<Document>())->document; }).join();
  EXPECT_THAT(document, IsCollectable());
}

// Each collection frees only one listener of a chain. A chain of 40 needs more rounds than one
// exhaustive collection makes.
TEST_F(Matchers, RootsThatDestructorsReleaseAreNoLeak) {
  for (const int listeners : {1, 40}) {
    autogc::Weak<Document> document;
    listen_and_forget(document, listeners);
    EXPECT_THAT(document, IsCollectable("stacks")) << listeners;

    const HeapScope scope("stacks");
    listen_and_forget(document, listeners);
    EXPECT_THAT(scope, LeavesNoGrowth()) << listeners;
  }
}

TEST_F(Matchers, AScopeThatCleansUpLeavesNoGrowth) {
  const HeapScope scope;
  for (int i = 0; i < 100; ++i) g_editor->current = autogc::make<Document>();
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(scope, LeavesNoGrowth()), "+1 blocks");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(scope, LeavesNoGrowth()), "global g_editor");
  g_editor->current = nullptr;
  EXPECT_THAT(scope, LeavesNoGrowth());
}

TEST_F(Matchers, GrowthUnderALocalOwnerCounts) {
  Editor* volatile editor = autogc::make<Editor>();
  const HeapScope scope;
  editor->recent = autogc::make<Document>();
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(scope, LeavesNoGrowth()), ".recent");
  editor->recent = nullptr;
}

TEST_F(Matchers, NoAnswerFailsEvenUnderNot) {
  static Document outside_the_heap;
  const autogc::Weak<Document> document = &outside_the_heap;
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(document, Not(IsCollectable())), "not in a collected block");
}

}  // namespace
