// What every exported call of libauto_inspect.so does around its work. Define one so:
//
//   extern "C" int body(const Caller* caller, void* argument) { ... answer_or_complain(...) ... }
//   LIBAUTO_ENTRY_SAVING_REGISTERS(exported_name, body);
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "auto_zone.h"
#include "debugger/in_process/frozen_copy.h"
#include "libauto/os/x86_64/entry_points.h"

namespace inspector {

namespace auto_heap {
class LibautoHeap;
}

// Runs `work`, and turns an exception into one line on standard error and false. Afterwards errno
// is as it was, and the dead stack holds none of the addresses that the work looked at.
bool answer_or_complain(std::string_view call, const std::function<void()>& work) noexcept;

void complain(std::string_view call, std::string_view message);

// The calling thread's own stack; empty if it cannot be told.
AddressRange own_stack();

const auto_heap::LibautoHeap& libauto_heap_of(Session& session);
// The zone's index in Heap::zones(). Throws Error if it is no zone.
std::uint32_t zone_index(const auto_heap::LibautoHeap& heap, auto_zone_t* zone);

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

}  // namespace inspector
