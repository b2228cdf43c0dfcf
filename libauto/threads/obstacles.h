// Why a thread does not stop. Safe in a pause: no lock, no malloc and no cancellation point.
#pragma once

#include "libauto/threads/thread.h"

namespace libauto {

// For a thread that was sent the stop signal and has not parked. Null if it seems only to be slow.
// One answer may be a passing state.
const char* find_obstacle_in_thread(const Thread& thread);
void report_unstopped(const Thread& thread, const char* obstacle);

}  // namespace libauto
