// A program that only its debugger can read: on a remote machine, in a minidump, or where direct
// reads are refused.
#pragma once

#include <memory>

#include "debugger/front_end/debuggee.h"

namespace inspector {

// It has memory, regions and modules, but no threads.
std::unique_ptr<Target> read_through_debugger(std::shared_ptr<Debuggee> debuggee,
                                              const Origin& origin);

}  // namespace inspector
