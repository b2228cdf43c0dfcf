#include "debugger/support/programs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "debugger/support/error.h"
#include "debugger/support/file.h"

namespace inspector {
namespace {

bool is_program(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

// As exec wants them, with a null at the end.
std::vector<char*> as_pointers(std::span<const std::string> words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void cannot_run(const std::string& name, int error) {
  throw Error(fmt::format("cannot run {}: {}", name, std::strerror(error)));
}

}  // namespace

std::optional<std::string> find_on_path(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(name) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  std::string_view folders = variable == nullptr ? "/usr/bin:/bin" : variable;
  while (true) {
    const std::string_view folder = folders.substr(0, folders.find(':'));
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_program(path)) return path;
    if (folder.size() == folders.size()) return std::nullopt;
    folders.remove_prefix(folder.size() + 1);
  }
}

void exec_program(std::span<const std::string> words) {
  const std::vector<char*> arguments = as_pointers(words);
  execvp(words[0].c_str(), arguments.data());
  cannot_run(words[0], errno);
}

pid_t start_program(std::span<const std::string> words, std::span<const std::string> settings,
                    const std::vector<Redirection>& redirections) {
  std::vector<std::string> environment(settings.begin(), settings.end());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = std::string(*entry, std::strcspn(*entry, "=")) + '=';
    const auto overrides = [&](const std::string& setting) { return setting.starts_with(name); };
    if (std::ranges::none_of(settings, overrides)) environment.emplace_back(*entry);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [stream, descriptor] : redirections) {
    posix_spawn_file_actions_adddup2(&actions, descriptor, stream);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0].c_str(), &actions, nullptr,
                                 as_pointers(words).data(), as_pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) cannot_run(words[0], error);
  return child;
}

std::string output_of(const std::vector<std::string>& words,
                      const std::vector<std::string>& settings) {
  constexpr int kSilenceLimitMs = 60'000;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_run(words[0], errno);
  const FileDescriptor output(ends[0]);
  // Our copy of the end that the child writes to must be closed before we can see its output end.
  FileDescriptor writing_end(ends[1]);
  const FileDescriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!no_input) cannot_run(words[0], errno);
  const pid_t child = start_program(
      words, settings,
      {{STDOUT_FILENO, ends[1]}, {STDERR_FILENO, ends[1]}, {STDIN_FILENO, no_input.get()}});
  writing_end = FileDescriptor();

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

Filtered filter_through(const std::vector<std::string>& words, const std::string& input) {
  // The streams are files in memory, so that neither side can block on a full pipe.
  std::array<FileDescriptor, 3> streams;
  std::vector<Redirection> redirections;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    streams[stream] = FileDescriptor(memfd_create("autogc-filter", MFD_CLOEXEC));
    if (!streams[stream]) cannot_run(words[0], errno);
    redirections.push_back({stream, streams[stream].get()});
  }
  if (pwrite(streams[STDIN_FILENO].get(), input.data(), input.size(), 0) != std::ssize(input)) {
    cannot_run(words[0], errno);
  }
  const pid_t child = start_program(words, {}, redirections);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  const auto text_of = [&](int stream) {
    const MappedFile file(streams[stream], "the output of " + words[0]);
    return std::string(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
  };
  return {text_of(STDOUT_FILENO), text_of(STDERR_FILENO)};
}

void end_child(pid_t child) {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace inspector
