#include "debugger/runtimes/guile/threads.h"

#include <map>
#include <set>
#include <unordered_set>

#include "debugger/runtimes/guile/objects.h"

namespace inspector::guile {
namespace {

// Offsets in the C structure of a thread, which starts with the next thread.
constexpr std::uint64_t kInstruction = 8, kStackPointer = 16, kFramePointer = 24;
constexpr std::uint64_t kStackBottom = 56, kStackTop = 96, kHandle = 408, kPthread = 416;
// A frame's slots lie below its frame pointer. Above it are these words about its caller.
constexpr std::uint64_t kReturnAddress = 8, kWordsToCallersFrame = 16, kCallersSlots = 24;

class ThreadReader {
 public:
  ThreadReader(const ThreadSources& sources, RuntimeRoots& roots)
      : sources_(sources), memory_(sources.values.memory), roots_(roots) {}

  // The list of threads starts in a hidden variable of libguile. A thread that is starting comes
  // first in that list, and has no smob yet.
  void add_all() {
    std::set<Address> seen;
    for (const Root& root : sources_.context.heap.roots()) {
      if (!sources_.library.contains(root.slot)) continue;
      if (!is_thread(root.value) &&
          !(has_stack(root.value) && is_thread(memory_.word(root.value)))) {
        continue;
      }
      for (Address thread = root.value; thread != 0 && seen.insert(thread).second;
           thread = memory_.word(thread)) {
        if (!has_stack(thread)) throw StandsDown("Guile", "a thread's stack makes no sense");
        add_frames(thread);
        add_free_cells(thread);
      }
    }
    if (seen.empty()) throw StandsDown("Guile", "none of its threads was found");
  }

 private:
  bool has_stack(Address thread) {
    const auto at = [&](std::uint64_t offset) { return memory_.word(thread + offset); };
    if (memory_.block_at(thread).size() <= kPthread) return false;
    const Region* region = region_containing(sources_.context.target, at(kStackBottom));
    return region != nullptr && at(kStackBottom) <= at(kStackPointer) &&
           at(kStackPointer) <= at(kStackTop) && at(kFramePointer) <= at(kStackTop) &&
           at(kStackTop) <= region->range.end;
  }

  bool is_thread(Address thread) {
    if (!has_stack(thread)) return false;
    const Value handle = memory_.word(thread + kHandle);
    return sources_.values.word(handle, 0) == sources_.thread_tag &&
           sources_.values.word(handle, 1) == thread;
  }

  // The frames of a recursive procedure share their groups.
  const RootGroup& group_for(std::uint64_t os_id, Address code, std::uint64_t slot,
                             bool is_innermost, bool is_sure) {
    const RootGroup*& group = groups_[{os_id, code, slot}];
    if (group != nullptr) return *group;
    // The innermost frame may be anywhere in its code. The others are just after a call.
    const Address inside = is_innermost ? code : code - 1;
    group = &roots_.add_group(
        {.kind = RootKind::kStack,
         .thread = os_id,
         .place = "Scheme frame",
         .variable = is_innermost ? "" : sources_.images.variable_name(code, slot),
         .doubt = is_sure ? "" : "its compiled code cannot be read, so the slot may be dead",
         .locate = [&images = sources_.images, inside] { return images.locate(inside); }});
    return *group;
  }

  // This follows scm_i_vm_mark_stack(), which marks from every slot of the innermost frame.
  void add_frames(Address thread) {
    const std::uint64_t os_id =
        find_os_id(sources_.context.target, memory_.word(thread + kPthread));
    const Address top = memory_.word(thread + kStackTop);
    Address code = memory_.word(thread + kInstruction);
    Address last_slot = memory_.word(thread + kStackPointer);
    Address frame = memory_.word(thread + kFramePointer);
    for (bool is_innermost = true; frame < top; is_innermost = false) {
      sources_.context.progress.step("reading Scheme frames", 0);
      const std::uint64_t count = frame > last_slot ? (frame - last_slot) / kWordBytes : 0;
      const auto live = is_innermost ? std::nullopt : sources_.images.live_slots(code, count);
      for (std::uint64_t slot = 0; slot < count; ++slot) {
        const Address address = frame - (slot + 1) * kWordBytes;
        if ((live && !(*live)[slot]) || !Values::is_object(memory_.word(address))) continue;
        roots_.add_slot(address, group_for(os_id, code, slot, is_innermost, is_innermost || live));
      }
      const std::uint64_t words = memory_.word(frame + kWordsToCallersFrame);
      if (words == 0 || words > (top - frame) / kWordBytes) {
        throw StandsDown("Guile", "a thread's Scheme frames do not lead to the top of its stack");
      }
      code = memory_.word(frame + kReturnAddress);
      last_slot = frame + kCallersSlots;
      frame += words * kWordBytes;
    }
  }

  // The collector does not follow the links between cells that are meant to hold no pointers.
  void add_free_cells(Address thread) {
    const RootGroup& group = roots_.add_group({.kind = RootKind::kRetained,
                                               .role = RootRole::kOfRuntime,
                                               .place = "Guile's free cells",
                                               .target = &sources_.free_cell});
    std::unordered_set<Address> seen;
    for (std::uint64_t size = 0; size < kFreeListCount; ++size) {
      Address cell = memory_.word(thread + kThreadUnscannedFreeLists + size * kWordBytes);
      for (; !memory_.block_at(cell).empty() && seen.insert(cell).second;
           cell = memory_.word(cell)) {
        roots_.add_value(cell, group);
      }
    }
  }

  const ThreadSources& sources_;
  ObjectReader& memory_;
  RuntimeRoots& roots_;
  std::map<std::tuple<std::uint64_t, Address, std::uint64_t>, const RootGroup*> groups_;
};

}  // namespace

void add_thread_roots(const ThreadSources& sources, RuntimeRoots& roots) {
  ThreadReader(sources, roots).add_all();
}

}  // namespace inspector::guile
