// What the name of a variable or a field means.
#include "debugger/analysis/holder_pattern.h"

#include <gmock/gmock.h>

#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {
namespace {

using testing::ElementsAre;

class HolderNames : public testing::Test {
 protected:
  void add_variable(const std::string& name, const std::string& member = {}) {
    heap.add_global(name, leaf).member.field = member;
  }
  // A block of a new type, with one slot.
  void add_field(const std::string& type, const std::string& qualified, const std::string& field) {
    const BlockId block = heap.add("", 48);
    heap.link(block, leaf, field);
    if (type.empty()) return;
    heap.entries[block].type = static_cast<TypeId>(heap.types.size());
    heap.types.push_back({type, qualified, {}, 48, Evidence::kRegistered});
  }

  // A letter for each root and then for each reference: Y, ? or a dot.
  std::string matches(const std::string& written) {
    const auto names = heap.names();
    HolderPattern pattern(heap, *names, written, progress);
    if (pattern.ambiguity()) return *pattern.ambiguity();
    std::string letters;
    const auto add = [&](Match match) { letters += ".?Y"[static_cast<int>(match)]; };
    for (const Root& root : heap.roots()) add(pattern.match(names->root(root)));
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      for (const Reference& slot : heap.references_from(block)) add(pattern.match(slot));
    }
    return letters;
  }

  FakeHeap heap;
  Progress progress;
  const BlockId leaf = heap.add("Leaf");
};

TEST_F(HolderNames, OfVariablesMayLeaveOutScopesAndIndexes) {
  add_variable("app::g_cache", "buckets[3].next");
  add_variable("app::g_cache", "spare");
  add_variable("g_plugin", "->settings");
  add_variable("libfoo.so+0x4010");
  for (const char* name : {"g_cache", "app::g_cache", "::app::g_cache"}) {
    EXPECT_EQ(matches(name), "YY..") << name;
  }
  for (const char* name :
       {"g_cache.buckets", "app::g_cache.buckets[3]", "g_cache.buckets[].next", ".buckets"}) {
    EXPECT_EQ(matches(name), "Y...") << name;
  }
  EXPECT_EQ(matches("g_plugin->settings"), "..Y.");
  EXPECT_EQ(matches("libfoo.so+0x4010"), "...Y");
  for (const char* name :
       {"::g_cache", "cache", "g_cach", "g_cache.buckets[4]", "", "::", ".", "["}) {
    EXPECT_EQ(matches(name), "....") << name;
  }
}

TEST_F(HolderNames, OfFieldsTakeEverySpellingOfTheType) {
  add_field("Edit", "app::Edit", "previous");
  add_field("Edit[4]", "app::Edit", "[2].previous");
  add_field("Edit*[64]", "app::Edit*", "[3]");
  add_field("Box<a::B, 1.5>", "Box<a::B,1.5>", "previous");
  for (const char* name : {"Edit.previous", "Edit::previous", "Edit?.previous", "Edit  .previous",
                           "::app::Edit.previous", "struct Edit.previous"}) {
    EXPECT_EQ(matches(name), "YY..") << name;
  }
  for (const char* name : {"Edit[].previous", "Edit[4]?.previous", "Edit[4][2].previous"}) {
    EXPECT_EQ(matches(name), ".Y..") << name;
  }
  for (const char* name :
       {"Edit*[64][3]", "Edit*[][]", "Edit*[64]?[3]", "Edit*[64] [3]", "Edit*[3]"}) {
    EXPECT_EQ(matches(name), "..Y.") << name;
  }
  EXPECT_EQ(matches("Box<a::B, 1.5>.previous"), "...Y");
  EXPECT_EQ(matches("[].previous"), ".Y?.");
  EXPECT_EQ(matches(".previous"), "YY.Y");
  EXPECT_EQ(matches("::Edit.previous"), "....");
}

TEST_F(HolderNames, OfSlotsWithoutNamesAreTheirOffsets) {
  add_field("", "", "");
  add_field("Edit", "Edit", "");
  for (const char* name : {"<48 B>+0", "<48 B>  +0", "(48 B)+0"}) EXPECT_EQ(matches(name), "Y.");
  EXPECT_EQ(matches("Edit+0"), ".Y");
  EXPECT_EQ(matches("+0"), "YY");
  EXPECT_EQ(matches("<48 B>+8"), "..");
  EXPECT_EQ(matches("[]"), "?.");
}

TEST_F(HolderNames, OfVariablesThatAreAmbiguousListTheCandidates) {
  add_variable("a::cache", "first");
  add_variable("b::cache", "second");
  EXPECT_EQ(matches("cache"), "'cache' could be a::cache or b::cache");
  EXPECT_EQ(matches("cache.second"), ".Y");
  add_variable("cache");
  EXPECT_EQ(matches("cache"), "??Y");
  EXPECT_EQ(matches("::cache"), "..Y");
}

TEST_F(HolderNames, OfALocalVariableDoNotHideAGlobal) {
  add_variable("app::cache");
  heap.add_root(RootKind::kStack, leaf, "cache").frame = 0;
  EXPECT_EQ(matches("cache"), "YY");
}

TEST_F(HolderNames, OfFieldsThatAreAmbiguousListTheCandidates) {
  add_field("Node", "a::Node", "next");
  add_field("Node", "b::Node", "left");
  EXPECT_EQ(matches("Node.next"), "Y.");
  add_field("Node", "c::Node", "next");
  EXPECT_EQ(matches("Node.next"), "'Node' could be a::Node or c::Node");
  add_field("Node", "Node", "next");
  EXPECT_EQ(matches("Node.next"), "?.?Y");
  EXPECT_EQ(matches("::Node.next"), "...Y");
  EXPECT_EQ(matches("Node.left"), ".Y..");
}

TEST_F(HolderNames, ThatGoOnThroughAPointerOrIntoAUnionAreNotSure) {
  add_variable("g_editor");
  add_field("Editor", "Editor", "current");
  add_field("Value", "Value", "number|object");
  EXPECT_EQ(matches("g_editor.current"), "?..");
  EXPECT_EQ(matches("Editor.current.text"), ".?.");
  EXPECT_EQ(matches("Value.object"), "..?");
  EXPECT_EQ(matches("Value.number|object"), "..Y");
}

TEST(ListsOfNames, AreNotSplitInsideAName) {
  EXPECT_THAT(split_names(" stacks  <48 B>+8 g->next pair<int, Edit*>.second"),
              ElementsAre("stacks", "<48 B>+8", "g->next", "pair<int, Edit*>.second"));
}

}  // namespace
}  // namespace inspector
