// Where a session's heap comes from, for the heading of a report.
#pragma once

#include <string>

#include "debugger/analysis/session.h"
#include "debugger/snapshot/snapshot.h"

namespace inspector {

// "process 4242", "snapshot of process 4242".
inline std::string describe_source(Session& session) {
  const SnapshotOrigin* origin = snapshot_origin(session.heap());
  if (origin != nullptr) return "snapshot of " + origin->source;
  return session.has_target() ? session.target().description() : "";
}

}  // namespace inspector
