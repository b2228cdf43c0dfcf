// auto_gdb_enumerate_references and auto_gdb_enumerate_roots, and auto_enumerate_references, which
// gives the former's answer to a callback.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "auto_gdb_interface.h"
#include "debugger/analysis/references.h"
#include "debugger/analysis/view.h"
#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/in_process/entry.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

using Entries = std::vector<auto_memory_reference_t>;

static_assert(sizeof(auto_memory_reference_t) == 24 && sizeof(auto_memory_reference_list_t) == 8 &&
              sizeof(auto_root_list_t) == 8);

// A string that is valid for good. There are only so many registers.
void* lasting_name(std::string_view name) {
  static std::mutex mutex;
  static auto& names = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  return const_cast<char*>(names.emplace(name).first->c_str());
}

Caller from_stack_base(Caller caller, void* stack_base) {
  const Address base = (address_of(stack_base) + kWordBytes - 1) / kWordBytes * kWordBytes;
  Address& top = stack_pointer_in(caller);
  if (base <= top) return caller;
  const AddressRange stack = own_stack();
  if (stack.contains(top) && base <= stack.end) top = base;
  return caller;
}

class Question {
 public:
  Question(const char* call, const Caller& caller, auto_zone_t* zone, void* block, void* stack_base)
      : call_(call),
        session_(freeze_this_process(from_stack_base(caller, stack_base))),
        heap_(libauto_heap_of(*session_)),
        threads_(heap_.threads()),
        target_(heap_.find(address_of(block))) {
    const std::uint32_t index = zone_index(heap_, zone);
    for (const auto& entry : heap_.collector().zones()[index].associations) {
      if (heap_.find(entry.owner) == kNoBlock)
        root_keys_.insert({{entry.owner, entry.value}, entry.key});
    }
    if (target_ == kNoBlock) return;
    const Block found = heap_.block(target_);
    if (found.address != address_of(block) || found.zone != index) target_ = kNoBlock;
  }

  Entries references() {
    Entries entries;
    if (target_ == kNoBlock) return entries;
    View& view = session_->view();
    for (const Root& root : heap_.roots()) {
      if (root.block == target_) add_root_slot(root, entries);
    }
    for_each_referrer(view, target_, [&](const Reference& slot) {
      if (view.reachability().reachable(slot.from)) entries.push_back(slot_entry(slot));
    });
    if (entries.empty()) admit_blind_spots();
    return entries;
  }

  std::vector<Entries> paths() {
    std::vector<Entries> found;
    if (target_ == kNoBlock) return found;
    const RootSearch search = session_->view().search_roots(target_);
    for (std::size_t i = 0; i < search.root_count(); ++i)
      found.push_back(entries_of(search.path(i)));
    // The path of a target that is retained itself comes last.
    std::stable_partition(found.begin(), found.end(),
                          [](const Entries& path) { return path.size() > 1; });
    if (!found.empty()) return found;
    admit_blind_spots();
    return paths_from_local_holders(search);
  }

 private:
  // Farthest first, leaving out a holder that an earlier path passes through.
  std::vector<Entries> paths_from_local_holders(const RootSearch& search) {
    std::vector<Entries> found;
    std::set<BlockId> shown;
    for (std::size_t place = search.visited().size() - 1; place > 0; --place) {
      const BlockId holder = search.visited()[place];
      if (heap_.block(holder).local_to == 0 || shown.contains(holder)) continue;
      const Path path = search.path_from_visited(place);
      shown.insert(path.blocks.begin(), path.blocks.end());
      found.push_back(entries_of(path));
    }
    return found;
  }

  Entries entries_of(const Path& path) {
    Entries entries;
    if (path.root) add_root_slot(*path.root, entries);
    for (const Reference& link : session_->view().slots_along(path)) {
      entries.push_back(slot_entry(link));
    }
    const Block target = heap_.block(target_);
    entries.push_back({pointer_to(target.address), 0,
                       target.finalized ? auto_memory_block_object : auto_memory_block_bytes,
                       target.retain_count});
    return entries;
  }

  auto_memory_reference_t slot_entry(const Reference& reference) const {
    const Block holder = heap_.block(reference.from);
    auto_memory_block_kind_t kind = auto_memory_block_bytes;
    if (reference.kind == ReferenceKind::kAssociation) {
      kind = auto_memory_block_association;
    } else if (reference.kind == ReferenceKind::kExact && holder.scanning == Scanning::kLayout) {
      kind = auto_memory_block_object;
    }
    return {pointer_to(holder.address), static_cast<intptr_t>(reference.offset), kind,
            holder.retain_count};
  }

