#include "debugger/analysis/unscanned_holders.h"

#include <algorithm>

#include "debugger/analysis/describe_address.h"
#include "debugger/analysis/view.h"
#include "debugger/graph/spread.h"
#include "debugger/symbols/thread_storage.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

// Naming is what tells a likely holder from an unlikely one, so more are named than are listed.
constexpr std::size_t kMostNamed = 200;
// Ordinary numbers are often as small as an address below this.
constexpr Address kLowAddressLimit = Address{1} << 32;
constexpr std::string_view kMayBeChance = "these bytes may match by chance";

const SlotName& slot_name(const UnscannedHolder& holder) {
  return holder.block ? holder.field.name : holder.outside.name.member;
}

bool has_cpp_types(Names& names) {
  for (const char* bare : {"allocator", "unique_ptr", "Root", "Member", "Weak"}) {
    for (const std::string& type : names.type_names_like(bare)) {
      if (type.starts_with("std::") || type.starts_with("autogc::")) return true;
    }
  }
  return false;
}

// Malloc memory that only garbage owns goes with it. A map's nodes point back to the map, for one.
void drop_those_in_garbage(View& view, FlatArray<UnscannedPointer>& pointers) {
  const auto is_in_malloc = [](const UnscannedPointer& one) {
    return one.place == UnscannedPlace::kMalloc;
  };
  if (std::ranges::none_of(pointers, is_in_malloc) || view.names().blocks_may_own_chunks() != true)
    return;
  View& above = view.overlay();
  BlockSet of_garbage(above.heap().block_count());
  FlatArray<BlockId> queue;
  for (BlockId block = 0; block < above.heap().first_chunk(); ++block) {
    if (!above.reachability().reachable(block) && of_garbage.insert(block)) queue.push_back(block);
  }
  spread(above.graph().forward(), queue, 0, of_garbage, view.progress());
  const UnscannedPointer* end =
      std::remove_if(pointers.begin(), pointers.end(), [&](const UnscannedPointer& one) {
        const BlockId chunk = is_in_malloc(one) ? above.heap().find(one.slot) : kNoBlock;
        return chunk != kNoBlock && of_garbage.contains(chunk) &&
               !above.reachability().reachable(chunk);
      });
  pointers.resize(static_cast<std::size_t>(end - pointers.begin()));
}

// The lower the number, the likelier it is that the program means to use the pointer.
int unlikeliness(const UnscannedHolder& holder) {
  if (holder.may_match_by_chance()) return 3;
  // A disguised pointer is usually kept in an integer or in bytes, so that is no cause for doubt.
  const SlotName& slot = slot_name(holder);
  const bool is_expected =
      holder.disguise != Disguise::kNone && slot.pointerness == Pointerness::kNotPointer;
  if (!holder.outside.name.doubt.empty() || (!slot.doubt.empty() && !is_expected)) return 2;
  return holder.block || !holder.outside.name.name.empty() ? 0 : 1;
}

}  // namespace

bool UnscannedHolder::may_match_by_chance() const { return doubt == kMayBeChance; }

HolderNamer::HolderNamer(Session& session, std::string malloc_shortfall)
    : session_(session), namer_(session), malloc_shortfall_(std::move(malloc_shortfall)) {
  const ThreadStorage storage(session.symbols());
  for (const Thread& thread : session.target().threads()) {
    for (const auto& block : storage.blocks(find_thread_pointer(thread.registers).value_or(0))) {
      thread_storage_.push_back(block.range);
    }
  }
}

UnscannedHolder HolderNamer::describe(const UnscannedPointer& pointer) {
  UnscannedHolder holder{pointer.place, pointer.slot, pointer.value, pointer.disguise(),
                         pointer.tag};
  if (pointer.holder != kNoBlock) {
    describe_in_heap(pointer, holder);
  } else {
    describe_outside(pointer, holder);
  }
  if (may_match_by_chance(pointer, holder)) {
    holder.doubt = kMayBeChance;
  } else if (pointer.may_be_freed && holder.place == UnscannedPlace::kMalloc) {
    holder.doubt = "it may be in a freed chunk, because " + malloc_shortfall_;
  }
  return holder;
}

