#include "debugger/analysis/verify.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/view.h"
#include "debugger/graph/overlay_heap.h"
#include "debugger/graph/spread.h"
#include "debugger/heap/libauto/check_metadata.h"
#include "debugger/heap/libauto/suspects.h"

namespace inspector {
namespace {

using auto_heap::LibautoHeap;
using auto_heap::Suspect;

FaultKind kind_of(Suspect::Reason reason) {
  constexpr FaultKind kKinds[] = {FaultKind::kMissedBarrier, FaultKind::kSharedLocalBlock,
                                  FaultKind::kFreedBlock, FaultKind::kOverwrittenWeakSlot};
  return kKinds[static_cast<std::size_t>(reason)];
}

// Sorts suspect words into problems and hints, and names them.
class Judge {
 public:
  Judge(View& view, std::uint64_t most_listed, const LibautoHeap& heap, VerifyReport& report)
      : view_(view),
        most_listed_(most_listed),
        heap_(heap),
        names_(view.names()),
        report_(report) {}

  void add(const Suspect& suspect) {
    std::string why_hint = reason_for_doubt(suspect);
    ++(why_hint.empty() ? report_.problem_count : report_.hint_count);
    std::vector<Fault>& list = why_hint.empty() ? report_.problems : report_.hints;
    if (list.size() >= most_listed_) return;
    list.push_back(describe(suspect));
    list.back().why_hint = std::move(why_hint);
  }

 private:
  std::uint64_t offset_of(const Suspect& suspect) const {
    return suspect.place.slot - heap_.blocks().cell(suspect.holder).address;
  }

  static std::string doubt_about(const SlotName& name) {
    if (!name.doubt.empty()) return name.doubt.starts_with("is ") ? "it " + name.doubt : name.doubt;
    return name.pointerness == Pointerness::kPointer ? "" : "the word is not known to be a pointer";
  }

  std::string reason_for_doubt(const Suspect& suspect) {
    if (!suspect.excuse.empty()) return std::string(suspect.excuse);
    if (suspect.holder != kNoBlock && !view_.reachability().reachable(suspect.holder)) {
      return "its holder is unreachable";
    }
    if (suspect.place.exact) return {};
    if (suspect.holder != kNoBlock) {
      const SlotName name = names_.slot(suspect.holder, offset_of(suspect));
      const bool is_unknown = name.doubt.empty() && name.pointerness == Pointerness::kUnknown;
      return suspect.follows_failed_check && is_unknown ? "" : doubt_about(name);
    }
    const RootName name = names_.root(suspect.place);
    return name.doubt.empty() ? doubt_about(name.member) : name.doubt;
  }

  Fault describe(const Suspect& suspect) {
    Fault fault{kind_of(suspect.reason), suspect.place.slot, suspect.place.value};
    if (suspect.holder != kNoBlock) {
      fault.holder = label_block(view_.session(), suspect.holder);
      fault.field = {offset_of(suspect),
                     suspect.place.exact ? ReferenceKind::kExact : ReferenceKind::kConservative,
                     names_.slot(suspect.holder, offset_of(suspect))};
    } else {
      fault.outside = label_root(view_.session(), suspect.place);
    }
    if (suspect.place.block != kNoBlock) {
      fault.target = label_block(view_.session(), suspect.place.block);
    }
    if (fault.kind == FaultKind::kSharedLocalBlock) fault.detail = owner_of(fault.target->id);
    if (fault.kind == FaultKind::kFreedBlock && !fault.target) {
      fault.detail = heap_.describe_non_block(fault.value).value_or("which is free");
    }
    return fault;
  }

  std::string owner_of(BlockId local) const {
    const auto_heap::KnownThread* owner = heap_.owner_of(*heap_.blocks().cell(local).span);
    if (owner->in_target != nullptr) return fmt::format("thread {}", owner->in_target->number);
    return fmt::format("the thread with OS id {}", owner->thread.os_id);
  }

  View& view_;
  const std::uint64_t most_listed_;
  const LibautoHeap& heap_;
  Names& names_;
  VerifyReport& report_;
};

// The mistakes that a program can make only with malloc memory.
class MallocChecks {
 public:
  MallocChecks(View& view, const VerifyOptions& options, VerifyReport& report)
      : view_(view), options_(options), report_(report) {}

  // A cycle counts once, however many roots it has. A word that may be stale does not excuse it.
  void find_root_cycles() {
    View& above = view_.for_holders();
    const OverlayHeap* overlay = as_overlay(above.heap());
    if (overlay == nullptr) return;
    const Graph& graph = above.graph();
    BlockSet held(graph.block_count());
    FlatArray<BlockId> queue;
    const auto hold = [&](BlockId block) {
      const std::size_t next = queue.size();
      if (held.insert(block)) queue.push_back(block);
      spread(graph.forward(), queue, next, held, view_.progress());
    };
    std::vector<const InnerRoot*> on_cycles;
    for (const Root& root : graph.roots()) {
      const InnerRoot* inner = overlay->inner_root(root);
      if (inner != nullptr && inner->is_owned) on_cycles.push_back(inner);
    }
    if (on_cycles.empty()) return;
    for (const Root& root : graph.roots()) {
      const InnerRoot* inner = overlay->inner_root(root);
      const bool holds = inner != nullptr ? inner->kind_as_root == OwnerKind::kVariable
                                          : above.rank_of(root) != RootRank::kDoubtful;
      if (holds) hold(root.block);
    }
    for (const InnerRoot* inner : on_cycles) {
      if (!inner->root.exact || held.contains(inner->node)) continue;
      hold(inner->node);
      add(FaultKind::kRootCycle, above, overlay->as_reference(*inner));
    }
  }

