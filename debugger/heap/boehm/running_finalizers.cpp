#include "debugger/heap/boehm/running_finalizers.h"

#include <map>

#include "debugger/symbols/unwind.h"

namespace inspector::boehm {
namespace {

// Besides finalizers, GC_invoke_finalizers() calls only the library's own code and its lock's.
bool is_in_finalizer(const Library& library, const Frame& callee) {
  const std::optional<Symbol> function = library.symbols.containing(callee.instruction());
  return !library.owns_code(callee.instruction()) &&
         !(function && function->name.find("pthread_mutex_") != std::string::npos);
}

// The entries that a frame's registers and slots point to, and that are in no table.
std::map<Address, FinalizerEntry> loose_entries(const Library& library, const BlockTable& blocks,
                                                const Finalization& known, const Frame& frame) {
  std::map<Address, FinalizerEntry> found;
  const auto consider = [&](Address address) {
    const BlockId holder = blocks.find(address);
    if (holder == kNoBlock || known.own_blocks.contains(holder)) return;
    const auto entry = library.target.read_value<FinalizerEntry>(address);
    const Span* span = entry ? blocks.span_of_cell(entry->key) : nullptr;
    if (span != nullptr && entry->next == 0 && entry->object_bytes == span->cell_bytes &&
        library.owns_code(entry->mark_procedure)) {
      found.emplace(address, *entry);
    }
  };
  for (const std::optional<std::uint64_t>& value : frame.registers) consider(value.value_or(0));
  MemoryCache(library.target, kPageBytes).for_each_word(frame.stack, [&](Address, Address value) {
    consider(value);
  });
  return found;
}

}  // namespace

std::vector<Finalizer> find_running_finalizers(const Library& library, const BlockTable& blocks,
                                               const Finalization& known) {
  const auto invoker = library.symbols.find_in_module(library.arrays.begin, "GC_invoke_finalizers");
  if (!invoker) return {};
  std::vector<Finalizer> running;
  for (const Thread& thread : library.target.threads()) {
    const std::vector<Frame> frames = unwind(library.symbols.modules(), thread.registers);
    for (std::size_t i = 1; i < frames.size(); ++i) {
      if (frames[i].instruction() - invoker->address >= invoker->size ||
          !is_in_finalizer(library, frames[i - 1])) {
        continue;
      }
      const auto entries = loose_entries(library, blocks, known, frames[i]);
      Finalizer finalizer;
      if (entries.size() == 1) {
        const FinalizerEntry& entry = entries.begin()->second;
        finalizer = as_finalizer(library, entry, blocks.find(entry.key));
      }
      finalizer.stage = Finalizer::Stage::kRunning;
      finalizer.thread = thread.os_id;
      running.push_back(finalizer);
    }
  }
  return running;
}

}  // namespace inspector::boehm
