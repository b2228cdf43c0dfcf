// Owned file descriptors and read-only file mappings.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace inspector {

class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept { *this = std::move(other); }
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

class MappedFile {
 public:
  MappedFile() = default;
  // Both throw Error, naming the file. Only a regular file is opened: a core can name anything.
  explicit MappedFile(const std::string& path);
  MappedFile(const FileDescriptor& file, const std::string& name);
  // Never allocates. On failure errno is set.
  static std::optional<MappedFile> try_to_map(const FileDescriptor& file);
  MappedFile(MappedFile&& other) noexcept { *this = std::move(other); }
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

// All of a file whose size is not known beforehand, as in /proc. On failure errno is set.
std::optional<std::string> read_text_file(const std::string& path);
// Where a symbolic link leads; empty on failure.
std::string read_link(const std::string& path);
std::string file_name_of(const std::string& path);
std::string folder_of(const std::string& path);

}  // namespace inspector
