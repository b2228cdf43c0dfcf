// What the graph commands say about heaps whose right answers are known by construction.
#include "tests/debugger/commands/command_fixture.h"
#include "tests/debugger/fakes/chain_heap.h"
#include "tests/programs/small_stack.h"

namespace inspector {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr int kScreenLines = 40;

class Answers : public CommandTest {
 protected:
  // An editor whose undo history holds a document, as does a stale stack slot.
  void build_editor() {
    document = heap->add("Document", 96);
    heap->set_site(document, {"open_document", "/src/editor.cpp", 88});
    heap->link(document, heap->add("char[1258195]", 1'258'195), "text");
    editor = heap->add("Editor");
    RootName& global = heap->add_global("g_editor", editor);
    global.file = "/src/editor.cpp";
    global.line = 14;
    const BlockId stack = heap->add("Edit*[64]", 512);
    heap->link(editor, stack, "undo_stack");
    heap->link(chain(stack, "[3]", "Edit", "previous", 4998), document, "document");
    heap->add_root(RootKind::kStack, document) = {
        .thread_number = 3,
        .thread_name = "autosave",
        .frame = 2,
        .function = "save_all",
        .doubt = "stack slot with no variable: may be stale"};
  }

  // Hangs a list from a field of `owner`, and returns its last block.
  BlockId chain(BlockId owner, const std::string& field, const std::string& type,
                const std::string& link, int length) {
    for (int i = 0; i < length; ++i) {
      const BlockId next = heap->add(type);
      heap->link(owner, next, i == 0 ? field : link);
      owner = next;
    }
    return owner;
  }

