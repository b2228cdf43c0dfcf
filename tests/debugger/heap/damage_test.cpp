// A real heap, seen through a target that changes some of its bytes or has lost them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "debugger/analysis/session.h"
#include "debugger/commands/run_command.h"
#include "debugger/graph/graph.h"
#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/heap/open_heap.h"
#include "tests/debugger/heap/stop_anywhere.h"
#include "tests/debugger/heap/traced_program.h"

namespace inspector {
namespace {

namespace format = auto_heap::format;
using testing::HasSubstr;
using testing::Not;

struct Harm {
  std::map<Address, std::byte> changed;
  AddressRange lost;
};

class HarmedTarget : public BorrowedTarget {
 public:
  HarmedTarget(const Target& whole, Harm harm) : BorrowedTarget(whole), harm_(std::move(harm)) {}

  std::string description() const override { return "the core"; }

  std::size_t read(Address address, std::span<std::byte> into) const override {
    if (harm_.lost.contains(address)) return 0;
    if (address < harm_.lost.begin)
      into = into.first(std::min(into.size(), harm_.lost.begin - address));
    const std::size_t count = BorrowedTarget::read(address, into);
    for (auto at = harm_.changed.lower_bound(address);
         at != harm_.changed.end() && at->first - address < count; ++at) {
      into[at->first - address] = at->second;
    }
    return count;
  }

 private:
  Harm harm_;
};

class DamagedHeap : public testing::Test {
 protected:
  void SetUp() override {
    program_.run_to_marker();
    symbols_.emplace(program_);
    whole_ = open_heap(program_, *symbols_, progress_);
    heap_ = auto_heap::as_libauto(*whole_);
    const Scene scene = program_.read_value<Scene>(symbols_->find("scene").value().address).value();
    live_ = ~scene.hidden_live;
    dead_ = ~scene.hidden_dead;
  }

  const auto_heap::Collector& collector() const { return heap_->collector(); }
  const format::ArenaRecord& arena() const { return collector().arena(); }
  Address zone() const { return collector().zones().at(0).address; }
  const auto_heap::Span& span_of(Address block) const {
    return *heap_->blocks().span_covering(block);
  }
  Address page_record(Address block) const {
    return arena().cross_map + span_of(block).first_page * sizeof(format::PageRecord);
  }
  Address span_record(Address block) const {
    return arena().spans + span_of(block).first_page * sizeof(format::SpanRecord);
  }
  Address state_of(Address block) const {
    const auto_heap::Span& span = span_of(block);
    return arena().states +
           format::cell_entry(span.first_page, (block - span.address) / span.cell_bytes);
  }
  Address shelf() const {
    return program_.read_value<Address>(symbols_->find("shelf")->address).value();
  }

  template <typename T>
  static Harm change(Address address, T value) {
    Harm harm;
    for (const std::byte byte : std::as_bytes(std::span(&value, 1))) harm.changed[address++] = byte;
    return harm;
  }

  // As when a core is cut off: the rest of that region goes.
  Harm lose_from(Address address) const {
    return {.lost = {address & ~Address{63}, region_containing(program_, address)->range.end}};
  }

  void open(Harm harm) {
    session_ = std::make_shared<Session>(std::make_unique<HarmedTarget>(program_, std::move(harm)));
  }

  CommandOutput run(const std::vector<std::string>& words) {
    return run_command({.prefix = "gc", .session = [&] { return session_; }}, words);
  }

  std::string all_output(const std::vector<std::string>& words) {
    const CommandOutput output = run(words);
    return output.text + output.error;
  }

  void expect_no_verdict(const std::string& reason) {
    for (const Address block : {live_, dead_}) {
      const std::string answer = all_output({"roots", hex(block), "--json"});
      EXPECT_THAT(answer, Not(HasSubstr("\"unreachable\"")));
      EXPECT_THAT(answer, HasSubstr(reason));
    }
  }

