#include "libauto/os/proc_files.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace libauto {

// These are raw system calls, because the C library's wrappers are cancellation points.
void read_proc_file(const char* path, std::span<char> text) {
  const int saved_errno = errno;
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  const long length = file < 0 ? 0 : syscall(SYS_read, file, text.data(), text.size() - 1);
  text[length < 0 ? 0 : length] = '\0';
  if (file >= 0) syscall(SYS_close, file);
  errno = saved_errno;
}

}  // namespace libauto
