// Writing to a file descriptor without stdio, whose lock a stopped thread may hold.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>

namespace inspector {

// False, with errno set, if not all could be written. Safe in a signal handler.
inline bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace inspector
