// One stop of a program in a debugger. Memory is read the fastest way there is: a local process and
// an ELF core directly, anything else through the debugger.
#pragma once

#include <functional>
#include <memory>

#include "debugger/front_end/debuggee.h"

namespace inspector {

using Evaluator = std::function<std::optional<Address>(const std::string& expression)>;

// `threads` come from the debugger, and the target keeps the debugger's numbers for them.
std::unique_ptr<Target> open_debugged_target(std::shared_ptr<Debuggee> debuggee,
                                             std::vector<Thread> threads, Evaluator evaluator);

}  // namespace inspector
