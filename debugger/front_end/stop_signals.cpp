#include "debugger/front_end/stop_signals.h"

#include <csignal>

namespace inspector {

std::vector<int> usual_stop_signals() { return {SIGPWR, SIGXCPU}; }

}  // namespace inspector
