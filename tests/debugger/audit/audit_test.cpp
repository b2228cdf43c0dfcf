// Rules, verdicts and reports, on heaps whose right answer is known by construction.
#include <gmock/gmock.h>

#include "debugger/audit/report.h"
#include "debugger/audit/rules.h"
#include "debugger/snapshot/snapshot.h"
#include "tests/debugger/audit/scratch.h"

namespace inspector::audit {
namespace {

using testing::HasSubstr;
using testing::Not;

// g_editor -> Editor .undo -> Edit .document -> Document .text -> 1,000 untyped bytes
// g_cache  -> Cache  .entry -> PdfDocument
// and one Document that is garbage.
class Audits : public InScratchFolder {
 protected:
  Audits() {
    heap->add_global("g_editor", editor);
    heap->add_global("g_cache", cache);
    heap->link(editor, edit, "undo");
    heap->link(edit, document, "document");
    heap->link(document, heap->add("", 1000), "text");
    heap->link(cache, pdf, "entry");
    heap->add("Document", 96);
    type("PdfDocument").bases = {"Document"};
    heap->types.push_back({"Dialog", "ui::Dialog", {}, 48, Evidence::kVtable});
    heap->vocabulary = {heap->types,
                        {"Edit::document", "Editor::undo", "Editor::redo", "Cache::entry"},
                        {"g_editor", "g_cache", "g_empty"},
                        {"open_document", "ui::open_dialog"},
                        {"src/editor.cpp"}};
  }

  TypeName& type(const std::string& name) {
    return *std::find_if(heap->types.begin(), heap->types.end(),
                         [&](const TypeName& each) { return each.name == name; });
  }

  // "STATUS: text and error", for one [[rule]] and whatever follows it.
  std::string audit(const std::string& rule, std::vector<std::string> options = {}) {
    write_file("r.toml", "[[rule]]\nname = 'r'\n" + rule);
    options.insert(options.begin(), {"audit", "--rules", "r.toml"});
    const CommandOutput output = run(options);
    return std::to_string(static_cast<int>(output.status)) + ": " + output.text + output.error;
  }

