// How much more memory this process could take without harm to others.
#pragma once

#include <cstdint>
#include <string>

namespace inspector {

// What the system has available, or less if a control group around this process is nearer its
// limit. `root` is the folder that has /proc and /sys.
std::uint64_t available_memory_bytes(const std::string& root = "");

}  // namespace inspector
