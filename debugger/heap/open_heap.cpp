#include "debugger/heap/open_heap.h"

#include "debugger/heap/boehm/boehm_heap.h"
#include "debugger/support/error.h"

namespace inspector {

std::unique_ptr<Heap> open_heap(const Target& target, const Symbols& symbols, Progress& progress) {
  if (std::unique_ptr<Heap> heap = boehm::open_heap(target, symbols, progress)) return heap;
  throw Error("no garbage collector is loaded in " + target.description() +
              ": it has neither libauto nor Boehm GC (libgc)");
}

}  // namespace inspector
