#include "debugger/cli/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"
#include "debugger/target/file.h"

namespace inspector {

void end_child(pid_t child) {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

std::string output_of(std::vector<std::string> words) {
  constexpr int kSilenceLimitMs = 60'000;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe");
  const FileDescriptor output(ends[0]);
  const pid_t child = fork();
  if (child == 0) {
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    try {
      exec_program(words);
    } catch (const Error& error) {
      print_error(error.what());
    }
    _exit(EXIT_FAILURE);
  }
  close(ends[1]);
  if (child < 0) throw Error("cannot start " + words[0]);
  std::string text;
  std::array<char, 4096> buffer;
  pollfd waiting{output.get(), POLLIN, 0};
  while (poll(&waiting, 1, kSilenceLimitMs) == 1) {
    const ssize_t count = read(output.get(), buffer.data(), buffer.size());
    if (count <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  end_child(child);
  return text;
}

}  // namespace inspector
