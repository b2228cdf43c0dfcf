#include "debugger/analysis/dangling_pointers.h"

#include <algorithm>

#include "debugger/analysis/view.h"
#include "debugger/naming/sites.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr std::size_t kMostJudged = 5000;

bool is_in_frame(const UnscannedHolder& holder) {
  return !holder.block && holder.outside.kind == RootKind::kStack;
}

// A stack is full of stale words, and the collector's own frames mean nothing to the program.
bool is_programs_variable(const UnscannedHolder& holder) {
  const RootName& name = holder.outside.name;
  return !name.name.empty() && name.doubt.empty() && !only_passes_on(name.function) &&
         name.file.find("libauto/") == std::string::npos;
}

// A vector's end pointer is the address of the next cell, whatever that holds.
bool may_be_end_pointer(Session& session, const UnscannedHolder& holder) {
  const Heap& heap = session.heap();
  const BlockId before = heap.find(holder.value - 1);
  if (before == kNoBlock || heap.extent(before).end != holder.value) return false;
  const auto points_there = [&](Address slot) {
    return heap.find(session.unwatched_target().read_value<Address>(slot).value_or(0)) == before;
  };
  if (holder.block && holder.block->label.id == before) return false;
  const SlotName& slot = holder.block ? holder.field.name : holder.outside.name.member;
  const bool is_element = slot.field.ends_with(']');
  return !is_element &&
         (points_there(holder.slot - kWordBytes) || points_there(holder.slot - 2 * kWordBytes));
}

DanglingCause cause_of(const DanglingPointer& pointer, bool is_barriered,
                       std::span<const Registrations::Slot> root_slots) {
  const UnscannedHolder& holder = pointer.holder;
  if (holder.disguise != Disguise::kNone) return DanglingCause::kNotScanned;
  // A slot that every collection reads can only have got the pointer after the block had died.
  if (std::ranges::any_of(root_slots, [&](auto& one) { return one.root.slot == holder.slot; })) {
    return DanglingCause::kUnknown;
  }
  switch (holder.place) {
    case UnscannedPlace::kScannedThread:
      return DanglingCause::kUnknown;
    case UnscannedPlace::kScannedBlock:
      return is_barriered ? DanglingCause::kMissedBarrier : DanglingCause::kUnknown;
    case UnscannedPlace::kGlobal:
    case UnscannedPlace::kThreadStorage:
      return is_barriered ? DanglingCause::kNotScanned : DanglingCause::kUnknown;
    default:
      return DanglingCause::kNotScanned;
  }
}

DanglingPointers judge(View& view, UnscannedPointers found, std::size_t most) {
  DanglingPointers dangling;
  HolderNamer namer(view.session(), std::move(found.malloc_shortfall));
  const std::size_t judged = std::min(found.pointers.size(), kMostJudged);
  dangling.count = found.pointers.size() - judged;
  for (std::size_t i = 0; i < judged; ++i) {
    view.progress().step("naming holders", double(i) / double(judged));
    if (found.pointers[i].slot == 0) continue;
    DanglingPointer pointer{namer.describe(found.pointers[i])};
    UnscannedHolder& holder = pointer.holder;
    pointer.is_in_frame = is_in_frame(holder);
    if (holder.may_match_by_chance() || (pointer.is_in_frame && !is_programs_variable(holder))) {
      continue;
    }
    if (holder.doubt.empty()) {
      holder.doubt = holder.block ? holder.field.name.doubt : holder.outside.doubt();
    }
    if (holder.doubt.empty() && may_be_end_pointer(view.session(), holder)) {
      holder.doubt = "it may point just past the end of the block before";
    }
    holder.field.stored_at = where_stored(view.names(), holder.slot, holder.value);
    dangling.listed.push_back(std::move(pointer));
  }
  dangling.count += dangling.listed.size();
  std::ranges::stable_sort(dangling.listed, {}, [](const DanglingPointer& one) {
    return std::pair(!one.holder.doubt.empty(), one.is_in_frame);
  });
  dangling.listed.resize(std::min(dangling.listed.size(), most));
  if (dangling.count != 0) dangling.advice = choose_advice(view);
  return dangling;
}

std::string type_of(Session& session, const FreedBlock& freed) {
  if (freed.type) return short_type_name(freed.type->name) + (freed.type->is_array ? "[]" : "");
  constexpr std::string_view kVtable = "vtable for ";
  const std::optional<Symbol> symbol = session.symbols().containing(freed.first_word);
  return symbol && symbol->name.starts_with(kVtable)
             ? short_type_name(symbol->name.substr(kVtable.size()))
             : "";
}

}  // namespace

NamedEnding name_ending(Session& session, const Ending& ending) {
  NamedEnding named{ending.kind, ending.collection};
  if (ending.thread != 0) named.thread = describe_thread(session, ending.thread);
  for (const Thread& thread : session.target().threads()) {
    if (thread.os_id == ending.thread) named.thread_number = thread.number;
  }
  Sites sites(session.symbols());
  named.site = sites[sites.find_call(ending.stack)];
  return named;
}

DanglingPointers find_dangling_pointers(View& view, std::span<const AddressRange> cells,
                                        std::size_t most) {
  return judge(view, find_pointers_into(view, cells, std::nullopt), most);
}

DanglingPointers find_dangling_pointers(View& view, AddressRange cell, std::uint32_t zone,
                                        std::optional<EndKind> end, std::size_t most) {
  DanglingPointers dangling = judge(view, find_pointers_into(view, {&cell, 1}, zone), most);
  const bool is_barriered = view.heap().zones().at(zone).mode == "barriered";
  const Registrations registered = view.heap().registrations();
  for (DanglingPointer& pointer : dangling.listed) {
    if (!end || !pointer.holder.doubt.empty()) continue;
    if (end != EndKind::kExplicitFree) {
      pointer.cause = cause_of(pointer, is_barriered, registered.slots);
    } else if (!pointer.is_in_frame) {
      pointer.cause = DanglingCause::kNotCleared;
    }
  }
  return dangling;
}

std::optional<FreedFacts> find_freed(View& view, Address address, std::size_t most_pointers) {
  Session& session = view.session();
  FreedBlock freed;
  if (!session.heap().reader().find_freed(address, freed)) return std::nullopt;
  Sites sites(session.symbols());
  FreedFacts facts{freed.extent, type_of(session, freed),
                   sites[sites.find(freed.allocation_stack)]};
  if (freed.ending) facts.ending = name_ending(session, *freed.ending);
  if (most_pointers == 0) return facts;
  facts.pointers = find_dangling_pointers(
      view, freed.extent, freed.zone,
      freed.ending ? std::optional(freed.ending->kind) : std::nullopt, most_pointers);
  return facts;
}

}  // namespace inspector
