// Snapshots keep all that the graph commands use, and refuse every damage; `diff` compares them.
#include "debugger/snapshot/snapshot.h"

#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "debugger/snapshot/container.h"
#include "debugger/snapshot/encoding.h"
#include "tests/debugger/audit/scratch.h"
#include "tests/debugger/fakes/chain_heap.h"

namespace inspector {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Snapshots : public InScratchFolder {
 protected:
  void fill_at_random(unsigned seed, BlockId blocks) {
    std::mt19937 random(seed);
    const char* types[] = {"", "Editor", "Edit*[64]", "vector<Edit*>"};
    const char* fields[] = {"", "next", "[0]", "[4096].key", "items[7][2]", "[007]", "odd[]", "["};
    heap = std::make_shared<FakeHeap>();
    heap->all_zones.push_back({"other", "barriered", "marking", {{"heap_bytes", 1 << 20}}});
    for (BlockId id = 0; id < blocks; ++id) {
      heap->add(types[random() % 4], 16 << random() % 8);
      Block& block = heap->entries[id].block;
      block.address += random() % 3 * 16;
      block.zone = random() % 2;
      block.local_to = random() % 4 == 0 ? 4242 : 0;
      block.scanning = static_cast<Scanning>(random() % 5);
      for (bool* flag :
           {&block.finalized, &block.large, &block.young, &block.tracked, &block.condemned}) {
        *flag = random() % 2 == 0;
      }
      if (random() % 2 == 0) heap->set_site(id, {"make", "src/editor.cpp", int(random() % 5 + 1)});
    }
    for (BlockId i = 0; i < blocks * 2; ++i) {
      const BlockId from = i < blocks ? 0 : random() % blocks;  // One block is very wide.
      SlotName& slot = heap->link(from, random() % blocks, fields[random() % 8],
                                  static_cast<ReferenceKind>(random() % 4));
      slot.pointerness = static_cast<Pointerness>(random() % 3);
      slot.doubt = random() % 4 == 0 ? "is a long, not a pointer" : "";
      slot.container_detail = random() % 4 == 0;
      heap->entries[from].references.back().value += random() % 2 * 8;
    }
    for (int kind = 0; kind < 7; ++kind) {
      RootName& name = heap->add_root(static_cast<RootKind>(kind), random() % blocks, "g_editor");
      name = {name.name + char('0' + kind), {"[3]"}, "editor.cpp", 14, 2, "autosave", 5, "save"};
      heap->all_roots.back().detail = "xmm3";
    }
    heap->weak = {{0x99, heap->block(1).address, true}};
    heap->blind = {"a stack is missing"};
  }

