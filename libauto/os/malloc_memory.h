// Telling a pointer that came from malloc from any other address.
#pragma once

#include "libauto/os/memory.h"

namespace libauto {

// How many bytes malloc gave at this address, or 0 if it gave none there.
//
// A sanitizer's malloc answers exactly. For glibc's we check the chunk's header and the next one,
// which never faults, though data that imitates both headers can pass. Any other malloc is simply
// asked, once we know that the address can be read.
std::size_t malloc_bytes_at(Address address);

}  // namespace libauto