  const BlockId editor = heap->add("Editor", 64);
  const BlockId edit = heap->add("Edit", 32);
  const BlockId document = heap->add("Document", 96);
  const BlockId cache = heap->add("Cache", 16);
  const BlockId pdf = heap->add("PdfDocument", 128);
};

void expect(const std::string& answer, int status, const std::string& part = "") {
  EXPECT_TRUE(answer.starts_with(std::to_string(status) + ":") &&
              answer.find(part) != std::string::npos)
      << "wanted status " << status << " and \"" << part << "\" in\n"
      << answer;
}

TEST_F(Audits, CountReachableBlocksOfATypeAndItsDerivedClasses) {
  expect(audit("type='Document'\nmax_count=2"), 0, "audit passed: 1 passed");
  const std::string failed = audit("type='Document'\nmax_count=1");
  expect(failed, 1, "FAIL  r  (r.toml:1)\n      2 Document blocks reachable; max_count is 1");
  for (const char* part : {"global g_editor", ".undo", ".document", "global g_cache", ".entry"}) {
    EXPECT_THAT(failed, HasSubstr(part));
  }
  expect(audit("type='PdfDocument'\nmax_count=1"), 0);
  expect(audit("type='ui::Dialog'\nmax_count=0"), 0);
  expect(audit("max_count=6"), 0);
  expect(audit("max_count=5"), 1);
}

TEST_F(Audits, LimitBytesAndRetainedBytes) {
  expect(audit("type='Document'\nmax_bytes=224"), 0);
  expect(audit("type='Document'\nmax_bytes=223"), 1, "224 B in 2 Document blocks");
  expect(audit("type='Document'\nmax_retained_bytes=1224"), 0);
  expect(audit("type='Document'\nmax_retained_bytes=1223"), 1,
         "1,224 B kept alive by 2 Document blocks; max_retained_bytes is 1,223 B");
  // What two documents share is retained by the two together, and counts once.
  heap->link(pdf, 5, "text");
  expect(audit("type='Document'\nmax_retained_bytes='1.224 kB'"), 0);
  expect(audit("type='Document'\nmax_retained_bytes='1 KiB'"), 1);
  expect(audit("type='PdfDocument'\nmax_retained_bytes=128"), 0);
}

TEST_F(Audits, HeldThroughCountsAnyPathThatPassesThereAndShowsIt) {
  heap->add_global("g_current", document);
  for (const std::string holder : {"g_editor", "Editor.undo", "Edit::document"}) {
    const std::string failed = audit("type='Document'\nmax_count=0\nheld_through='" + holder + "'");
    expect(failed, 1, "1 Document block held through " + holder);
    EXPECT_THAT(failed, HasSubstr(".undo"));
    EXPECT_THAT(failed, Not(HasSubstr("g_current")));
  }
  expect(audit("type='PdfDocument'\nmax_count=0\nheld_through='g_editor'"), 0);
  expect(audit("max_count=0\nheld_through='g_empty'"), 0);
  expect(audit("max_count=0\nheld_through='Editor.redo'"), 0);
  expect(audit("max_count=0\nheld_through='g_edtor'"), 2, "did you mean 'g_editor'?");
  expect(audit("max_count=0\nheld_through='Editor.entry'"), 2, "no global or field 'Editor.entry'");
  expect(audit("max_count=0\nheld_through='g_empty.nothing'"), 2, "no field 'nothing'");
}

TEST_F(Audits, ReadASizeAsTheCommandsDo) {
  heap->add_global("g_blob", heap->add("Blob", 1010));
  for (const auto& [size, is_enough] : {std::pair{"1K", true}, {"1 KiB", true}, {"1kB", false}}) {
    expect(audit("type='Blob'\nmax_bytes='" + std::string(size) + "'"), is_enough ? 0 : 1);
    EXPECT_THAT(run({"blocks", "--type", "Blob", "--max-size", size}).text,
                HasSubstr(is_enough ? "1 block" : "no blocks"));
  }
}

TEST_F(Audits, DoNotPassOnOneMeaningOfAnAmbiguousName) {
  heap->add_global("a::recent", document);
  heap->add_global("b::recent", pdf);
  heap->vocabulary.globals = {"a::recent", "b::recent"};
  const std::string candidates = "'recent' could be a::recent or b::recent";
  expect(audit("type='PdfDocument'\nmax_count=0\nheld_through='recent'"), 2, candidates);
  expect(audit("type='PdfDocument'\nmax_count=0\nheld_through='a::recent'"), 0);
  expect(audit("type='PdfDocument'\nmax_count=0\nheld_through='b::recent'"), 1);
  expect(audit("type='Editor'\nmax_count=0\nheld_through='recent'"), 0);
  EXPECT_THAT(run({"block", "recent"}).error, HasSubstr(candidates));
}

TEST_F(Audits, IgnoreEveryMeaningOfANameAndListThem) {
  heap->add_global("a::recent", heap->add("Page"));
  heap->add_global("b::recent", heap->add("Page"));
  const std::string warning = "could be a::recent or b::recent: each of them is ignored";
  expect(audit("type='Page'\nmax_count=0\nignore='recent'"), 0, warning);
  expect(audit("type='Page'\nmax_count=0\n[[allow]]\nreason='x'\nheld_through='recent'"), 0,
         warning);
  expect(audit("type='Page'\nmax_count=0\nignore='a::recent'"), 1);
  EXPECT_THAT(run({"top", "--ignore", "recent"}).text, HasSubstr(warning));
  heap->add_global("recent", heap->add("Page"));
  expect(audit("type='Page'\nmax_count=0\nignore='recent'"), 0, "each of them is ignored");
  expect(audit("type='Page'\nmax_count=1\nignore='::recent'"), 1, "2 Page blocks");
}

TEST_F(Audits, CheckASiteThatIsPartOfATypesName) {
  const BlockId text = heap->references_from(document).front().to;
  const std::string none_from = "max_count=0\nallow_untyped=true\ntype='<from ";
  expect(audit(none_from + "editor.cpp:20>'"), 2, "some allocations were not recorded");
  heap->set_site(text, {"open_document", "src/editor.cpp", 20});
  expect(audit(none_from + "editor.cpp:20>'"), 1);
  expect(audit(none_from + "editor.cpp:21>'"), 0);
  expect(audit(none_from + "editr.cpp:20>'"), 2, "no function or source file 'editr.cpp:20'");
}

TEST_F(Audits, DoNotCompareTwoTypesOfOneName) {
  const BlockId first = heap->add("a::Font");
  const BlockId second = heap->add("b::Font");
  heap->add_global("g_first", first);
  heap->add_global("g_second", second);
  const TypeId b_font = heap->entries[second].type;
  heap->entries[second].type = heap->entries[first].type;
  run({"snapshot", "before"});
  const std::string rule = "type='Font'\nbaseline='before'\nmax_count_growth=0";
  expect(audit(rule), 0);
  heap->entries[first].type = heap->entries[second].type = b_font;
  expect(audit(rule), 2, "'Font' could be a::Font or b::Font");
}

TEST_F(Audits, WarnOfANamesakeThatIsNotCounted) {
  heap->add_global("g_other", heap->add("other"));
  type("other") = {"Edit", "app::Edit", {}, 32, Evidence::kRegistered};
  expect(audit("type='Edit'\nmax_count=1"), 0, "r.toml:1: blocks of app::Edit are left out");
}

TEST_F(Audits, DoNotAllowWhicheverNamesakeHasBlocks) {
  heap->types.push_back({"Font", "a::Font", {}, 48, Evidence::kRegistered});
  heap->vocabulary.types.push_back(heap->types.back());
  heap->add_global("g_leaked", heap->add("b::Font"));
  expect(audit("max_count=6\n[[allow]]\nreason='cached'\ntype='Font'"), 2,
         "'Font' could be a::Font or b::Font");
}

TEST_F(Audits, ListTheCandidatesForAnAmbiguousAllowance) {
  heap->add_global("g_first", heap->add("a::Font"));
  heap->add_global("g_second", heap->add("b::Font"));
  expect(audit("max_count=5\n[[allow]]\nreason='cached'\ntype='Font'"), 2,
         "'Font' could be a::Font or b::Font");
}

TEST_F(Audits, DoNotPassOnANameThatGoesThroughAPointer) {
  expect(audit("type='Document'\nmax_count=0\nheld_through='g_editor.undo'"), 2,
         "'g_editor.undo' goes on through a pointer");
}

TEST_F(Audits, WarnOfAWordToIgnoreThatTheProgramLacks) {
  expect(
      audit("max_count=9\nignore='stack'"), 0,
      "ignore changes nothing: the program has no global or field 'stack'; did you mean 'stacks'?");
  EXPECT_THAT(audit("max_count=9\nignore=['stacks', 'g_cache', 'g_empty', 'Editor.redo']"),
              Not(HasSubstr("changes nothing")));
  run({"snapshot", "s"});
  EXPECT_THAT(run({"diff", "s", "--ignore", "g_cach"}).text, HasSubstr("g_cach changes nothing"));
  EXPECT_THAT(run({"diff", "s", "--ignore", "g_cache"}).text, Not(HasSubstr("changes nothing")));
}

TEST_F(Audits, ChooseRetainedAndTrackedBlocks) {
  heap->entries.back().block.tracked = true;  // The garbage.
  expect(audit("retained=true\nmax_count=0"), 0);
  expect(audit("tracked=true\nmax_count=0"), 0);
  heap->entries[edit].block.tracked = true;
  heap->add_root(RootKind::kRetained, heap->add("Edit"));
  expect(audit("retained=true\nmax_count=0"), 1, "retain count 1");
  expect(audit("tracked=true\nmax_count=0"), 1, "1 tracked block reachable");
}

TEST_F(Audits, ChooseBySiteOnlyWhereSitesWereRecorded) {
  expect(audit("site='open_document'\nmax_count=0"), 2, "AUTO_ALLOC_LOG");
  for (BlockId id = 0; id < heap->block_count(); ++id) heap->set_site(id, {"main", "main.cpp", 1});
  heap->set_site(document, {"xmalloc", "util.cpp", 3});
  heap->sites.back().push_back({"open_document", "src/editor.cpp", 88});
  for (const std::string site :
       {"open_document", "open_document()", "editor.cpp", "src/editor.cpp:88"}) {
    expect(audit("max_count=0\nsite='" + site + "'"), 1, "1 block from " + site);
  }
  expect(audit("max_count=0\nsite='xmalloc'"), 1,
         "allocated in xmalloc() at util.cpp:3, from open_document() at editor.cpp:88");
  expect(audit("max_count=0\nsite='open_dialog'"), 0);
  expect(audit("max_count=0\nsite='editor.cpp:89'"), 0, "no block was seen from editor.cpp:89");
  expect(audit("max_count=0\nsite='itor.cpp'"), 2, "no function or source file 'itor.cpp'");
  expect(audit("max_count=0\nsite='open_documnet'"), 2, "did you mean 'open_document'?");
}

TEST_F(Audits, IgnoreStacksAndDoubtfulReferences) {
  heap->add_root(RootKind::kStack, heap->add("Edit"), "local");
  heap->add_root(RootKind::kStack, heap->add("Edit")).doubt = "stack slot with no variable";
  heap->link(cache, heap->add("Edit"), "hash").doubt = "is a long, not a pointer";
  expect(audit("type='Edit'\nmax_count=0"), 1, "4 Edit blocks");
  expect(audit("type='Edit'\nmax_count=0\nignore='stacks'"), 1, "2 Edit blocks");
  expect(audit("type='Edit'\nmax_count=0\nignore='doubtful'"), 1, "2 Edit blocks");
  expect(audit("type='Edit'\nmax_count=1\nignore=['stacks', 'doubtful']"), 0);
}

TEST_F(Audits, BlameAGlobalRatherThanANearerStackWord) {
  heap->add_root(RootKind::kStack, document);
  const std::string failed = audit("type='Document'\nmax_count=0");
  expect(failed, 1, "global g_editor");
  EXPECT_THAT(failed, Not(HasSubstr("thread")));
}

TEST_F(Audits, AllowKnownLeaksAndNoOthers) {
  const std::string rule = "type='Document'\nmax_count=1\n[[allow]]\nreason='bug 12'\n";
  expect(audit(rule + "type='PdfDocument'"), 0, "1 block allowed by line 5: bug 12");
  expect(audit(rule + "held_through='g_cache'"), 0);
  expect(audit(rule + "type='Document'\nmax_count=1"), 0);
  expect(audit(rule + "type='Document'\nmax_count=0"), 1);
  expect(audit(rule + "type='Edit'"), 1, "r.toml:5: no block needed this [[allow]]");
  expect(audit(rule + "type='Document'\nrule='other'\n[[rule]]\nname='other'\nmax_count=4"), 1,
         "1 passed, 1 failed");
  heap->link(editor, pdf, "recent");  // A second holder is a new leak.
  expect(audit(rule + "held_through='g_cache'"), 1);
}

TEST_F(Audits, MeasureGrowthFromABaseline) {
  run({"snapshot", "base"});
  expect(audit("baseline='base'\nmax_count_growth=0\nmax_bytes_growth=0"), 0);
  for (int i = 0; i < 3; ++i) heap->link(cache, heap->add("Edit"), "[" + std::to_string(i) + "]");
  expect(audit("baseline='base'\nmax_count_growth=3\nmax_bytes_growth=96"), 0);
  expect(audit("baseline='base'\ntype='Document'\nmax_count_growth=0"), 0);
  expect(audit("baseline='base'\nmax_bytes_growth=95"), 1, "+96 B since base");
  const std::string failed = audit("baseline='base'\ntype='Edit'\nmax_count_growth=2");
  expect(failed, 1, "+3 Edit blocks since base, 4 now");
  EXPECT_THAT(failed, HasSubstr("g_cache"));
  EXPECT_THAT(failed, Not(HasSubstr("g_editor")));
  expect(audit("baseline='gone'\nmax_count_growth=0"), 2, "r.toml:1: cannot read gone");
  expect(audit("since='start'\nmax_count_growth=0"), 2, "checkpoint 'start' was never reached");
}

TEST_F(Audits, CannotPassOnAMissingTypeOrCheckpointOrAnIncompleteHeap) {
  expect(audit("type='ui::Dailog'\nmax_count=0"), 2,
         "r.toml:1: the program has no type 'ui::Dailog'; did you mean 'ui::Dialog'?");
  expect(audit("at='late'\nmax_count=99"), 2, "r.toml:1: checkpoint 'late' was never reached");
  expect(audit("at='late'\nmax_count=99", {"--at", "late"}), 0);
  expect(audit("at='late'\nmax_count=99", {"--at", "early"}), 2, "no rule applies");
  expect(audit("at=['late', 'early']\nmax_count=0", {"--at", "late"}), 1, "1 failed, 1 skipped");
  expect(audit("verify=true"), 2, "verify needs");
  heap->blind = {"the core ends early"};
  expect(audit("max_count=99"), 2, "r.toml:1: the heap is incomplete: the core ends early");
}

TEST_F(Audits, FailWhereALimitIsCertainlyExceededWhateverElseIsInDoubt) {
  run({"snapshot", "base"});
  heap->blind = {"the core ends early"};
  const std::string failed = audit("type='Document'\nmax_count=1");
  expect(failed, 1, "2 Document blocks reachable; max_count is 1");
  EXPECT_THAT(failed, HasSubstr("the heap is incomplete: the core ends early"));
  expect(audit("max_count=0\n[[rule]]\ntype='Nothing'\nmax_count=0"), 1, "1 failed, 1 undecided");
  // A reference that we could not read may hold the text too, so only the documents' own bytes are
  // certainly retained.
  expect(audit("type='Document'\nmax_retained_bytes=223"), 1);
  expect(audit("type='Document'\nmax_retained_bytes=224"), 2);
  // In an incomplete heap the text may be a Dialog whose type was lost, and so be allowed.
  const std::string allowed = "\n[[allow]]\nreason='x'\ntype='ui::Dialog'";
  expect(audit("max_count=4" + allowed), 1);
  expect(audit("max_count=5" + allowed), 2);

  run({"snapshot", "partial"});
  heap->link(cache, heap->add("Edit"));
  expect(audit("baseline='base'\nmax_count_growth=0"), 1);
  heap->blind = {};
  expect(audit("baseline='partial'\nmax_count_growth=0"), 2, "measured from is incomplete");
}

TEST_F(Audits, CannotTellGrowthThatMayOnlyBeABlockGainingItsType) {
  type("Edit").evidence = Evidence::kInferred;
  heap->vocabulary.types = heap->types;
  run({"snapshot", "base"});  // In this baseline the untyped text may be an Edit.
  heap->entries[5].type = heap->entries[edit].type;
  expect(audit("baseline='base'\ntype='Edit'\nmax_count_growth=0"), 2,
         "where growth is measured from, the type is known only by inference");
  expect(audit("baseline='base'\ntype='Edit'\nmax_count_growth=1"), 0);
  heap->link(cache, heap->add("Edit"));
  expect(audit("baseline='base'\ntype='Edit'\nmax_count_growth=0"), 1);
}

TEST_F(Audits, CannotPassWhereTheFieldMayBeThatOfAVariableOrAMember) {
  heap->add_global("g_window", heap->add("Edit")).member.field = "editor.redo";
  expect(audit("held_through='Editor.redo'\nmax_count=0"), 2, "a variable or a nested member");
  heap->root_names.back().member.field = "editor.redone";
  expect(audit("held_through='Editor.redo'\nmax_count=0"), 0);
  heap->link(cache, heap->add("Edit"), "tabs[2].redo");
  expect(audit("held_through='Editor.redo'\nmax_count=0"), 2, "a variable or a nested member");
}

TEST_F(Audits, WriteTheVerdictAndTheOtherReportsWhenOneCannotBe) {
  const std::vector<std::string> reports = {"--junit", "none/j.xml", "--html", "p.html"};
  const std::string failed = audit("max_count=0", reports);
  expect(failed, 1, "audit failed");
  EXPECT_THAT(failed, HasSubstr("cannot write none/j.xml"));
  EXPECT_THAT(read_file("p.html"), HasSubstr("Audit failed"));
  const std::string passed = audit("max_count=99", reports);
  expect(passed, 2, "audit passed");
  EXPECT_THAT(passed, HasSubstr("cannot write none/j.xml"));
  EXPECT_THAT(read_file("p.html"), HasSubstr("Audit passed"));
}

TEST_F(Audits, CountACycleOfOrderedFinalizersThatNoOtherRootHolds) {
  const BlockId first = heap->add("Edit");
  const BlockId second = heap->add("Edit");
  heap->link(first, second);
  heap->link(second, first);
  heap->ordered = {{second}};
  heap->add_root(RootKind::kStack, first);
  run({"snapshot", "s"});
  const std::string failed = audit("type='Edit'\nmax_count=2\nignore='stacks'");
  expect(failed, 1, "finalization cycle");
  const auto [copy, names] = open_snapshot("s");
  expect(failed, 1, run_on(copy, names, {"audit", "--rules", "r.toml"}).text);
}

TEST_F(Audits, CannotPassWhereUntypedBlocksCouldBreakTheLimit) {
  type("Edit").evidence = Evidence::kInferred;
  expect(audit("type='Edit'\nmax_count=1"), 2, "1 block that may count could break max_count");
  heap->entries[5].type = heap->entries[cache].type;  // The text, in which an Edit would fit.
  heap->link(cache, heap->add("", 16));
  heap->add("", 32);
  expect(audit("type='Edit'\nmax_count=1"), 0);
  const BlockId hidden = heap->add("", 32);
  heap->link(cache, hidden);
  expect(audit("type='Edit'\nmax_count=1"), 2, "r.toml:1: the type is known only by inference");
  expect(audit("type='Edit'\nmax_bytes=63"), 2, "could break max_bytes");
  expect(audit("type='Edit'\nmax_count=2"), 0);
  expect(audit("type='Edit'\nmax_count=1\nallow_untyped=true"), 0);
  expect(audit("type='Edit'\nmax_count=0"), 1);

  heap->vocabulary.types = heap->types;
  heap->link(hidden, pdf);
  expect(audit("type='PdfDocument'\nheld_through='Edit.document'\nmax_count=0"), 2, "inference");
}

TEST_F(Audits, GiveTheSameVerdictsOnASnapshot) {
  run({"snapshot", "s"});
  const auto [copy, names] = open_snapshot("s");
  for (const char* rule : {"type='Document'", "type='ui::Dialog'", "type='Dialog'",
                           "held_through='g_empty'", "held_through='Editor.undo'"}) {
    const std::string live = audit(std::string(rule) + "\nmax_count=0");
    const CommandOutput stored = run_on(copy, names, {"audit", "--rules", "r.toml"});
    expect(live, static_cast<int>(stored.status), stored.text + stored.error);
  }
}

TEST_F(Audits, RefuseRulesThatCouldCheckLessThanMeant) {
  const std::pair<const char*, const char*> cases[] = {
      {"max_cuont=0", "r.toml:3: unknown key 'max_cuont'; did you mean 'max_count'?"},
      {"max_count=0\n[[rules]]\nmax_count=0",
       "r.toml:4: unknown key 'rules'; did you mean 'rule'?"},
      {"type='Document'", "r.toml:1: this rule checks nothing"},
      {"type='Document'\nverify=true", "sets no limit"},
      {"max_count='0'", "r.toml:3: 'max_count' must be a whole number"},
      {"max_count=-1", "0 or more"},
      {"max_count=0.5", "whole number"},
      {"max_bytes='1,000'", "such as \"64 KiB\""},
      {"max_bytes='1.500'", "such as"},
      {"max_bytes='nan'", "such as"},
      {"max_count=0\ntype=''", "r.toml:4: 'type' must be a string that is not empty"},
      {"max_count=0\nat=[]", "at least one name"},
      {"max_count=0\nretained=false", "true, or left out"},
      {"verify=false", "true or \"strict\""},
      {"max_count_growth=0", "needs either 'since'"},
      {"max_count=0\nsince='a'", "need max_count_growth"},
      {"max_count=0\nmax_count=9", "r.toml:4: not valid TOML"},
      {"max_count=0\n[[allow]]\ntype='A'", "r.toml:4: an allowed leak needs a 'reason'"},
      {"max_count=0\n[[allow]]\nreason='x'", "would allow every block"},
      {"max_count=0\n[[allow]]\nreason='x'\ntype='A'\nrule='s'", "no rule is named 's'"},
  };
  for (const auto& [rule, message] : cases) expect(audit(rule), 2, message);

  const auto why = [&](const std::string& text) {
    write_file("r.toml", text);
    return run({"audit", "--rules", "r.toml"}).error;
  };
  EXPECT_EQ(why(""), "r.toml:1: the file has no [[rule]]");
  EXPECT_EQ(why("[rule]\nmax_count=0"), "r.toml:1: 'rule' must be written as [[rule]]");
  EXPECT_THAT(why(std::string("\xff\xfe[\0", 4)), HasSubstr("UTF-16"));
  EXPECT_THAT(why(std::string(2 << 20, '#')), HasSubstr("at most 1 MiB"));
  std::string deep;
  while (deep.size() < 900'000) deep += "a.";
  EXPECT_THAT(why(deep + "a=1"), HasSubstr("at most 200 dots"));
  // Looking for a near spelling of this would take minutes.
  const std::string name(500'000, 'a');
  EXPECT_THAT(why("[[rule]]\nmax_count=0\nname='" + name + "'\n[[allow]]\nreason='x'\ntype='A'\n" +
                  "rule='b" + name + "'"),
              testing::EndsWith("no rule is named 'b" + name + "'"));
}

TEST_F(Audits, ReadBomAndCrlfLikeACleanFile) {
  const std::string clean =
      "ignore = 'stacks'\n\n[[rule]]\nname = '''two\nlines'''\ntype = 'Document'\nmax_count = 0\n";
  std::string windows = "\xef\xbb\xbf";
  for (const char letter : clean) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  write_file("r.toml", clean);
  const CommandOutput wanted = run({"audit", "--rules", "r.toml", "--json"});
  write_file("r.toml", windows);
  EXPECT_EQ(run({"audit", "--rules", "r.toml", "--json"}).text, wanted.text);
  EXPECT_EQ(wanted.status, Status::kFoundProblems);
  EXPECT_THAT(parse_rules(windows, "r").rules.at(0).ignore, testing::ElementsAre("stacks"));
}

TEST_F(Audits, ThatCannotStartReplaceAnEarlierPassingReport) {
  expect(audit("max_count=99", {"--junit", "j.xml", "--html", "p.html"}), 0);
  EXPECT_THAT(read_file("j.xml"), HasSubstr("failures=\"0\" errors=\"0\""));
  expect(audit("nonsense=1", {"--junit", "j.xml", "--html", "p.html"}), 2);
  EXPECT_THAT(read_file("j.xml"), HasSubstr("<error message=\"r.toml:3: unknown key 'nonsense'"));
  EXPECT_THAT(read_file("p.html"), HasSubstr("Audit undecided"));
}

TEST(HtmlReport, StaysUnderFiveMegabytesWhateverTheHeap) {
  const std::string name(3000, '"');  // The letter that takes most room when escaped.
  Example example = {name};
  example.path.lines.assign(kDefaultMaxLines,
                            {{{.type = name}, SlotLabel{.name = {name, {}, name}}}});
  Report report = {.errors = std::vector(500, name), .warnings = std::vector(500, name)};
  report.verdicts.assign(100, {.rule = name,
                               .findings = std::vector(16, name),
                               .allowed = std::vector<AllowedLeak>(50, {1, name}),
                               .examples = std::vector(3, example)});
  const std::vector<Change> changes(1000, {name});
  report.overview = {.types = std::vector<Overview::Type>(5000, {name}),
                     .tree = std::vector<RetentionNode>(5000, {0, name}),
                     .growth_since = name,
                     .growth = {{}, changes, changes, changes}};
  const std::string page = report_as_html(report);
  EXPECT_LT(page.size(), 5'000'000U);
  EXPECT_NE(page.find("Left out: "), std::string::npos);
}

}  // namespace
}  // namespace inspector::audit