  std::string why_refused(const std::string& bytes) {
    write_file("bad", bytes);
    try {
      open_snapshot("bad");
    } catch (const Error& error) {
      return error.what();
    }
    return "it was accepted";
  }
};

auto facts(const Block& b) {
  return std::tuple(b.address, b.size, b.zone, b.retain_count, b.local_to, b.scanning, b.finalized,
                    b.large, b.young, b.tracked, b.condemned);
}
auto facts(const Reference& r) { return std::tuple(r.from, r.to, r.offset, r.value, r.kind); }
auto facts(const SlotName& s) {
  return std::tuple(s.field, s.pointerness, s.doubt, s.container_detail);
}
auto facts(const Root& r) {
  return std::tuple(r.kind, r.block, r.slot, r.value, r.thread, r.detail);
}
auto facts(const RootName& n) {
  return std::tuple(n.name, n.member.field, n.file, n.line, n.thread_number, n.thread_name, n.frame,
                    n.function, n.doubt);
}
template <typename T>
bool same(const T& a, const T& b) {
  return facts(a) == facts(b);
}

TEST_F(Snapshots, KeepEveryBlockReferenceRootAndName) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    SCOPED_TRACE(seed);
    fill_at_random(seed, 600);
    ASSERT_THAT(run({"snapshot", "s"}).text, HasSubstr("wrote s: 600 blocks"));
    const auto [copy, names] = open_snapshot("s");
    const auto original = heap->names();
    ASSERT_EQ(copy->block_count(), 600U);
    for (BlockId id = 0; id < 600; ++id) {
      const Block block = heap->block(id);
      ASSERT_TRUE(same(copy->block(id), block));
      for (const Address at : {block.address - 1, block.address, block.address + block.size - 1}) {
        ASSERT_EQ(copy->find(at), heap->find(at));
      }
      ASSERT_EQ(names->type(names->type_of(id)).name, original->type(original->type_of(id)).name);
      ASSERT_EQ(names->site_of(id) == kNoSite, original->site_of(id) == kNoSite);
      if (names->site_of(id) != kNoSite) {
        ASSERT_EQ(names->site(names->site_of(id))[0].line,
                  original->site(original->site_of(id))[0].line);
      }
      const auto wanted = heap->references_from(id);
      const auto found = copy->references_from(id);
      ASSERT_EQ(found.size(), wanted.size());
      for (std::size_t i = 0; i < found.size(); ++i) {
        ASSERT_TRUE(same(found[i], wanted[i]));
        if (found[i].kind == ReferenceKind::kAssociation) continue;
        ASSERT_TRUE(same(names->slot(id, found[i].offset), original->slot(id, found[i].offset)));
      }
    }
    std::vector<std::uint32_t> counts[2] = {std::vector<std::uint32_t>(600),
                                            std::vector<std::uint32_t>(600)};
    FlatArray<BlockId> targets[2];
    heap->scan(0, counts[0], targets[0]);
    copy->scan(0, counts[1], targets[1]);
    EXPECT_TRUE(counts[0] == counts[1]);
    EXPECT_TRUE(
        std::equal(targets[0].begin(), targets[0].end(), targets[1].begin(), targets[1].end()));
    ASSERT_EQ(copy->roots().size(), 7U);
    for (std::size_t i = 0; i < 7; ++i) {
      EXPECT_TRUE(same(copy->roots()[i], heap->all_roots[i]));
      EXPECT_TRUE(same(names->root(heap->all_roots[i]), heap->root_names[i]));
    }
    EXPECT_EQ(copy->weak_slots().at(0).value, heap->weak[0].value);
    EXPECT_EQ(copy->zones().at(1).figures.at(0).value, 1U << 20);
    EXPECT_EQ(copy->blind_spots(), heap->blind);
    EXPECT_EQ(copy->freed_by(7), "the next full collection");
  }
}

// This one is read in many batches, and is large enough for zstd to use threads.
TEST_F(Snapshots, AreWholeWhenThreadsWriteThem) {
  constexpr BlockId kBlocks = 1'000'000;
  ChainHeap ring(kBlocks, /*is_ring=*/true);
  ring.parallel = true;
  Progress progress;
  write_snapshot("s", ring, *ring.names(), {}, progress);
  const auto [copy, names] = open_snapshot("s");
  ASSERT_EQ(copy->block_count(), kBlocks);
  for (BlockId id = 0; id < kBlocks; ++id) {
    const std::vector<Reference> found = copy->references_from(id);
    ASSERT_TRUE(found.size() == 1 && found[0].to == (id + 1) % kBlocks) << id;
  }
}

TEST_F(Snapshots, OfAnEmptyHeapWork) {
  ASSERT_EQ(run({"snapshot", "s"}).status, Status::kAnswered);
  EXPECT_THAT(run({"diff", "s"}).text, HasSubstr("+0 B and +0 blocks since s"));
}

