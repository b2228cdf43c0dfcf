#include "debugger/support/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "debugger/support/error.h"

namespace inspector {
namespace {

[[noreturn]] void fail_to_read(const std::string& name, const char* reason) {
  throw Error(fmt::format("cannot read {}: {}", name, reason));
}

FileDescriptor open_regular_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail_to_read(path, std::strerror(errno));
  if (S_ISDIR(status.st_mode)) fail_to_read(path, "it is a folder");
  if (!S_ISREG(status.st_mode)) fail_to_read(path, "it is not a regular file");
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_to_read(path, std::strerror(errno));
  return file;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  const int earlier_error = errno;
  if (number_ >= 0) close(number_);
  errno = earlier_error;
}

MappedFile::MappedFile(const std::string& path) : MappedFile(open_regular_file(path), path) {}

MappedFile::MappedFile(const FileDescriptor& file, const std::string& name) {
  std::optional<MappedFile> mapped = try_to_map(file);
  if (!mapped) {
    fail_to_read(name, errno == ENOMEM ? "out of memory to map it in" : std::strerror(errno));
  }
  *this = std::move(*mapped);
}

std::optional<MappedFile> MappedFile::try_to_map(const FileDescriptor& file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  MappedFile mapped;
  if (size == 0) return mapped;
  const void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) return std::nullopt;
  mapped.bytes_ = {static_cast<const std::byte*>(data), size};
  return mapped;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

std::optional<std::string> read_text_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> buffer;
  while (true) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return text;
    if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return std::nullopt;
  }
}

std::string read_link(const std::string& path) {
  std::string destination(PATH_MAX, '\0');
  const ssize_t length = readlink(path.c_str(), destination.data(), destination.size());
  destination.resize(length < 0 ? 0 : static_cast<std::size_t>(length));
  return destination;
}

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

}  // namespace inspector
