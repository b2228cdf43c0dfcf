// The signals with which collectors stop threads. A debugger must pass them on to the program
// without stopping or printing. We identify them by name, since a debugger may number a remote
// target's signals its own way.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace inspector {

inline constexpr std::size_t kPublishedHeaderBytes = 16;

// libauto's default and Boehm GC's two: "SIG41", "SIGPWR", "SIGXCPU".
std::vector<std::string> usual_stop_signals();

// From the first kPublishedHeaderBytes of auto_published_heap; empty if they are something else.
std::string published_stop_signal(std::string_view header);

// From an environment entry; empty unless it is AUTO_STOP_SIGNAL=NUMBER.
std::string configured_stop_signal(std::string_view entry);

}  // namespace inspector
