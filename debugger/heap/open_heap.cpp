#include "debugger/heap/open_heap.h"

#include <algorithm>

#include "debugger/heap/boehm/boehm_heap.h"
#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/heap/root_finder.h"
#include "debugger/support/error.h"

namespace inspector {
namespace {

namespace format = ::libauto::format;

// A stripped static program has no symbol for the published heap, and nor has a library whose file
// is gone. The struct starts with a magic number, and is in initialised data, which comes first.
std::optional<Address> search_for_published_heap(const Target& target, const Symbols& symbols) {
  constexpr std::uint64_t kMostBytes = 16 << 20;
  constexpr std::uint32_t kLastSignal = 64;
  MemoryCache memory(target);
  std::optional<Address> found;
  for (const ModuleLayout& module : symbols.module_layouts()) {
    for (AddressRange data : module.data) {
      data.end = std::min(data.end, data.begin + kMostBytes);
      memory.for_each_word(data, [&](Address slot, std::uint64_t word) {
        if (word != format::kMagic || found) return;
        const auto signal =
            target.read_value<std::uint32_t>(slot + offsetof(format::PublishedHeap, stop_signal));
        if (signal && *signal != 0 && *signal <= kLastSignal) found = slot;
      });
      if (found) return found;
    }
  }
  return std::nullopt;
}

bool has_started(const Target& target, Address published) {
  const auto heap = target.read_value<format::PublishedHeap>(published);
  return !heap || heap->version != format::kVersion || heap->arena.base != 0;
}

std::unique_ptr<Heap> open_either_heap(const Target& target, const Symbols& symbols,
                                       Progress& progress) {
  std::optional<Address> published;
  if (const auto symbol = symbols.find(format::kSymbol)) published = symbol->address;
  // A Boehm GC program may have libauto loaded and never use it.
  if (!published || !has_started(target, *published)) {
    if (std::unique_ptr<Heap> heap = boehm::open_heap(target, symbols, progress)) return heap;
  }
  if (!published) published = search_for_published_heap(target, symbols);
  if (published) {
    return std::make_unique<auto_heap::LibautoHeap>(target, symbols, *published, progress);
  }
  throw Error("no garbage collector is loaded in " + target.description() +
              ": it has neither libauto nor Boehm GC (libgc)");
}

}  // namespace

std::unique_ptr<Heap> open_heap(const Target& target, const Symbols& symbols, Progress& progress) {
  try {
    return open_either_heap(target, symbols, progress);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    // A cut-off core or a missing library is the usual cause, and an error has no other warnings.
    std::string message = error.what();
    for (const std::string& warning : target.warnings()) message += "; " + warning;
    throw Error(message);
  }
}

}  // namespace inspector
