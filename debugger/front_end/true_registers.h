// The registers of a local process as the kernel has them. Debuggers do not show all of them, or
// not rightly: LLDB has no AVX-512, and GDB 13 misreads it on AMD's processors. Only a thread's
// tracer may ask the kernel, so they have to come through that tracer.
#pragma once

#include <sys/types.h>

#include <vector>

#include "debugger/target/target.h"

namespace inspector {

// The thread that traces this one, if that is in this process or in a child of it; else 0. A remote
// program's id may belong to some other process here, and this tells them apart.
pid_t tracer_from_here(pid_t id);

// Changes nothing, and returns false, unless the calling thread is this one's tracer.
bool take_registers_from_kernel(Thread& thread);

// `threads` are stopped, and have the registers that the debugger has just shown. Returns whether
// all of them now have the true ones.
bool take_true_registers(std::vector<Thread>& threads);

}  // namespace inspector
