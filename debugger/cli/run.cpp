// `autogc run`: starts a Boehm GC program on the drop-in libgc.so.1, unless it needs a call that
// the drop-in lacks. The dynamic loader does the checking, in the mode that `ldd -r` uses.
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "debugger/cli/installation.h"
#include "debugger/cli/subcommand.h"
#include "debugger/target/elf_image.h"
#include "debugger/target/file.h"

namespace inspector {

extern const Subcommand kRunSubcommand;

namespace {

constexpr std::string_view kLibrary = "libgc.so.1";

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

// Nothing for a script. Throws Error for a program whose libraries cannot be replaced.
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

// The loader's list of a program's libraries and unresolved symbols. The program does not run.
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

// Reads lines such as "undefined symbol: GC_new_kind\t(/lib/libguile.so)".
void refuse_missing_imports(const std::string& trace, const std::string& name) {
  constexpr std::string_view kUndefined = "undefined symbol: ";
  std::map<std::string, std::set<std::string>> missing_by_file;
  std::istringstream lines(trace);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t tab = line.find("\t(");
    if (!line.starts_with(std::string(kUndefined) + "GC_") || tab == std::string::npos) continue;
    missing_by_file[file_name_of(line.substr(tab + 2, line.size() - tab - 3))].insert(
        line.substr(kUndefined.size(), tab - kUndefined.size()));
  }
  if (missing_by_file.empty()) return;
  std::string needs;
  for (const auto& [file, symbols] : missing_by_file) {
    needs += (needs.empty() ? "" : "; ") + file + " needs ";
    for (const std::string& symbol : symbols) needs += symbol + ", ";
    needs.resize(needs.size() - 2);
  }
  throw Error(
      fmt::format("{} uses parts of Boehm GC that the drop-in lacks: {}. Run it as usual: "
                  "every command also reads a stock Boehm GC heap",
                  name, needs));
}

void prepend_to_variable(const char* name, const std::string& entry) {
  const char* old = std::getenv(name);
  setenv(name, (old != nullptr && *old != '\0' ? entry + ":" + old : entry).c_str(), 1);
}

int run_on_drop_in(Words words) {
  if (!words.empty() && (words[0] == "--help" || words[0] == "-h"))
    return print_help(kRunSubcommand);
  if (!words.empty() && words[0] == "--") {
    words = words.subspan(1);
  } else if (!words.empty() && words[0].starts_with('-')) {
    throw Error(fmt::format("run has no option {}: use autogc run -- PROGRAM [ARGS...]", words[0]));
  }
  if (words.empty()) throw Error("run needs a program: autogc run -- PROGRAM [ARGS...]");

  const std::string folder = path_of(Part::kDropInDir);
  const std::string library = fmt::format("{}/{}", folder, kLibrary);
  if (folder.find_first_of(":;") != std::string::npos) {
    throw Error("the loader cannot search " + folder + ", whose name has a colon or a semicolon");
  }
  prepend_to_variable("LD_LIBRARY_PATH", folder);

  const std::string program = find_program(words[0]);
  if (const std::optional<std::string> loader = loader_of(program)) {
    std::string trace = trace_loading(*loader, program);
    if (trace.find(fmt::format("\t{} => ", kLibrary)) == std::string::npos) {
      fmt::print(stderr,
                 "autogc: {} does not link {}; only what it loads or starts can use the "
                 "drop-in\n",
                 words[0], kLibrary);
    } else if (trace.find(library) == std::string::npos) {
      // The program's own RPATH comes before LD_LIBRARY_PATH.
      if (library.find(' ') != std::string::npos) {
        throw Error(words[0] + " has its own path to libgc, and the loader cannot preload " +
                    library + ", whose name has a space");
      }
      prepend_to_variable("LD_PRELOAD", library);
      trace = trace_loading(*loader, program);
    }
    refuse_missing_imports(trace, words[0]);
  }
  exec_program(words);
}

}  // namespace

extern const Subcommand kRunSubcommand{"run", "-- PROGRAM [ARGS...]",
                                       "Run a Boehm GC program on libauto, with no rebuild",
                                       run_on_drop_in};

}  // namespace inspector
