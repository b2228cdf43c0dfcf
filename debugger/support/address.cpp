#include "debugger/support/address.h"

#include <fmt/core.h>

namespace inspector {

std::string hex(Address address) { return fmt::format("{:#x}", address); }

}  // namespace inspector