  void find_members() {
    std::vector<Address> root_slots;
    for (const Root& root : view_.heap().roots()) root_slots.push_back(root.slot);
    std::ranges::sort(root_slots);
    for (const Reference& member : view_.names().members_in_malloc()) {
      View& above = view_.overlay();
      const Address slot = above.heap().extent(member.from).begin + member.offset;
      FreedBlock freed;
      if (view_.heap().reader().find_freed(member.value, freed)) continue;  // It is listed already.
      if (above.reachability().reachable(member.from) &&
          !std::ranges::binary_search(root_slots, slot)) {
        add(FaultKind::kMemberInMalloc, above, member);
      }
    }
  }

 private:
  void add(FaultKind kind, View& above, const Reference& reference) {
    const bool is_freed = reference.to == kNoBlock;
    if (options_.zone && !is_freed && above.heap().block(reference.to).zone != *options_.zone)
      return;
    if (report_.problem_count++ >= options_.most_listed) return;
    Session& session = above.session();
    Fault fault{kind,
                above.heap().extent(reference.from).begin + reference.offset,
                reference.value,
                label_block(session, reference.from),
                {reference.offset, ReferenceKind::kExact,
                 session.names().slot(reference.from, reference.offset)}};
    fault.outside = label_root(view_.session(), {.slot = fault.slot});
    if (!is_freed) fault.target = label_block(session, reference.to);
    report_.problems.push_back(std::move(fault));
  }

  View& view_;
  const VerifyOptions& options_;
  VerifyReport& report_;
};

void find_pointers_into_quarantine(View& view, const VerifyOptions& options, VerifyReport& report) {
  const Heap& heap = view.heap().reader();
  std::vector<AddressRange> cells = heap.quarantined_memory();
  std::erase_if(cells, [&](AddressRange run) {
    FreedBlock freed;
    return options.zone && heap.find_freed(run.begin, freed) && freed.zone != *options.zone;
  });
  const DanglingPointers found = find_dangling_pointers(view, cells, ~std::size_t{0});
  report.hint_count += found.count - found.listed.size();
  for (const DanglingPointer& pointer : found.listed) {
    const UnscannedHolder& holder = pointer.holder;
    Fault fault{FaultKind::kFreedBlock, holder.slot, holder.value};
    fault.why_hint = !holder.doubt.empty() ? holder.doubt
                     : pointer.is_in_frame ? "a local variable may outlast its block unused"
                     : !holder.block && holder.outside.variable().empty()
                         ? "the word is not known to be a pointer"
                         : "";
    ++(fault.why_hint.empty() ? report.problem_count : report.hint_count);
    std::vector<Fault>& list = fault.why_hint.empty() ? report.problems : report.hints;
    if (list.size() >= options.most_listed) continue;
    if (holder.block) {
      fault.holder = holder.block->label;
      fault.field = holder.field;
    } else {
      fault.outside = holder.outside;
    }
    fault.freed = find_freed(view, holder.value, 0);
    list.push_back(std::move(fault));
  }
}

void add_damage(const std::vector<std::string>& lines, VerifyReport& report) {
  for (const std::string& line : lines) report.problems.push_back({.detail = line});
  report.problem_count += lines.size();
}

}  // namespace

VerifyReport verify_heap(View& view, const VerifyOptions& options) {
  Progress& progress = view.progress();
  const LibautoHeap* heap = auto_heap::as_libauto(view.heap());
  if (heap == nullptr) throw Error("only libauto's heap, in a process or a core, can be verified");
  VerifyReport report;
  add_damage(heap->collector().damage().lines(), report);
  std::optional<auto_heap::CardMap> cards;
  if (const auto missing = attempt([&] { cards.emplace(heap->collector()); })) {
    report.blind_spots.push_back(*missing);
  }
  if (cards) {
    add_damage(auto_heap::check_metadata(*heap, *cards, progress), report);
    Judge judge(view, options.most_listed, *heap, report);
    const auto_heap::SuspectSearch search = auto_heap::find_suspects(
        *heap, *cards, view.session().symbols(), options.zone ? 1U << *options.zone : ~0U, progress,
        [&](const Suspect& suspect) { judge.add(suspect); });
    report.blocks_checked = search.blocks_checked;
    report.skipped = search.skipped;
  }
  find_pointers_into_quarantine(view, options, report);
  MallocChecks malloc(view, options, report);
  // A reference that was missed may be the one that holds a cycle.
  std::vector<std::string> blind_spots = view.session().heap().blind_spots();
  if (blind_spots.empty()) malloc.find_root_cycles();
  malloc.find_members();
  for (std::string& spot : blind_spots) report.blind_spots.push_back(std::move(spot));
  return report;
}

}  // namespace inspector