TEST_F(Snapshots, RefuseEveryCutAndEveryChangedByte) {
  fill_at_random(1, 30);
  run({"snapshot", "s"});
  const std::string good = read_file("s");
  for (std::size_t at = 0; at < good.size(); ++at) {
    ASSERT_THAT(why_refused(good.substr(0, at)), HasSubstr("cannot read bad: ")) << at;
    std::string changed = good;
    changed[at] = static_cast<char>(~changed[at]);
    ASSERT_THAT(why_refused(changed), HasSubstr("cannot read bad: ")) << at;
  }
  EXPECT_THAT(why_refused(good.substr(0, good.size() - 9)), HasSubstr("cut off"));
  EXPECT_THAT(why_refused(good + "x"), HasSubstr("other data follows"));
  EXPECT_THAT(why_refused(good.substr(0, good.size() - 4) + "sum!"),
              HasSubstr("checksum is wrong"));
  EXPECT_THAT(why_refused(std::string(good).replace(12, 1, "\7")),
              HasSubstr("has snapshot format 7, and this autogc reads formats 1 to 2"));
  EXPECT_THAT(why_refused(std::string(good).replace(22, 1, "\1")), HasSubstr("and the limit is"));
  EXPECT_THAT(why_refused("\177ELF and so on"), HasSubstr("--core"));
}

TEST_F(Snapshots, WithAGoodChecksumAreStillDistrusted) {
  fill_at_random(2, 12);
  run({"snapshot", "s"});
  Progress progress;
  FlatArray<std::byte> payload = snapshot::unpack("s", progress);
  int refused = 0;
  for (std::byte& byte : payload) {
    for (const int value : {0, 0x7f, 0xff}) {
      const std::byte before = std::exchange(byte, std::byte(value));
      try {
        const auto [copy, names] = parse_snapshot_payload(payload);
        ASSERT_EQ(run_on(copy, names, {"export", "/dev/null", "--format", "folded"}).error, "");
      } catch (const Error&) {
        ++refused;
      }
      byte = before;
    }
  }
  EXPECT_GT(refused, 100);
}

// Returns the error for a payload that holds `numbers` and then `zeroes` zero bytes.
std::string why_numbers_are_refused(bool after_tables, const std::vector<std::uint64_t>& numbers,
                                    std::size_t zeroes = 0) {
  snapshot::Encoder out;
  if (after_tables) {
    encode(out, snapshot::Tables{.zones = {{}}, .types = {{}}, .sites = {{}}, .fates = {{}}});
  }
  for (const std::uint64_t number : numbers) out.number(number);
  FlatArray<std::byte> payload;
  payload.append(out.bytes());
  payload.resize(payload.size() + zeroes);
  try {
    parse_snapshot_payload(payload);
  } catch (const Error& error) {
    return error.what();
  }
  return "it was accepted";
}

