#include "debugger/analysis/verify.h"

#include <fmt/core.h>

#include "debugger/analysis/view.h"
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
  try {
    cards.emplace(heap->collector());
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& missing) {
    report.blind_spots.emplace_back(missing.what());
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
  for (std::string& spot : heap->blind_spots()) report.blind_spots.push_back(std::move(spot));
  return report;
}

}  // namespace inspector