  void add_root_slot(const Root& root, Entries& entries) {
    switch (root.kind) {
      case RootKind::kGlobal:
      case RootKind::kThreadStorage:
        entries.push_back({pointer_to(root.slot), 0, auto_memory_block_global, 0});
        break;
      case RootKind::kStack: {
        const Address end = end_of_stack_with(root.slot);
        entries.push_back(
            {pointer_to(end), static_cast<intptr_t>(root.slot - end), auto_memory_block_stack, 0});
        break;
      }
      case RootKind::kRegister:
        entries.push_back({lasting_name(root.detail), static_cast<intptr_t>(root.thread),
                           auto_memory_block_register, 0});
        break;
      case RootKind::kAssociation:
        entries.push_back({pointer_to(root.slot), static_cast<intptr_t>(take_key(root)),
                           auto_memory_block_association, 0});
        break;
      case RootKind::kRetained:
      case RootKind::kFinalizer:
        break;  // These have no slot.
    }
  }

  // One owner may hold one value under several keys, each of which is a root.
  Address take_key(const Root& root) {
    const auto entry = root_keys_.extract({root.slot, root.value});
    return entry ? entry.mapped() : 0;
  }

  Address end_of_stack_with(Address slot) const {
    for (const HeapThread& thread : threads_) {
      if (thread.stack.contains(slot)) return thread.stack.end;
      for (const AddressRange& other_stack : thread.live_stacks) {
        if (other_stack.contains(slot)) return other_stack.end;
      }
    }
    return slot + kWordBytes;  // A fiber that no thread is running.
  }

  void admit_blind_spots() const {
    for (const std::string& reason : heap_.blind_spots()) {
      complain(call_, "an empty answer proves nothing here: " + reason);
    }
  }

  const char* call_;
  std::shared_ptr<Session> session_;
  const auto_heap::LibautoHeap& heap_;
  std::vector<HeapThread> threads_;
  BlockId target_;
  std::multimap<std::pair<Address, Address>, Address> root_keys_;  // By owner and value.
};

// Writes a count, and returns where the items go.
std::byte* put_count(std::byte* to, std::size_t count) {
  const std::uint64_t padded = static_cast<std::uint32_t>(count);
  std::memcpy(to, &padded, sizeof padded);
  return to + sizeof padded;
}

// One allocation from malloc, which no collector scans.
void* pack(std::span<const Entries> lists, bool with_count_of_lists) {
  std::size_t bytes = with_count_of_lists ? sizeof(auto_root_list_t) : 0;
  for (const Entries& list : lists) {
    bytes += sizeof(auto_memory_reference_list_t) + std::span(list).size_bytes();
  }
  auto* const packed = static_cast<std::byte*>(std::malloc(bytes));
  if (packed == nullptr) throw std::bad_alloc();
  std::byte* next = with_count_of_lists ? put_count(packed, lists.size()) : packed;
  for (const Entries& list : lists) {
    const auto entries = std::as_bytes(std::span(list));
    next = std::copy(entries.begin(), entries.end(), put_count(next, list.size()));
  }
  return packed;
}

}  // namespace

extern "C" void* enumerate_references_body(const Caller* caller, auto_zone_t* zone, void* block,
                                           void* stack_base) {
  constexpr const char* kCall = "auto_gdb_enumerate_references";
  void* result = nullptr;
  if (zone == nullptr) return result;
  answer_or_complain(kCall, [&] {
    const Entries entries = Question(kCall, *caller, zone, block, stack_base).references();
    result = pack({&entries, 1}, false);
  });
  return result;
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_gdb_enumerate_references, enumerate_references_body);

extern "C" void* enumerate_roots_body(const Caller* caller, auto_zone_t* zone, void* block,
                                      void* stack_base) {
  constexpr const char* kCall = "auto_gdb_enumerate_roots";
  void* result = nullptr;
  if (zone == nullptr) return result;
  answer_or_complain(kCall, [&] {
    result = pack(Question(kCall, *caller, zone, block, stack_base).paths(), true);
  });
  return result;
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_gdb_enumerate_roots, enumerate_roots_body);

extern "C" void record_references_body(const Caller* caller, auto_zone_t* zone, void* block,
                                       auto_reference_recorder_t record, void* stack_base,
                                       void* context) {
  constexpr const char* kCall = "auto_enumerate_references";
  if (zone == nullptr || record == nullptr) return;
  Entries entries;
  answer_or_complain(
      kCall, [&] { entries = Question(kCall, *caller, zone, block, stack_base).references(); });
  for (const auto_memory_reference_t& entry : entries) {
    // An auto_reference_t has no way to name a register.
    if (entry.kind == auto_memory_block_register) continue;
    record(zone, context, {address_of(block), address_of(entry.address), entry.offset});
  }
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_enumerate_references, record_references_body);

}  // namespace inspector

void auto_gdb_free(void* result) { std::free(result); }
