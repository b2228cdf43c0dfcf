// Says whose a root on a suspended fiber is: the fiber's name and, if the program has given the
// fiber's context, the frame and the variable.
#pragma once

#include <optional>
#include <span>

#include "debugger/heap/heap.h"
#include "debugger/heap/libauto/collector.h"
#include "debugger/symbols/call_stack.h"

namespace inspector::auto_heap {

class FiberNames {
 public:
  FiberNames(Collector& collector, const Symbols& symbols)
      : collector_(collector), symbols_(symbols) {}

  // Sets the `detail` of the roots that were found in this fiber's stack and context. The context
  // of a running fiber is out of date, and tells nothing about its frames.
  void describe(const format::FiberEntry& fiber, bool is_running, std::span<Root> roots);

 private:
  CodeScopes& scopes();

  Collector& collector_;
  const Symbols& symbols_;
  // Made only for a program that has given contexts, since they read debug info.
  std::optional<Types> types_;
  std::optional<CodeScopes> scopes_;
};

}  // namespace inspector::auto_heap
