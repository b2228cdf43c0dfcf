#include "debugger/commands/common/require_libauto.h"

#include <fmt/core.h>

namespace inspector {

const auto_heap::LibautoHeap& require_libauto(Session& session, std::string_view thing) {
  if (!session.has_target()) {
    throw Error(fmt::format("a snapshot has no {}: this needs a process or a core", thing));
  }
  if (const auto_heap::LibautoHeap* heap = auto_heap::as_libauto(session.heap())) return *heap;
  throw Error(fmt::format(
      "this program is on {}, which publishes no {}; `autogc run` runs it on libauto, which does",
      session.heap().collector_name(), thing));
}

}  // namespace inspector
