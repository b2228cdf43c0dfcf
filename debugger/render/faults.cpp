#include "debugger/render/faults.h"

#include "debugger/render/dangling_pointers.h"

namespace inspector {
namespace {

std::string_view kind_name(const Fault& fault) {
  constexpr std::string_view kNames[] = {
      "damaged_metadata",      "missed_barrier", "shared_local_block", "freed_block",
      "overwritten_weak_slot", "root_cycle",     "member_in_malloc"};
  return kNames[static_cast<std::size_t>(fault.kind)];
}

Text complaint(const Fault& fault) {
  switch (fault.kind) {
    case FaultKind::kMissedBarrier:
      return " points to young " + text_of(*fault.target) + " from a clean card";
    case FaultKind::kSharedLocalBlock:
      return " points to " + text_of(*fault.target) + ", which is local to " + fault.detail;
    case FaultKind::kFreedBlock:
      if (const auto& freed = fault.freed) {
        return " points to " + address_text(fault.value) + ", " + describe_what_it_was(*freed) +
               (freed->site.empty() ? "" : " from " + short_location(freed->site.front())) +
               " that was freed" + (freed->ending ? " by " + describe_ending(*freed->ending) : "");
      }
      if (fault.target)
        return " points to " + text_of(*fault.target) + ", which is being finalized";
      return " points to " + address_text(fault.value) + ", " + fault.detail;
    case FaultKind::kOverwrittenWeakSlot:
      return " is a weak slot for " + text_of(*fault.target) + ", but holds " +
             address_text(fault.value);
    case FaultKind::kRootCycle:
      return " is a root that holds " + text_of(*fault.target) +
             ", which owns it; nothing else holds them";
    case FaultKind::kMemberInMalloc:
      return " points to " + (fault.target ? text_of(*fault.target) + ", but does not keep it alive"
                                           : address_text(fault.value) + ", which has been freed");
    case FaultKind::kDamagedMetadata:
      break;
  }
  return {};
}

}  // namespace

Text text_of(const Fault& fault) {
  if (fault.holder && fault.outside && !fault.outside->variable().empty()) {
    return Text(fault.outside->variable(), Style::kName) + " at " + address_text(fault.slot) +
           complaint(fault);
  }
  if (fault.holder)
    return text_of(*fault.holder) + " " + Text(fault.field.title(), Style::kName) +
           complaint(fault);
  if (!fault.outside) return fault.detail;
  RootLabel without_doubt = *fault.outside;
  without_doubt.name.doubt = without_doubt.name.member.doubt = "";
  return text_of(without_doubt) + complaint(fault);
}

std::string_view title_of(const Fault& fault) {
  constexpr std::string_view kTitles[] = {"damaged metadata",
                                          "missed barrier",
                                          "local block seen from outside",
                                          "freed block",
                                          "overwritten weak slot",
                                          "cycle through a root",
                                          "Member in malloc memory"};
  return kTitles[static_cast<std::size_t>(fault.kind)];
}

std::string_view fix_for(const Fault& fault) {
  constexpr std::string_view kFixes[] = {
      "look for a wild store; if there is none, this is a bug in libauto",
      "store it with auto_zone_set_write_barrier(), or make the field an autogc::Member",
      "store it through a barrier, or call auto_zone_share() before handing it over",
      "look for a store that missed its barrier, or for an explicit free",
      "change a weak slot only with auto_assign_weak_reference()",
      "make it an autogc::Weak, or reset the autogc::Root when its owner is done with",
      "keep the Members in a block, as autogc::Array and a container with autogc::Allocator do, or "
      "use autogc::Root"};
  if (fault.freed) return "`block` on that address says why the slot did not keep it alive";
  // A block can only have come to hold a local one by a store that missed its barrier.
  const bool is_store = fault.kind == FaultKind::kSharedLocalBlock && fault.holder;
  return kFixes[static_cast<std::size_t>(is_store ? FaultKind::kMissedBarrier : fault.kind)];
}

void write_fields_of(JsonWriter& json, const Fault& fault) {
  json.field("kind", kind_name(fault)).field("message", text_of(fault).plain());
  json.address("slot", unless_zero(fault.slot)).address("value", unless_zero(fault.value));
  json.field("holder", fault.holder);
  json.field("offset", fault.holder ? std::optional(fault.field.offset) : std::nullopt);
  json.name("field", fault.field.name.field);
  json.field("root", fault.outside);
  json.field("target", fault.target);
  json.name("why_hint", fault.why_hint).field("fix", fix_for(fault));
}

}  // namespace inspector
