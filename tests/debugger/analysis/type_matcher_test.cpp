// What a type's name means, and which blocks may be of the type without showing it.
#include "debugger/analysis/type_matcher.h"

#include <gmock/gmock.h>

#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {
namespace {

class TypeNames : public testing::Test {
 protected:
  // A new type, and one block of it.
  void add(const TypeName& type, std::uint64_t block_size = 32) {
    declare(type);
    heap.entries.at(heap.add("", block_size)).type = static_cast<TypeId>(heap.types.size() - 1);
  }
  void declare(const TypeName& type) {
    heap.types.push_back(type);
    heap.vocabulary.types.push_back(type);
  }
  static TypeName registered(const std::string& name, const std::string& qualified) {
    return {name, qualified, {}, 32, Evidence::kRegistered};
  }
  static TypeName inferred(const std::string& name, std::uint64_t size) {
    return {name, name.substr(0, name.find('[')), {}, size, Evidence::kInferred};
  }

  // A letter for each block: Y, ? or a dot.
  std::string matches(const std::string& written) {
    const auto names = heap.names();
    TypeMatcher matcher(heap, *names, written, progress);
    if (!matcher.is_known()) return matcher.ambiguity().value_or("unknown");
    std::string letters;
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      letters += ".?Y"[static_cast<int>(matcher.match(block))];
    }
    return letters;
  }

  FakeHeap heap;
  Progress progress;
};

TEST_F(TypeNames, MayBeSpeltInAnyWayThatIsWrittenOrPrinted) {
  add(registered("Large", "Large"));
  add(registered("Edit", "app::Edit"));
  add(registered("Edit[4]", "app::Edit"));
  add({"Typing", "app::Typing", {"app::Edit"}, 32, Evidence::kVtable});
  add(registered("Box<Edit*>", "app::Box<app::Edit*>"));
  for (const char* name : {"Large", "::Large", "Large?", "struct Large", "class ::Large"}) {
    EXPECT_EQ(matches(name), "Y....") << name;
  }
  for (const char* name : {"Edit", "app::Edit", "::app::Edit"}) EXPECT_EQ(matches(name), ".YYY.");
  for (const char* name : {"Edit[]", "Edit[4]?", "app::Edit[4]"}) EXPECT_EQ(matches(name), "..Y..");
  EXPECT_EQ(matches("Edit[5]"), ".....");
  EXPECT_EQ(matches("Box<Edit *>"), "....Y");
  for (const char* name : {"::Edit", "dit", "p::Edit", "", "<>", "[]"}) {
    EXPECT_EQ(matches(name), "unknown") << name;
  }
}

TEST_F(TypeNames, OfBlocksWithoutATypeAreTheirSizesAndSites) {
  heap.add("", 48);
  heap.set_site(heap.add("", 48), {"fill", "src/cache.c", 20});
  heap.add("", 1536);
  heap.add("Typed", 48);
  EXPECT_EQ(matches("<48 B>"), "YY..");
  EXPECT_EQ(matches("<1,536 B>"), "..Y.");
  EXPECT_EQ(matches("(1.5 KiB)"), "..Y.");
  // A block whose allocation was not logged may come from any site.
  EXPECT_EQ(matches("<48 B from cache.c:20>"), "?Y..");
  EXPECT_EQ(matches("(48 B from fill)"), "?Y..");
  EXPECT_EQ(matches("<from cache.c:20>"), "?Y?.");
}

TEST_F(TypeNames, ThatAreAmbiguousListTheCandidates) {
  declare(registered("Node", "a::Node"));
  declare(registered("Node", "b::Node"));
  EXPECT_EQ(matches("Node"), "'Node' could be a::Node or b::Node");
  add(registered("Node", "c::Node"));
  EXPECT_EQ(matches("Node"), "Y");
  add(registered("Node", "d::Node"));
  EXPECT_EQ(matches("Node"), "'Node' could be c::Node or d::Node");
  add(registered("Node", "Node"));
  EXPECT_EQ(matches("Node"), "..Y");
}

TEST_F(TypeNames, ThatAreOnlyInferredMayHideWhereverTheyFit) {
  add(inferred("session", 48), 64);
  heap.add("", 32);                   // Too small.
  heap.add("", 4096);                 // Behind a header, or in an array.
  add(inferred("header", 16), 80);    // With room after it.
  add(inferred("link", 40), 48);      // It may be the first member.
  add(inferred("server", 200), 224);  // It fills its block.
  add(inferred("server*[64]", 8), 512);
  add(inferred("char[512]", 1), 512);
  add(inferred("char[512]", 1), 512);
  heap.entries.back().block.scanning = Scanning::kNone;
  add(registered("Editor", "Editor"), 512);
  add(inferred("header[4]", 16), 64);
  add(inferred("header[3]", 16), 48);
  EXPECT_EQ(matches("session"), "Y.???..?..?.");
  EXPECT_EQ(matches("Editor"), ".........Y..");
}

TEST_F(TypeNames, WithoutDebugInfoMayHaveAnyBase) {
  add({"Shape", "Shape", {}, 0, Evidence::kRegistered});
  add({"Circle", "Circle", {}, 0, Evidence::kRegistered});
  add({"Plugin", "Plugin", {}, 0, Evidence::kVtable});
  add({"filebuf", "std::filebuf", {}, 0, Evidence::kVtable});
  EXPECT_EQ(matches("Shape"), "Y??.");
  heap.vocabulary.files = {"main.c"};
  EXPECT_EQ(matches("Shape"), "Y.?.");
}

}  // namespace
}  // namespace inspector
