// The empty functions on which a user can put a breakpoint, and auto_error and auto_fatal.
#include <cstdlib>

#include "auto_zone.h"
#include "libauto/os/log.h"

// Each hook gets a different body, so that the compiler can neither merge two of them nor drop a
// call.
#define LIBAUTO_HOOK(name, ...) \
  [[gnu::noinline, gnu::weak]] void name(__VA_ARGS__) { asm volatile("# " #name ::: "memory"); }

extern "C" {

LIBAUTO_HOOK(auto_refcount_underflow_error, void*)
LIBAUTO_HOOK(auto_zone_resurrection_error)
LIBAUTO_HOOK(auto_zone_thread_registration_error)
LIBAUTO_HOOK(auto_zone_thread_local_error)
LIBAUTO_HOOK(auto_zone_global_data_memmove_error)
LIBAUTO_HOOK(auto_zone_association_error, void*)
LIBAUTO_HOOK(auto_zone_unscanned_store_error, const void*, const void*)

void auto_error(void* /*zone*/, const char* message, const void* pointer) {
  libauto::log_line("%s: %p", message, pointer);
}

void auto_fatal(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  libauto::log_line_from_list(format, arguments);
  va_end(arguments);
  std::abort();
}
}
