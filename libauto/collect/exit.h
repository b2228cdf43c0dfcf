// What happens when the process exits: the audit's last checkpoint, and then finalizers stop.
//
// Both must come before any static destructor, since finalizers use globals and the audit asks what
// globals hold. exit() runs its caller's thread_local destructors first, so one of those is the
// hook on the main thread. Other threads cannot have one: glibc runs it also when the thread merely
// ends, and registering it waits for any dlopen. For them the hook is an atexit handler. Those run
// newest first, so we register ours again from time to time, to stay ahead of the newest globals.
#pragma once

#include "libauto/format/threads.h"

namespace libauto {

// Once this is true, no collection starts another finalizer or weak callback.
bool is_exiting();
// Whether it is exiting, and the caller is not the thread that called exit().
bool is_exiting_on_another_thread();

// Registers the hook again, so that it runs before all static destructors that are registered so
// far. Each registration takes a few bytes that are never freed, so after the first few hundred
// calls most do nothing. Do not call it in a pause, or with any of a zone's monitors held.
void renew_exit_hook();

// `checkpoint` runs on the exiting thread, while finalizers still do.
void set_exit_checkpoint(void (*checkpoint)(const format::SavedRegisters* caller));

}  // namespace libauto
