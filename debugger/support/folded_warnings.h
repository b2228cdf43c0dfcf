// Warnings about files, one line for each kind: a core from another machine may lack fifty
// libraries, and fifty lines would bury the answer.
#pragma once

#include <string>
#include <vector>

namespace inspector {

class FoldedWarnings {
 public:
  // `complaint` completes a sentence that starts with the file's name, and ends with the remedy:
  // "is missing; give the right one with --sysroot". Files with equal complaints share a line.
  void add(const std::string& file, const std::string& complaint);
  std::vector<std::string> lines() const;

 private:
  struct Kind {
    std::string complaint;
    std::vector<std::string> files;
  };
  std::vector<Kind> kinds_;
};

}  // namespace inspector
