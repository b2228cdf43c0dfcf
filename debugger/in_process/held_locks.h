// A clone of this process has one thread, so a lock that another thread held at that instant stays
// held there for ever. Usually it is the allocator's. This notices that the clone waits for one.
#pragma once

namespace inspector {

// For a clone only, since it takes over SIGALRM. From now on a wait for a lock ends the process
// with `exit_status`. On rare occasions slow work does too, so the caller must try again.
void exit_on_waiting_for_a_lock(int exit_status);

}  // namespace inspector
