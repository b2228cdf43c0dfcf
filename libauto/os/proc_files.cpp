#include "libauto/os/proc_files.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace libauto {
namespace {

// We make raw system calls, because the C library's wrappers are cancellation points.
template <typename... Arguments>
long call_keeping_errno(long number, Arguments... arguments) {
  const int saved_errno = errno;
  const long result = syscall(number, arguments...);
  errno = saved_errno;
  return result;
}

}  // namespace

int open_proc_file(const char* path) {
  return static_cast<int>(call_keeping_errno(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
}

std::size_t read_proc_file_at(int file, std::size_t offset, void* into, std::size_t bytes) {
  return file < 0 ? 0 : std::max(call_keeping_errno(SYS_pread64, file, into, bytes, offset), 0L);
}

void close_proc_file(int file) {
  if (file >= 0) call_keeping_errno(SYS_close, file);
}

void read_proc_file(const char* path, std::span<char> text) {
  const int file = open_proc_file(path);
  text[read_proc_file_at(file, 0, text.data(), text.size() - 1)] = '\0';
  close_proc_file(file);
}

}  // namespace libauto
