#include "libauto/os/proc_files.h"

#include <fcntl.h>

#include <algorithm>

#include "libauto/os/system_call.h"

namespace libauto {

int open_proc_file(const char* path) {
  return static_cast<int>(system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
}

std::size_t read_proc_file_at(int file, std::size_t offset, void* into, std::size_t bytes) {
  return file < 0 ? 0 : std::max(system_call(SYS_pread64, file, into, bytes, offset), 0L);
}

void close_proc_file(int file) {
  if (file >= 0) system_call(SYS_close, file);
}

void read_proc_file(const char* path, std::span<char> text) {
  const int file = open_proc_file(path);
  text[read_proc_file_at(file, 0, text.data(), text.size() - 1)] = '\0';
  close_proc_file(file);
}

}  // namespace libauto
