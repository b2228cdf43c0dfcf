// A program that a test starts and talks to by lines. It ends with the object.
#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "debugger/support/file.h"

namespace inspector {

// A sanitized test inspects the programs of the ordinary build, which are as users have them.
inline std::string built_program(const std::string& name) {
  const char* build_dir = std::getenv("AUTOGC_BUILD_DIR");
  if (build_dir != nullptr) return std::string(build_dir) + "/tests/bin/" + name;
  return folder_of(read_link("/proc/self/exe")) + "/" + name;
}

class ChildProcess {
 public:
  explicit ChildProcess(std::vector<std::string> words, const std::string& folder = ".") {
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    int input[2];
    int output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0 || (pid_ = fork()) < 0) {
      throw std::runtime_error("cannot start " + words[0]);
    }
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(input[0], STDIN_FILENO);
      dup2(output[1], STDOUT_FILENO);
      if (chdir(folder.c_str()) == 0) execvp(arguments[0], arguments.data());
      _exit(127);
    }
    close(input[0]);
    close(output[1]);
    input_ = FileDescriptor(input[1]);
    output_ = FileDescriptor(output[0]);
  }
  ~ChildProcess() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) wait();
  }

  pid_t pid() const { return pid_; }

  // Empty once the program has closed its output.
  std::string read_line() {
    std::string line;
    char letter = 0;
    while (letter != '\n' && read(output_.get(), &letter, 1) == 1) line += letter;
    return line;
  }
  std::string ask() { return write(input_.get(), "?", 1) == 1 ? read_line() : ""; }

  int wait() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

 private:
  pid_t pid_ = 0;
  FileDescriptor input_;
  FileDescriptor output_;
};

}  // namespace inspector
