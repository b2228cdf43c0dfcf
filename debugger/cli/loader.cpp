#include "debugger/cli/loader.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "debugger/support/error.h"
#include "debugger/support/file.h"
#include "debugger/support/programs.h"
#include "debugger/target/elf_image.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {

std::string find_program(const std::string& name) {
  if (const auto path = find_on_path(name)) return *path;
  throw Error(fmt::format("cannot run {}: it is not {}", name,
                          name.find('/') != std::string::npos ? "an executable file" : "on PATH"));
}

std::optional<std::string> loader_of(const std::string& program) {
  const MappedFile file(program);
  const auto header = value_at<Elf64_Ehdr>(file.bytes(), 0);
  if (!header || !starts_with(file.bytes(), ELFMAG)) return std::nullopt;
  if (header->e_machine != kElfMachine) {
    throw Error(fmt::format("{} is not an {} program", program, kProcessorName));
  }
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
    return std::string(as_text(bytes).substr(0, as_text(bytes).find('\0')));
  }
  throw Error(program + " is statically linked, so its collector cannot be replaced");
}

std::string trace_loading(const std::string& loader, const std::string& program) {
  // $ORIGIN is the folder of the file itself, not of a link to it.
  return output_of({loader, std::filesystem::weakly_canonical(program)},
                   {"LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1"});
}

void prepend_to_variable(const char* name, const std::string& entry) {
  const char* old = std::getenv(name);
  setenv(name, (old != nullptr && *old != '\0' ? entry + ":" + old : entry).c_str(), 1);
}

}  // namespace inspector