  BlockId document = kNoBlock;
  BlockId editor = kNoBlock;
};

TEST_F(Answers, RootsReadsInTheProgramsOwnWords) {
  build_editor();
  EXPECT_EQ(text("roots 0x10000"), R"(Document 0x10000: 96 B, old, keeps 1.2 MiB alive
allocated in open_document() at editor.cpp:88

2 roots
1. global g_editor (editor.cpp:14)
     Editor     0x143333  .undo_stack
     Edit*[64]  0x143353  [3]
     Edit       0x143553  .previous  (x 4,997)
     Edit       0x16a5f3  .document
     Document   0x10000
2. thread 3 "autosave", frame #2 save_all(), stack slot with no variable: may be stale (slot 0x1008)
     Document  0x10000
)");
}

TEST_F(Answers, RootsInJsonDropsTheMiddleOfALongPath) {
  build_editor();
  const std::string json = text("roots 0x10000 --json --max-hops 4");
  EXPECT_THAT(json, StartsWith(R"({"schema": 1, "command": "roots", "warnings": [], "block": )"
                               R"({"address": "0x10000", "size": 96, "type": "Document", )"));
  EXPECT_THAT(json, HasSubstr(R"("retained_bytes": null)"));
  EXPECT_THAT(json, HasSubstr(R"("status": "reachable", "root_count": 2)"));
  EXPECT_THAT(json, HasSubstr(R"("length": 5001)"));
  EXPECT_THAT(json, HasSubstr(R"("field": "[3]", "kind": "conservative", "stored_at": null, )"
                              R"("hops_omitted": 4997})"));
  EXPECT_THAT(json, HasSubstr(R"("unscanned_holders": [])"));
  EXPECT_THAT(text("roots 0x10000 --json --sizes"), HasSubstr(R"("retained_bytes": 1258291)"));
}

TEST_F(Answers, RootsChoosesTheSameRootsInEveryFormat) {
  build_editor();
  for (int i = 0; i < 20; ++i) heap->add_root(RootKind::kStack, document).doubt = "may be stale";
  for (const std::string format : {"", " --json", " --dot"}) {
    EXPECT_THAT(text("roots 0x10000" + format), HasSubstr("global g_editor"));
    const std::string best = text("roots 0x10000 --max-paths 1" + format);
    EXPECT_THAT(best, HasSubstr("global g_editor"));
    EXPECT_THAT(best, Not(HasSubstr("stale")));
  }
  const std::string json = text("roots 0x10000 --json");
  EXPECT_LT(json.find(R"("length": 1,)"), json.find(R"("length": 5001,)"));
}

TEST_F(Answers, IgnoringAsksWhatElseHoldsABlock) {
  build_editor();
  EXPECT_THAT(text("roots 0x10000 --ignore stacks"),
              HasSubstr("1 root, ignoring stacks\n1. global"));
  for (const std::string word : {"g_editor", "Edit.previous", "Editor::undo_stack", ".document"}) {
    EXPECT_THAT(text("roots 0x10000 --ignore " + word),
                EndsWith("0x10000\n\nOnly doubtful references hold it: nothing else does.\n"));
    EXPECT_THAT(text("roots 0x10000 --ignore doubtful --ignore " + word),
                HasSubstr("unreachable, ignoring doubtful and " + word +
                          ": no root leads to it\nit would be freed by the next full collection"));
  }
  EXPECT_THAT(text("roots 0x10000 --ignore Editor.previous"),
              HasSubstr("warning: --ignore Editor.previous changes nothing"));
  EXPECT_THAT(text("roots 0x10000"), HasSubstr("2 roots\n"));
}

TEST_F(Answers, ADoubtfulShortCutDoesNotHideASoundPath) {
  const BlockId table = heap->add("Table");
  const BlockId item = heap->add("Item");
  heap->add_global("g_table", table);
  heap->link(table, item, "hash").doubt = "is a long, not a pointer";
  const BlockId last = chain(table, "first", "Link", "next", 2);
  EXPECT_THAT(text("roots " + at(item)), HasSubstr(".hash  is a long, not a pointer\n"));
  EXPECT_THAT(text("roots " + at(item)), HasSubstr("Only doubtful"));
  session.reset();
  heap->link(last, item, "item");
  EXPECT_THAT(text("roots " + at(item)), Not(HasSubstr("Only doubtful")));
  EXPECT_THAT(text("roots --ignore doubtful " + at(item)), HasSubstr(".item\n"));
}

TEST_F(Answers, AContainerReadsAsItsOwnersField) {
  const BlockId registry = heap->add("Registry");
  heap->add_global("g_registry", registry);
  const BlockId leaf = chain(registry, "by_name", "_Rb_tree_node", "_M_left", 5);
  const BlockId user = heap->add("User");
  heap->link(leaf, user, "_M_storage");
  for (BlockId node = registry + 1; node <= leaf; ++node) {
    heap->entries[node].slots[0].container_detail = true;
  }
  EXPECT_THAT(text("roots " + at(user)),
              EndsWith("     Registry  0x10000  .by_name  (through 5 container blocks)\n"
                       "     User      0x100c0\n"));
  EXPECT_THAT(text("roots --max-hops all " + at(user)), HasSubstr("_Rb_tree_node  0x100a0"));
  EXPECT_THAT(text("roots --type User"),
              EndsWith("1  global g_registry\n1    Registry\n1      .by_name -> User  0x100c0\n"));
}

TEST_F(Answers, ARunOfSeveralHopsFoldsToo) {
  BlockId last = heap->add("Scope");
  heap->add_global("g_scope", last);
  for (int i = 0; i < 50; ++i)
    last = chain(chain(last, "closure", "Closure", "", 1), "scope", "Scope", "", 1);
  EXPECT_THAT(text("roots " + at(last)),
              EndsWith("     Scope    0x10000  .closure\n"
                       "     Closure  0x10020  .scope  (these 2 lines x 50)\n"
                       "     Scope    0x10c80\n"));
}

TEST_F(Answers, AnUnreachableBlockSaysWhatWillFreeIt) {
  const BlockId first = heap->add("Node");
  const BlockId last = chain(first, "next", "Node", "next", 2);
  heap->weak.push_back({0x500, heap->block(last).address});
  EXPECT_EQ(text("roots " + at(last)), R"(Node 0x10040: 32 B, old

unreachable: no root leads to it
it will be freed by the next full collection
2 other unreachable blocks lead to it
1 weak slot will be cleared
)");
  EXPECT_THAT(text("cut " + at(last)), EndsWith("Nothing to clear: no root reaches it\n"));
}

TEST_F(Answers, NothingIsUnreachableWhileThereIsABlindSpot) {
  heap->add("Node");
  heap->blind = {"the stack of thread 2 is missing"};
  for (const char* line : {"roots 0x10000", "roots 0x10000 --json", "cut 0x10000 --json", "types",
                           "roots --type Node", "path 0x10000 0x10000 --json", "refs 0x10000"}) {
    EXPECT_THAT(text(line), HasSubstr("the stack of thread 2 is missing"));
    EXPECT_THAT(text(line), Not(HasSubstr("unreachable"))) << line;
  }
  EXPECT_THAT(text("roots 0x10000 --json"), HasSubstr(R"("status": "unknown")"));
  EXPECT_THAT(error("blocks --unreachable"), HasSubstr("the stack of thread 2 is missing"));
}

TEST_F(Answers, ALocalBlockHeldOnlyFromOutsideItsThreadGetsAWarning) {
  const BlockId outer = heap->add("Job");
  const BlockId inner = chain(outer, "input", "Buffer", "", 1);
  heap->entries[outer].block.local_to = heap->entries[inner].block.local_to = 100;
  heap->add_global("g_job", outer);
  EXPECT_THAT(text("roots " + at(inner)), HasSubstr("will free it anyway"));
  session.reset();
  heap->add_root(RootKind::kStack, outer, "job");
  EXPECT_THAT(text("roots " + at(inner)), Not(HasSubstr("warning")));
  session.reset();
  heap->all_roots.back().thread = 101;
  EXPECT_THAT(text("roots " + at(inner)), HasSubstr("will free it anyway"));
}

TEST_F(Answers, APathOfAHundredThousandUnlikeHopsFitsAScreen) {
  BlockId last = heap->add("T");
  heap->add_global("g", last);
  // A shorter period would be folded.
  for (int i = 1; i < 100'000; ++i) last = chain(last, "next", "T" + std::to_string(i % 17), "", 1);
  const std::string answer = text("roots " + at(last));
  EXPECT_LE(lines_in(answer), kScreenLines);
  EXPECT_THAT(answer, HasSubstr("... 99,986 more hops; --max-hops shows more"));
}

TEST_F(Answers, FiveHundredRootsFitAScreen) {
  const BlockId head = heap->add("Head");
  const BlockId last = chain(chain(head, "a", "A", "", 1), "b", "B", "next", 2);
  for (int i = 0; i < 500; ++i) {
    heap->add_root(i < 480 ? RootKind::kGlobal : RootKind::kStack, head, "g_table").member = {
        "[" + std::to_string(i) + "]"};
  }
  const std::string answer = text("roots " + at(last));
  EXPECT_LE(lines_in(answer), kScreenLines);
  EXPECT_THAT(answer, HasSubstr("500 roots\n1. global g_table[0]\n"));
  EXPECT_THAT(answer, HasSubstr("2. global g_table[1]\n     Head  0x10000  <- and on as in 1\n"));
  EXPECT_THAT(answer, EndsWith("... 490 more roots; --max-paths shows them\n"
                               "    470  in global g_table\n     20  on stacks\n"));
  EXPECT_THAT(text("roots --max-paths all " + at(last)), HasSubstr("\n500. thread 1"));
}

TEST_F(Answers, AHundredThousandReferrersFitAScreen) {
  const BlockId font = heap->add("Font");
  for (int i = 0; i < 100'000; ++i)
    heap->link(heap->add(i % 4 == 0 ? "Label" : "Glyph"), font, "font");
  const std::string answer = text("refs 0x10000");
  EXPECT_LE(lines_in(answer), kScreenLines);
  EXPECT_THAT(answer, EndsWith("  ... 99,980 more references; --limit shows them\n"
                               "    74,985  in Glyph .font\n    24,995  in Label .font\n"));
  EXPECT_THAT(text("refs 0x10000 --json --limit 1"), HasSubstr(R"("count": 100000)"));
}

TEST_F(Answers, AMillionBlockRingIsExplainedOnASmallStack) {
  heap = std::make_shared<ChainHeap>(1'000'000, true);
  run_on_small_stack([&] {
    EXPECT_THAT(text("roots " + at(999'999)), EndsWith(R"(1. global g_head
     Node  0x10000    .next  (x 1,000)
     ... 998,000 more hops; --max-hops shows more
     Node  0x1e8cb00  .next  (x 999)
     Node  0x1e947e0
)"));
    EXPECT_THAT(text("top"), HasSubstr("Node  0x10000  <- 30.5 MiB accumulates here\n"));
  });
}

TEST_F(Answers, RefsListsRootsSlotsAssociationsAndWeakSlots) {
  const BlockId view = heap->add("View");
  const BlockId owner = heap->add("Window");
  const BlockId garbage = heap->add();
  heap->add_root(RootKind::kRetained, view);
  heap->add_global("g_window", owner);
  heap->link(owner, view, "content");
  heap->link(owner, view, "", ReferenceKind::kAssociation);
  heap->link(owner, view, "focus", ReferenceKind::kWeak);
  heap->weak.push_back({heap->block(owner).address + 16, heap->block(view).address});
  heap->link(garbage, view);
  heap->entries[garbage].references[0].value += 8;
  EXPECT_THAT(text("refs 0x10000"), EndsWith(R"(5 references to it, 1 weak
  retain count 1
  Window  0x10020  .content
  Window  0x10020  association 0x8
  <32 B>  0x10040  +0  (to +8)  (unreachable)
  Window  0x10020  .focus  weak
)"));
  EXPECT_THAT(text("refs g_window --out"), EndsWith(R"(3 references from it, 1 weak
  .content         View  0x10000
  association 0x8  View  0x10000
  .focus           View  0x10000  weak
)"));
}

TEST_F(Answers, PathAndCutNameTheSlots) {
  build_editor();
  EXPECT_THAT(text("path g_editor , 0x10000"),
              StartsWith("Editor 0x143333 reaches Document 0x10000 in 5,000 hops\n  Editor"));
  EXPECT_EQ(text("path 0x10000 g_editor"), "Document 0x10000 does not reach Editor 0x143333\n");
  EXPECT_THAT(text("cut 0x10000"), EndsWith(R"(To free it, clear 2 slots:
  thread 3 "autosave", frame #2 save_all(), stack slot with no variable: may be stale (slot 0x1008)
  Edit  0x16a5f3  .document
)"));
}

class TopWithStaleWords : public Answers, public testing::WithParamInterface<std::string> {};

TEST_P(TopWithStaleWords, SaysWhatItSaysWithoutThem) {
  const BlockId holder = heap->add("Editor");
  const BlockId first_edit = chain(holder, "last_edit", "Edit", "previous", 1);
  const BlockId middle = chain(first_edit, "previous", "Edit", "previous", 50);
  const BlockId last = chain(middle, "previous", "Edit", "previous", 50);
  heap->add_root(GetParam() == "g_editor" ? RootKind::kGlobal : RootKind::kStack, holder,
                 GetParam());
  const std::string clean = text("top");
  EXPECT_THAT(clean, HasSubstr(at(first_edit) + "  <- 3.2 KiB accumulates here"));

  session.reset();
  heap->add_root(RootKind::kRegister, first_edit);
  heap->add_root(RootKind::kRegister, middle).doubt = "register with no variable: may be stale";
  heap->add_root(RootKind::kStack, last).doubt = "stack slot with no variable: may be stale";
  EXPECT_EQ(text("top"), clean);
}

// A global, a function's variable, and a stack slot of a function without debug info.
INSTANTIATE_TEST_SUITE_P(HeldBy, TopWithStaleWords, testing::Values("g_editor", "editor", ""));

TEST_F(Answers, TopChargesATableInAGlobalToThatGlobal) {
  const BlockId cache = heap->add("Cache");
  heap->add_global("g_cache", cache);
  heap->add_root(RootKind::kStack, cache, "cache");
  const BlockId buckets = chain(cache, "buckets", "Entry*[4]", "", 1);
  for (int i = 0; i < 4; ++i) chain(buckets, "[0]", "Entry", "next", 10);
  for (int i = 0; i < 100; ++i) {
    heap->add_global("g_table", heap->add("Row")).member = {"[" + std::to_string(i) + "]"};
  }
  const BlockId shared = heap->add("Theme", 64);
  heap->add_global("g_light", shared);
  heap->add_global("g_current", shared);
  EXPECT_EQ(text("top"), R"(4.5 KiB reachable in 143 blocks

1. 3.1 KiB (69%)  global g_table
   from g_table[99]
     Row  0x111a0  <- the largest of 100
   holds 100 x Row (3.1 KiB)
2. 1.3 KiB (29%)  global g_cache
     Cache      0x10000  .buckets
     Entry*[4]  0x10020  <- 1.3 KiB accumulates here
   holds 40 x Entry (1.2 KiB), 1 x Cache (32 B), 1 x Entry*[] (32 B)
3. 64 B (1%)  Theme 0x111c0, which several variables reach
   from global g_light
     Theme  0x111c0
)");
}

TEST_F(Answers, TypesAndSitesKeepGarbageApartAndCountNothingTwice) {
  build_editor();
  heap->add("Edit");
  EXPECT_EQ(text("types --limit 3"), R"(1.4 MiB live in 5,002 blocks; 32 B unreachable in 1 block
      bytes  blocks  keep alive  unreachable  type
    1.2 MiB       1     1.2 MiB               char[]
  156.2 KiB   4,998   156.2 KiB            1  Edit
      512 B       1   156.7 KiB               Edit*[]
  ... 2 more types; --limit shows them
)");
  EXPECT_THAT(
      text("sites"),
      EndsWith("96 B       1     1.2 MiB               open_document() at editor.cpp:88\n"));
}

TEST_F(Answers, RootsOfATypeMergeIntoOneCountedTree) {
  const BlockId bus = heap->add("Bus");
  heap->add_global("g_bus", bus);
  const BlockId last = chain(bus, "listeners", "Listener", "next", 30);
  for (BlockId listener = bus + 1; listener <= last; ++listener) {
    heap->link(listener, heap->add("Dialog"), "owner");
  }
  heap->add_global("g_about", heap->add("AboutBox"));
  heap->types.back().bases = {"Dialog"};
  heap->add("Dialog");
  // This register gives a shorter path to the last block, but the global must still be named.
  heap->add_root(RootKind::kRegister, last);
  EXPECT_EQ(text("roots --type Dialog"),
            R"(32 blocks of type Dialog, 1.0 KiB: 31 reachable, 1 unreachable

30  global g_bus
30    Bus
30      .listeners -> Listener  (and on through .next)
30        .owner -> Dialog  30 here, such as 0x103e0
 1  global g_about
 1    AboutBox  0x107a0
)");
  EXPECT_THAT(text("roots --type Dialog --limit 4"),
              EndsWith("2 smaller branches; --limit shows more\n"));
  EXPECT_THAT(error("roots --type Dailog"), StartsWith("no type is called 'Dailog'"));
}

TEST_F(Answers, BlockListsFilterAndSort) {
  for (const std::uint64_t size : {32, 100'000, 64, 70'000, 16}) {
    heap->entries[heap->add(size < 64 ? "Small" : "Big", size)].block.large = size > 64;
  }
  heap->add_root(RootKind::kRetained, 2);
  heap->link(2, 3, "", ReferenceKind::kAssociation);
  heap->entries[0].block.young = heap->entries[4].block.tracked = true;
  heap->entries[0].block.local_to = 7;
  const auto listed = [&](const std::string& line) {
    const std::string answer = text(line);
    std::map<std::size_t, BlockId> in_order;
    for (BlockId block = 0; block < 5; ++block) in_order[answer.find(at(block))] = block;
    in_order.erase(std::string::npos);
    std::string blocks;
    for (const auto& [place, block] : in_order) blocks += std::to_string(block);
    return blocks;
  };
  EXPECT_EQ(listed("blocks"), "01234");
  EXPECT_EQ(listed("blocks --sort size --limit 3"), "132");
  EXPECT_EQ(listed("blocks --sort retained --reachable"), "23");
  EXPECT_EQ(listed("blocks --type Small --min-size 17"), "0");
  EXPECT_EQ(listed("blocks --max-size 68.4K --min-size 0x40"), "23");
  EXPECT_EQ(listed("blocks --unreachable"), "014");
  EXPECT_EQ(listed("blocks --local"), "0");
  EXPECT_EQ(listed("blocks --tracked"), "4");
  EXPECT_EQ(listed("new"), "0");
  EXPECT_EQ(listed("large"), "13");
  EXPECT_EQ(listed("retained"), "23");
  EXPECT_THAT(text("retained"), HasSubstr("old, held by an association"));
  EXPECT_THAT(text("blocks --json --limit 0"),
              EndsWith(R"("count": 5, "bytes": 170112, "blocks": []})"
                       "\n"));
}

}  // namespace
}  // namespace inspector
