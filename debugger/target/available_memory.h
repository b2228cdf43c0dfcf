// How much more memory this process could take without harm to others.
#pragma once

#include <cstdint>

namespace inspector {

// What the system has available, or less if a control group around this process is nearer its
// limit.
std::uint64_t available_memory_bytes();

}  // namespace inspector