// A disguised pointer is believed if it is declared as one, or is exactly a block's long address.
bool HolderNamer::may_match_by_chance(const UnscannedPointer& pointer,
                                      const UnscannedHolder& holder) {
  if (holder.disguise == Disguise::kNone ||
      slot_name(holder).pointerness == Pointerness::kPointer) {
    return false;
  }
  if (pointer.value < kLowAddressLimit) return true;
  return holder.disguise == Disguise::kMisalignment &&
         (pointer.to == kNoBlock || pointer.value != session_.heap().extent(pointer.to).begin);
}

void HolderNamer::describe_in_heap(const UnscannedPointer& pointer, UnscannedHolder& holder) {
  holder.block = gather_facts(session_, namer_.block(pointer.holder));
  const std::uint64_t offset = pointer.slot - holder.block->label.address;
  holder.field =
      pointer.to != kNoBlock
          ? namer_.slot({pointer.holder, pointer.to, offset, pointer.value})
          : SlotLabel{.offset = offset, .name = session_.names().slot(pointer.holder, offset)};
}

void HolderNamer::describe_outside(const UnscannedPointer& pointer, UnscannedHolder& holder) {
  RootLabel& label = holder.outside = {.slot = pointer.slot, .thread = pointer.thread};
  if (pointer.slot == 0) {
    label.name.name = pointer.register_name;
    holder.whereabouts = describe_thread(session_, pointer.thread);
    return;
  }
  label.name = session_.names().outside_slot(pointer.slot).value_or(RootName{});
  if (pointer.place == UnscannedPlace::kUnregisteredThread ||
      pointer.place == UnscannedPlace::kScannedThread) {
    label.kind = is_thread_storage(pointer.slot) ? RootKind::kThreadStorage : RootKind::kStack;
  } else if (is_thread_storage(pointer.slot)) {
    holder.place = UnscannedPlace::kThreadStorage;
    label.kind = RootKind::kThreadStorage;
  } else if (session_.symbols().module_at(pointer.slot)) {
    holder.place = UnscannedPlace::kGlobal;
  } else if (label.variable().empty()) {
    holder.whereabouts = describe_address(session_, pointer.slot);
  }
}

bool HolderNamer::is_thread_storage(Address slot) const {
  return std::any_of(thread_storage_.begin(), thread_storage_.end(),
                     [&](AddressRange range) { return range.contains(slot); });
}

Advice choose_advice(View& view) {
  if (!view.heap().capabilities().has_libauto_api || view.session().symbols().find("GC_malloc")) {
    return Advice::kBoehm;
  }
  return has_cpp_types(view.names()) ? Advice::kCpp : Advice::kC;
}

UnscannedHolders find_unscanned_holders(View& view, const RootSearch& search, std::size_t most,
                                        const PathLimits& limits) {
  const std::span<const BlockId> garbage = search.visited();
  UnscannedPointers found = find_unscanned_pointers(view, garbage);
  FlatArray<UnscannedPointer>& pointers = found.pointers;
  drop_those_in_garbage(view, pointers);
  UnscannedHolders holders{pointers.size()};
  if (pointers.empty()) return holders;

  FlatArray<std::uint32_t> place_of(view.heap().block_count());
  for (std::uint32_t place = 0; place < garbage.size(); ++place) place_of[garbage[place]] = place;
  std::stable_sort(pointers.begin(), pointers.end(),
                   [&](const auto& a, const auto& b) { return place_of[a.to] < place_of[b.to]; });
  holders.advice = choose_advice(view);
  HolderNamer namer(view.session(), std::move(found.malloc_shortfall));
  for (std::size_t i = 0; i < std::min(pointers.size(), std::max(most, kMostNamed)); ++i) {
    view.progress().step("naming holders", double(i) / double(pointers.size()));
    holders.listed.push_back(namer.describe(pointers[i]));
  }
  std::stable_sort(holders.listed.begin(), holders.listed.end(),
                   [](const auto& a, const auto& b) { return unlikeliness(a) < unlikeliness(b); });
  holders.listed.resize(std::min(holders.listed.size(), most));
  for (UnscannedHolder& holder : holders.listed) {
    const Path path = search.path_from_visited(place_of[view.heap().find(holder.value)]);
    holder.path = explain_path(view, path, limits);
  }
  return holders;
}

}  // namespace inspector
