#include "libauto/os/log.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace libauto {

bool write_all(int descriptor, const char* text, std::size_t bytes) {
  while (bytes > 0) {
    const long written = syscall(SYS_write, descriptor, text, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    text += written;
    bytes -= written;
  }
  return true;
}

void log_line_from_list(const char* format, va_list arguments) {
  const int saved_errno = errno;
  char line[512] = "libauto: ";
  constexpr std::size_t kPrefix = sizeof "libauto: " - 1;
  const int wanted = std::vsnprintf(line + kPrefix, sizeof line - kPrefix, format, arguments);
  const std::size_t length = std::min(kPrefix + std::max(wanted, 0), sizeof line - 1);
  line[length] = '\n';
  write_all(STDERR_FILENO, line, length + 1);
  errno = saved_errno;
}

void log_line(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  log_line_from_list(format, arguments);
  va_end(arguments);
}

}  // namespace libauto
