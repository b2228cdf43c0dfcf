#include "debugger/cli/loader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "debugger/support/error.h"
#include "debugger/target/elf_image.h"
#include "debugger/target/file.h"

namespace inspector {

std::string find_program(const std::string& name) {
  const auto is_program = [](const std::string& path) {
    struct stat status = {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) {
    if (is_program(name)) return name;
    throw Error(fmt::format("cannot run {}: it is not an executable file", name));
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = (folder.empty() ? "." : folder) + "/" + name;
    if (is_program(candidate)) return candidate;
  }
  throw Error(fmt::format("cannot run {}: it is not on PATH", name));
}

std::optional<std::string> loader_of(const std::string& program) {
  const MappedFile file(program);
  const auto header = value_at<Elf64_Ehdr>(file.bytes(), 0);
  if (!header || !starts_with(file.bytes(), ELFMAG)) return std::nullopt;
  if (header->e_machine != EM_X86_64) throw Error(program + " is not an x86-64 program");
  struct stat status = {};
  if (stat(program.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0) {
    throw Error(program +
                " is set-user-ID or set-group-ID, so the loader would ignore the drop-in");
  }
  for (std::uint64_t i = 0; i < header->e_phnum; ++i) {
    const auto segment =
        value_at<Elf64_Phdr>(file.bytes(), header->e_phoff + i * sizeof(Elf64_Phdr));
    if (!segment || segment->p_type != PT_INTERP) continue;
    const auto bytes = clamp_bytes(file.bytes(), segment->p_offset, segment->p_filesz);
    const std::string text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return text.substr(0, text.find('\0'));
  }
  throw Error(program + " is statically linked, so its collector cannot be replaced");
}

std::string trace_loading(const std::string& loader, const std::string& program) {
  std::vector<const char*> environment{"LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1"};
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  // $ORIGIN is the folder of the file itself, not of a link to it.
  char* resolved = realpath(program.c_str(), nullptr);
  const std::string file = resolved != nullptr ? resolved : program;
  std::free(resolved);
  const std::array<const char*, 3> arguments{loader.c_str(), file.c_str(), nullptr};

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw Error(fmt::format("pipe: {}", std::strerror(errno)));
  const FileDescriptor from_loader(ends[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, loader.c_str(), &actions, nullptr, const_cast<char**>(arguments.data()),
                  const_cast<char**>(environment.data()));
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) {
    throw Error(
        fmt::format("cannot run {}'s loader {}: {}", program, loader, std::strerror(failure)));
  }
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count; (count = read(from_loader.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), count);
  }
  waitpid(child, nullptr, 0);
  return text;
}

void prepend_to_variable(const char* name, const std::string& entry) {
  const char* old = std::getenv(name);
  setenv(name, (old != nullptr && *old != '\0' ? entry + ":" + old : entry).c_str(), 1);
}

}  // namespace inspector
