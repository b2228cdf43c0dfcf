#include "debugger/audit/verify.h"

#include <fmt/core.h>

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
  Judge(const VerifyInput& input, const LibautoHeap& heap, VerifyReport& report)
      : input_(input), heap_(heap), names_(input.names), report_(report) {}

  void add(const Suspect& suspect) {
    std::string why_hint = reason_for_doubt(suspect);
    ++(why_hint.empty() ? report_.problem_count : report_.hint_count);
    std::vector<Fault>& list = why_hint.empty() ? report_.problems : report_.hints;
    if (list.size() >= input_.most_listed) return;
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
    if (suspect.holder != kNoBlock && !input_.reachability().reachable(suspect.holder)) {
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
      fault.holder = label_block(heap_, names_, suspect.holder);
      fault.field = {offset_of(suspect),
                     suspect.place.exact ? ReferenceKind::kExact : ReferenceKind::kConservative,
                     names_.slot(suspect.holder, offset_of(suspect))};
      fault.message = fault.holder->text() + " " + Text(fault.field.title(), Style::kName);
    } else {
      fault.outside = label_root(heap_, names_, suspect.place);
      RootLabel without_doubt = *fault.outside;
      without_doubt.name.doubt = without_doubt.name.member.doubt = "";
      fault.message = without_doubt.text();
    }
    if (suspect.place.block != kNoBlock) {
      fault.target = label_block(heap_, names_, suspect.place.block);
    }
    fault.message += complaint(fault);
    return fault;
  }

  Text complaint(const Fault& fault) const {
    switch (fault.kind) {
      case FaultKind::kMissedBarrier:
        return " points to young " + fault.target->text() + " from a clean card";
      case FaultKind::kSharedLocalBlock:
        return " points to " + fault.target->text() + ", which is local to " +
               owner_of(fault.target->id);
      case FaultKind::kFreedBlock:
        if (fault.target)
          return " points to " + fault.target->text() + ", which is being finalized";
        return " points to " + address_text(fault.value) + ", " +
               heap_.describe_non_block(fault.value).value_or("which is free");
      case FaultKind::kOverwrittenWeakSlot:
        return " is a weak slot for " + fault.target->text() + ", but holds " +
               address_text(fault.value);
      case FaultKind::kDamagedMetadata:
        break;
    }
    return {};
  }

  std::string owner_of(BlockId local) const {
    const auto_heap::KnownThread* owner = heap_.owner_of(*heap_.blocks().cell(local).span);
    if (owner->in_target != nullptr) return fmt::format("thread {}", owner->in_target->number);
    return fmt::format("the thread with OS id {}", owner->thread.os_id);
  }

  const VerifyInput& input_;
  const LibautoHeap& heap_;
  Names& names_;
  VerifyReport& report_;
};

void add_damage(const std::vector<std::string>& lines, VerifyReport& report) {
  for (const std::string& line : lines) report.problems.push_back({.message = line});
  report.problem_count += lines.size();
}

}  // namespace

std::string_view Fault::kind_name() const {
  constexpr std::string_view kNames[] = {"damaged_metadata", "missed_barrier", "shared_local_block",
                                         "freed_block", "overwritten_weak_slot"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view Fault::title() const {
  constexpr std::string_view kTitles[] = {"damaged metadata", "missed barrier",
                                          "local block seen from outside", "freed block",
                                          "overwritten weak slot"};
  return kTitles[static_cast<std::size_t>(kind)];
}

std::string_view Fault::fix() const {
  constexpr std::string_view kFixes[] = {
      "look for a wild store; if there is none, this is a bug in libauto",
      "store it with auto_zone_set_write_barrier(), or make the field an autogc::Member",
      "store it through a barrier, or call auto_zone_share() before handing it over",
      "look for a store that missed its barrier, or for an explicit free",
      "change a weak slot only with auto_assign_weak_reference()"};
  // A block can only have come to hold a local one by a store that missed its barrier.
  const bool is_store = kind == FaultKind::kSharedLocalBlock && holder;
  return kFixes[static_cast<std::size_t>(is_store ? FaultKind::kMissedBarrier : kind)];
}

void Fault::write_fields(JsonWriter& json) const {
  const auto unless_zero = [](Address address) {
    return address == 0 ? std::nullopt : std::optional(address);
  };
  json.field("kind", kind_name()).field("message", message.plain());
  json.address("slot", unless_zero(slot)).address("value", unless_zero(value));
  json.field("holder", holder);
  json.field("offset", holder ? std::optional(field.offset) : std::nullopt);
  json.name("field", field.name.field);
  json.field("root", outside);
  json.field("target", target);
  json.name("why_hint", why_hint).field("fix", fix());
}

VerifyReport verify_heap(const VerifyInput& input, Progress& progress) {
  const LibautoHeap* heap = auto_heap::as_libauto(input.heap);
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
    Judge judge(input, *heap, report);
    const auto_heap::SuspectSearch search =
        auto_heap::find_suspects(*heap, *cards, input.symbols, input.zone ? 1U << *input.zone : ~0U,
                                 progress, [&](const Suspect& suspect) { judge.add(suspect); });
    report.blocks_checked = search.blocks_checked;
    report.skipped = search.skipped;
  }
  for (std::string& spot : heap->blind_spots()) report.blind_spots.push_back(std::move(spot));
  return report;
}

}  // namespace inspector
