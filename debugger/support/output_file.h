// A file that appears whole or not at all: it gets its name only once it is written.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace inspector {

// On failure every call throws an Error that names the file. A pipe or a device cannot be replaced,
// so we write to it directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();  // Without commit(), leaves no trace.

  void write(std::string_view bytes);
  // Returns how many bytes were written.
  std::uint64_t commit();

 private:
  // `create` returns false and sets errno if it fails. On EEXIST we try it with another name.
  void take_temporary_name(const std::function<bool(const char*)>& create);
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  std::string destination_;  // `path_` with links followed.
  std::string temporary_;    // Empty when writing in place, or while it has no name.
  std::string buffer_;
  std::uint64_t bytes_ = 0;
  int descriptor_ = -1;
  bool is_nameless_ = false;
};

}  // namespace inspector
