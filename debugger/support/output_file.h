// A file that appears whole or not at all: it is written under a temporary name, then renamed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace inspector {

// Every call throws Error, naming the file. A pipe or device cannot be replaced, so it is written
// to.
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
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  std::string destination_;  // `path_` with links followed.
  std::string temporary_;    // Empty when writing in place.
  std::string buffer_;
  std::uint64_t bytes_ = 0;
  int descriptor_ = -1;
};

}  // namespace inspector
