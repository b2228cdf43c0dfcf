// Writes beside the destination, so that the rename stays within one file system.
#include "debugger/support/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "debugger/support/error.h"
#include "debugger/support/write_all.h"

namespace inspector {

OutputFile::OutputFile(std::string path) : path_(std::move(path)), destination_(path_) {
  if (path_.empty()) throw Error("cannot write a file with an empty name");
  struct stat status = {};
  if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  if (char resolved[PATH_MAX]; realpath(path_.c_str(), resolved) != nullptr) {
    destination_ = resolved;
  }
  // We prefer a file with no name, which leaves nothing behind even if the process is killed.
  // Giving it a name later needs /proc.
  const std::string folder = destination_.substr(0, destination_.rfind('/') + 1) + ".";
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  }
  is_nameless_ = descriptor_ >= 0;
  if (is_nameless_) return;
  take_temporary_name([this](const char* name) {
    descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return descriptor_ >= 0;
  });
}

void OutputFile::take_temporary_name(const std::function<bool(const char*)>& create) {
  for (unsigned attempt = 0; temporary_.empty(); ++attempt) {
    std::string name = fmt::format("{}.{}-{}.tmp", destination_, getpid(), attempt);
    if (create(name.c_str())) {
      temporary_ = std::move(name);
    } else if (errno != EEXIST) {
      fail();
    }
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = 1 << 18;
  buffer_ += bytes;
  bytes_ += bytes.size();
  if (buffer_.size() >= kBufferBytes) flush();
}

std::uint64_t OutputFile::commit() {
  flush();
  if ((is_nameless_ || !temporary_.empty()) && fdatasync(descriptor_) != 0) fail();
  if (is_nameless_) {
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    take_temporary_name([&](const char* name) {
      return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail();
  temporary_.clear();
  return bytes_;
}

void OutputFile::flush() {
  if (!write_all(descriptor_, buffer_)) fail();
  buffer_.clear();
}

void OutputFile::fail() const {
  throw Error(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

}  // namespace inspector
