#include "debugger/heap/open_heap.h"

#include "debugger/heap/boehm/boehm_heap.h"
#include "debugger/heap/libauto/published.h"
#include "debugger/support/error.h"

namespace inspector {
namespace {

std::unique_ptr<Heap> open_either_heap(const Target& target, const Symbols& symbols,
                                       Progress& progress) {
  std::optional<Address> published = auto_heap::find_published_heap(target, symbols);
  // A Boehm GC program may have libauto loaded and never use it.
  if (!published || !auto_heap::has_started(target, *published)) {
    if (std::unique_ptr<Heap> heap = boehm::open_heap(target, symbols, progress)) return heap;
  }
  if (!published) published = auto_heap::search_for_published_heap(target, symbols);
  if (published) {
    return auto_heap::format_version_at(target, *published)
        .open(target, symbols, *published, progress);
  }
  throw Error("no garbage collector is loaded in " + target.description() +
              ": it has neither libauto nor Boehm GC (libgc)");
}

}  // namespace

std::unique_ptr<Heap> open_heap(const Target& target, const Symbols& symbols, Progress& progress) {
  std::unique_ptr<Heap> heap;
  auto error = attempt([&] { heap = open_either_heap(target, symbols, progress); });
  if (!error) return heap;
  // The usual cause is a cut-off core or a missing library. The target's warnings say so, but a
  // command that fails prints no warnings, so they go into the error.
  for (const std::string& warning : target.warnings()) *error += "; " + warning;
  throw Error(*error);
}

}  // namespace inspector
