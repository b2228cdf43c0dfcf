// A system call that is no cancellation point, unlike the C library's wrappers, and that leaves
// errno alone.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace libauto {

// Returns -1 if it fails.
template <typename... Arguments>
long system_call(long number, Arguments... arguments) {
  const int saved_errno = errno;
  const long result = syscall(number, arguments...);
  errno = saved_errno;
  return result;
}

}  // namespace libauto
