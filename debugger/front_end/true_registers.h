// The registers of a local process as the kernel has them. Debuggers do not show all of them, or
// not rightly: LLDB has no AVX-512, and GDB 13 misreads it on AMD's processors. Only a thread's
// tracer may ask the kernel, so they have to come through that tracer.
#pragma once

#include <sys/types.h>

#include <vector>

#include "debugger/target/target.h"

namespace inspector {

// Returns the tracer of thread `id` if that tracer is in this process or in a child of it, and else
// 0. A remote program's id may also belong to an unrelated process on this machine, and this tells
// the two apart.
pid_t tracer_from_here(pid_t id);

// Replaces the thread's registers with the kernel's. That works only if the caller is the thread's
// tracer; otherwise this changes nothing and returns false.
bool take_registers_from_kernel(Thread& thread);

// `threads` are stopped, and have the registers that the debugger has just shown. Returns whether
// all of them now have the true ones.
bool take_true_registers(std::vector<Thread>& threads);

}  // namespace inspector