TEST_F(Snapshots, RefuseACountBeforeAllocatingForIt) {
  const auto why = why_numbers_are_refused;
  EXPECT_EQ(why(true, {0, 0, 0}, 0), "it was accepted");
  EXPECT_THAT(why(true, {4'000'000'000}, 0), HasSubstr("fewer blocks than it claims"));
  EXPECT_THAT(why(true, {5'000'000'000}, 0),
              HasSubstr("5000000000 blocks, and the limit is 4294967294"));
  EXPECT_THAT(why(true, {1, 0, 16, 0, 0, 0, 0, 1ULL << 32}, 0),
              HasSubstr("references, and the limit is 4294967295"));
  EXPECT_THAT(why(true, {0, 1 << 29}, 0), HasSubstr("roots, and the limit is 268435456"));
  EXPECT_THAT(why(true, {0, 0, 1 << 29}, 0), HasSubstr("weak slots, and the limit is 268435456"));
  EXPECT_THAT(why(false, {65537}, 70000), HasSubstr("bytes in a name, and the limit is 65536"));
  // One empty warning and no collector's name, then as many zones as one list alone may have.
  EXPECT_THAT(why(false, {0, 0, 1, 0, 0, 1 << 24}, 1 << 24),
              HasSubstr("16777217 entries in its tables, and the limit is 16777216"));
}

TEST_F(Snapshots, ThatAreInterruptedLeaveTheOldFileAndNothingElse) {
  struct AtOnce : Progress {
    bool interrupted() override { return true; }
  } progress;
  fill_at_random(3, 30);
  write_file("s", "the old one");
  EXPECT_THROW(write_snapshot("s", *heap, *heap->names(), {}, progress), Interrupted);
  EXPECT_EQ(read_file("s"), "the old one");
  EXPECT_THAT(files(), ElementsAre("s"));
  EXPECT_EQ(run({"snapshot", "none/s"}).error, "cannot write none/s: No such file or directory");
  EXPECT_EQ(run({"snapshot", "/dev/full"}).error,
            "cannot write /dev/full: No space left on device");
}

// Each run has other addresses, another array length, and its source lines moved.
std::shared_ptr<FakeHeap> editor_run(int edits, int documents, int line) {
  auto heap = std::make_shared<FakeHeap>();
  heap->add("Garbage", 16 * line);
  const BlockId editor = heap->add("Editor", 64);
  heap->add_global("g_editor", editor);
  const BlockId array = heap->add("Document*[" + std::to_string(documents) + "]", 512);
  heap->link(editor, array, "documents");
  for (int i = 0; i < documents; ++i) {
    const BlockId document = heap->add("Document", 96);
    heap->set_site(document, {"open_document", "editor.cpp", line});
    heap->link(array, document, "[" + std::to_string(i) + "]");
  }
  for (BlockId last = editor; edits > 0; --edits) {
    const BlockId edit = heap->add("Edit", 32);
    heap->set_site(edit, {"record_edit", "editor.cpp", line + 20});
    heap->link(last, edit, last == editor ? "undo" : "previous");
    heap->add_root(RootKind::kStack, last = edit);
  }
  return heap;
}

TEST_F(Snapshots, DiffShowsGrowthByTypeSiteAndPathBetweenRuns) {
  heap = editor_run(10, 3, 80);
  run({"snapshot", "old"});
  heap = editor_run(1010, 2, 85);
  const std::string text = run({"diff", "old"}).text;
  EXPECT_THAT(text, HasSubstr("+999 blocks since old"));
  EXPECT_THAT(text, testing::ContainsRegex("\\+1,000 +1,010 +Edit\n +-96 B +-1 +2 +Document\n\n"));
  EXPECT_THAT(text, HasSubstr("1,010  record_edit() at editor.cpp:105\n"));
  EXPECT_THAT(text, HasSubstr("1,010  g_editor > Editor.undo > Edit\n"));
  EXPECT_THAT(text, HasSubstr("2  g_editor > Editor.documents > Document*[] > Document\n"));
  EXPECT_THAT(text, HasSubstr("global g_editor"));
  EXPECT_THAT(text, Not(HasSubstr("editor.cpp:100")));
  EXPECT_THAT(text, Not(HasSubstr("Garbage")));

  run({"snapshot", "new"});
  EXPECT_EQ(run_command({}, std::vector<std::string>{"diff", "old", "new"}).text, text);
  EXPECT_THAT(run({"diff", "old", "--json"}).text,
              HasSubstr(R"("types": [{"type": "Edit", "count_before": 10, "count_after": 1010,)"));
  EXPECT_THAT(run({"diff", "old", "--limit", "1"}).text, HasSubstr("1 more type; --limit"));
  EXPECT_THAT(run({"diff", "gone"}).error, HasSubstr("cannot read gone: No such file"));
}

TEST_F(Snapshots, FoldedStacksAddUpToTheReachableBytes) {
  heap = editor_run(0, 3, 80);
  heap->link(1, heap->add("a;b\n\x1b[2J", 16), "odd");
  run({"export", "f.folded"});
  EXPECT_EQ(read_file("f.folded"),
            "g_editor;Editor 64\n"
            "g_editor;Editor;Document*[] 512\n"
            "g_editor;Editor;Document*[];Document 288\n"
            "g_editor;Editor;a,b\\x0a\\x1b[2J 16\n");
  run({"export", "f", "--format", "folded-sites"});
  EXPECT_THAT(read_file("f"), HasSubstr("\nopen_document() at editor.cpp:80;Document 288\n"));
  EXPECT_THAT(run({"export", "f.txt"}).error, HasSubstr("give --format"));
}

}  // namespace
}  // namespace inspector
