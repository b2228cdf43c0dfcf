#include "debugger/commands/common/switches.h"

#include "debugger/commands/common/require_libauto.h"
#include "debugger/heap/libauto/published.h"

namespace inspector {

Address find_switches(Session& session, std::string_view thing) {
  const std::optional<Address> named =
      session.has_target() ? auto_heap::find_published_heap(session.target(), session.symbols())
                           : std::nullopt;
  return named ? *named : require_libauto(session, thing).collector().published_at();
}

}  // namespace inspector
