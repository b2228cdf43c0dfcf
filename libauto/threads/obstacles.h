// Why a thread does not stop, or makes no progress. Safe in a pause: no lock, no malloc and no
// cancellation point.
#pragma once

#include "libauto/threads/thread.h"

namespace libauto {

// Says why a thread that was sent the stop signal has not parked, or returns null if it seems only
// to be slow. The reason may be momentary, so believe it only if it is given several times in a
// row.
const char* find_obstacle_in_thread(const Thread& thread);
// Whether it is on a processor or waits for one. False if /proc does not tell.
bool is_runnable(const Thread& thread);
void report_unstopped(const Thread& thread, const char* obstacle);

}  // namespace libauto