  TracedProgram program_{{"stop_anywhere_subject", "still", "barriered", "1"}};
  std::optional<Symbols> symbols_;
  Progress progress_;
  std::unique_ptr<Heap> whole_;
  const auto_heap::LibautoHeap* heap_ = nullptr;
  Address live_ = 0, dead_ = 0;
  std::shared_ptr<Session> session_;
};

TEST_F(DamagedHeap, WithoutHarmItIsSound) {
  open({});
  EXPECT_THAT(all_output({"roots", hex(dead_), "--json"}), HasSubstr("\"unreachable\""));
  EXPECT_EQ(run({"verify"}).status, Status::kAnswered);
}

TEST_F(DamagedHeap, WithoutHarmTheQuickAnswersAreThePlainOnes) {
  const auto facts = [](const Reference& one) {
    return std::tuple(one.from, one.to, one.offset, one.value, one.kind);
  };
  std::vector<BlockId> path;
  for (BlockId id = 0; id < heap_->block_count(); ++id) {
    EXPECT_EQ(heap_->extent(id).begin, heap_->Heap::extent(id).begin);
    EXPECT_EQ(heap_->extent(id).end, heap_->Heap::extent(id).end);
    for (const Reference& slot : heap_->references_from(id)) path.insert(path.end(), {id, slot.to});
  }
  std::vector<BlockSummary> summaries(heap_->block_count());
  std::vector<BlockSummary> plain_summaries(summaries.size());
  heap_->summarize(0, summaries);
  heap_->Heap::summarize(0, plain_summaries);
  const auto summed_up = [](const BlockSummary& one) {
    return std::tuple(one.extent.begin, one.extent.end, one.is_scanned);
  };
  EXPECT_TRUE(std::ranges::equal(summaries, plain_summaries, {}, summed_up, summed_up));
  for (const BlockId step : {1, 100}) {
    std::vector<BlockId> some;
    for (BlockId id = 0; id < heap_->block_count(); id += step) some.push_back(id);
    FlatArray<Reference> found[2];
    heap_->append_references(some, found[0]);
    heap_->Heap::append_references(some, found[1]);
    EXPECT_TRUE(std::ranges::equal(found[0], found[1], {}, facts, facts));
  }
  const Graph graph(*heap_, progress_);
  for (BlockId id = 0; id < heap_->block_count(); ++id) {
    EXPECT_TRUE(std::ranges::equal(graph.forward().of(id), graph.references_from(id), {}, {},
                                   &Reference::to));
  }
  const std::vector<Reference> plain = heap_->Heap::references_along(path);
  EXPECT_FALSE(plain.empty());
  EXPECT_TRUE(std::ranges::equal(heap_->references_along(path), plain, {}, facts, facts));
  for (const Reference& slot : plain) {
    if (slot.kind == ReferenceKind::kAssociation) continue;
    const BlockId hop[] = {slot.from, slot.to};
    const AddressRange next = heap_->extent(slot.to);
    const ListLink link{slot.offset, slot.value - next.begin, next.size()};
    EXPECT_TRUE(heap_->is_list(hop, link) && heap_->Heap::is_list(hop, link));
    EXPECT_FALSE(heap_->is_list(hop, {link.offset, link.points_at + 1, link.next_size}));
    EXPECT_FALSE(heap_->is_list(hop, {link.offset, link.points_at, link.next_size + 16}));
    EXPECT_FALSE(heap_->is_list(hop, {heap_->extent(slot.from).size(), 0, link.next_size}));
  }
}

TEST_F(DamagedHeap, ANewerFormatIsRefusedNamingBothVersions) {
  open(change(collector().published_at() + offsetof(format::PublishedHeap, version), 77U));
  for (const auto& words : {std::vector<std::string>{"stats"}, {"alloc-log", "on"}}) {
    EXPECT_THAT(
        run(words).error,
        HasSubstr(std::string("has format version 77, and this autogc reads version 1 and version ")
                      .append(std::to_string(format::kVersion))));
  }
}

TEST_F(DamagedHeap, DamageThatMayHideBlocksOrRootsIsNamedAndGivesNoVerdict) {
  const Address thread = collector().threads().at(0).address;
  const Address monitor = collector().monitors().at(2).address;
  const Address roots = zone() + offsetof(format::ZoneRecord, roots);
  const std::pair<Harm, std::string> cases[] = {
      {change(thread, thread), "list of threads is damaged: it leads back to " + hex(thread)},
      {change(monitor, collector().published().monitors), "list of monitors is damaged"},
      {change(thread, Address{0x10}), "it leads to 0x10, where there is no memory"},
      {change(page_record(shelf()) + offsetof(format::PageRecord, cell_bytes), 24U),
       "its cell size is 24 bytes"},
      {change(page_record(shelf()) + offsetof(format::PageRecord, zone), 9U), "there is no zone 9"},
      {change(page_record(shelf()) + offsetof(format::PageRecord, zone), 0U),
       "the cross map is damaged"},
      {change(page_record(shelf()) + sizeof(format::PageRecord), 1000U), "the cross map disagrees"},
      {change(span_record(shelf()) + offsetof(format::SpanRecord, page_count), ~0U),
       "it claims 4294967295 pages"},
      {change(span_record(shelf()) + offsetof(format::SpanRecord, cell_count), std::uint16_t{7000}),
       "it claims 7000 cells"},
      {change(state_of(shelf()), std::uint8_t{7}), "state has no meaning"},
      {change(roots + offsetof(format::Table, count), ~std::uint64_t{0}),
       "table of roots is damaged: it claims"},
      {change(roots, Address{8}), "table of roots is damaged: it leads to"},
      {change(zone() + offsetof(format::ZoneRecord, marked_life), 1U),
       "the record of zone 1 is damaged"},
  };
  for (const auto& [harm, reason] : cases) {
    SCOPED_TRACE(reason);
    open(harm);
    expect_no_verdict(reason);
    const CommandOutput verdict = run({"verify"});
    EXPECT_EQ(verdict.status, Status::kFoundProblems);
    EXPECT_THAT(verdict.text, HasSubstr(reason));
  }
}

TEST_F(DamagedHeap, VerifyFindsWhatOnlyASlowCheckCan) {
  const auto card_of = [&](Address address) {
    return arena().cards + (address - arena().base) / format::kCardBytes;
  };
  const format::WeakEntry weak = collector().zones()[0].weak_slots.at(0);
  const std::pair<Harm, std::string> cases[] = {
      {change(card_of(shelf()), format::kExemptCard), "stores into it skip the barrier"},
      {change(card_of(shelf()), std::uint8_t{9}), "has the value 9"},
      {change(arena().cards, format::kDirtyCard), "has a card that is not clean"},
      {change(arena().states, std::uint8_t{3}), "has a cell in use"},
      {change(state_of(shelf()) + 1, format::kRetained), "the free cell at"},
      {change(state_of(shelf()) + 100, std::uint8_t{3}), "a cell past its end"},
      {change(state_of(shelf()), format::kLocal), "is local, but belongs to no thread"},
      {change(span_record(shelf()), Address{0x40}), "0x40, which is no registered thread"},
      {change(zone() + offsetof(format::ZoneRecord, span_bytes), std::uint64_t{1}),
       "counts 1 bytes in its spans"},
      {change(state_of(weak.value), format::kFree), "still has a weak slot that refers to"},
  };
  for (const auto& [harm, reason] : cases) {
    open(harm);
    const CommandOutput verdict = run({"verify", "--limit", "all"});
    EXPECT_EQ(verdict.status, Status::kFoundProblems) << reason;
    EXPECT_THAT(verdict.text, HasSubstr(reason));
  }
}

TEST_F(DamagedHeap, MissingMemoryIsNamedAndGivesNoVerdict) {
  const std::pair<Address, std::string> cases[] = {
      {page_record(shelf()), "the cross map at"},
      {span_record(shelf()), "the table of spans at"},
      {state_of(shelf()), "the table of cell states at"},
      {shelf(), "part of the heap at"},
      {collector().zones()[0].record.roots.entries, "is missing from the core"},
      {program_.threads()[0].find_register("rsp").value(), "part of the stack of thread"},
  };
  for (const auto& [address, reason] : cases) {
    SCOPED_TRACE(reason);
    open(lose_from(address));
    expect_no_verdict(reason);
    const CommandOutput verdict = run({"verify"});
    EXPECT_EQ(verdict.status, Status::kCouldNotAnswer) << verdict.text;
  }
}

TEST_F(DamagedHeap, EveryCommandEndsWhateverIsOverwritten) {
  const format::ZoneRecord& record = collector().zones()[0].record;
  const format::ThreadRecord& thread = heap_->known_threads().at(0).entry->record;
  const auto sized = [](Address begin, std::uint64_t bytes) {
    return AddressRange{begin, begin + bytes};
  };
  const AddressRange records[] = {
      sized(collector().published_at() + 16, sizeof(format::PublishedHeap) - 16),
      sized(zone(), sizeof record),
      sized(heap_->known_threads().at(0).entry->address, sizeof thread),
      sized(collector().monitors().at(0).address, sizeof(format::MonitorRecord)),
      sized(page_record(shelf()), 4 * sizeof(format::PageRecord)),
      sized(span_record(live_), sizeof(format::SpanRecord)),
      sized(state_of(live_) & ~Address{7}, 32),
      sized(record.roots.entries, sizeof(format::RootEntry)),
      sized(record.classes.entries, sizeof(format::ClassEntry)),
      sized(record.weak_slots.entries, sizeof(format::WeakEntry)),
      sized(record.associations.entries, sizeof(format::AssociationEntry)),
      sized(thread.log_page, 64)};
  const std::vector<std::vector<std::string>> commands = {{"roots", hex(live_)},
                                                          {"block", hex(dead_ + 4096)},
                                                          {"stats"},
                                                          {"globals"},
                                                          {"weak"},
                                                          {"associations"},
                                                          {"threads"},
                                                          {"stack"},
                                                          {"locks"},
                                                          {"cards"},
                                                          {"verify"},
                                                          {"alloc-log", "show"},
                                                          {"registers"}};
  std::mt19937_64 random(1);
  for (int round = 0; round < 50; ++round) {
    const AddressRange place = records[random() % std::size(records)];
    const Address slot = place.begin + random() % (place.size() / kWordBytes) * kWordBytes;
    const std::uint64_t values[] = {
        0,
        ~std::uint64_t{0},
        random(),
        random() % 4096,
        slot,
        live_,
        arena().base,
        program_.read_value<std::uint64_t>(slot).value() ^ (1ULL << random() % 64)};
    open(change(slot, values[random() % std::size(values)]));
    for (const std::vector<std::string>& words : commands) {
      EXPECT_THAT(run(words).error, Not(HasSubstr("the inspector")))
          << words[0] << " in round " << round;
    }
  }
}

}  // namespace
}  // namespace inspector
