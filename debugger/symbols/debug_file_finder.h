// Knows every place where a module's debug info may be, other than the module's own file: the
// debugger's symbol files, the debug folders, the module's neighbours, and debuginfod servers.
// docs/names.md gives the order. A file is used only if it belongs to the build that was loaded.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "debugger/support/folded_warnings.h"
#include "debugger/support/progress.h"
#include "debugger/symbols/debuginfod.h"
#include "debugger/symbols/elf_file.h"
#include "debugger/target/target.h"

namespace inspector {

// Tells files apart, whatever paths lead to them. Nothing for a file that does not exist.
using FileIdentity = std::optional<std::pair<dev_t, ino_t>>;

// What identifies the build of a module.
struct ModuleBuild {
  std::string path;
  std::string build_id;              // Empty if it has none.
  std::vector<Elf64_Phdr> segments;  // Stand in for a build id that is lacking.
  const ElfFile* file = nullptr;     // Null if it is missing, or is another build.
};

class DebugFileFinder {
 public:
  DebugFileFinder(const Target& target, Progress& progress, FoldedWarnings& warnings);

  // Each of these three returns null if there is no such file. It then warns of any file that was
  // in the right place and could not be used.

  // The module's separate debug file. One with DWARF is preferred to one with only symbols.
  std::unique_ptr<ElfFile> debug_file(const ModuleBuild& module);
  // A copy of a module whose own file is missing.
  std::unique_ptr<ElfFile> executable(const ModuleBuild& module);
  // The file into which dwz moved what `owner` shares with other modules, by the name and build id
  // that `owner` records. Here a missing file gets a warning too.
  std::unique_ptr<ElfFile> dwz_file(const ElfFile& owner, const std::string& name,
                                    const std::string& build_id);

  // Where split DWARF may be, best first. `owner` is the file with the skeletons. Only a unit's id
  // tells whether such a file is the right one, so the caller must check.
  std::vector<std::string> package_places(const std::string& module, const ElfFile& owner) const;
  std::vector<std::string> dwo_places(const std::string& module, const ElfFile& owner,
                                      const std::string& build_folder,
                                      const std::string& name) const;

 private:
  class Search;
  struct SymbolFile {
    std::string path;
    FileIdentity module;  // The one that the debugger uses it for, if the debugger says.
    std::string build_id;
    std::vector<Elf64_Phdr> segments;
  };

  void try_symbol_files(Search& search, const ModuleBuild& module);
  void try_debug_link(Search& search, const ModuleBuild& module) const;
  void try_build_id(Search& search, const std::string& build_id, std::string_view suffix) const;
  void try_servers(Search& search, Download what, const std::string& build_id,
                   const std::string& name);
  // A path of the target's machine, under the sysroot and then on this machine.
  std::vector<std::string> under_each_root(const std::string& path) const;

  Progress& progress_;
  FoldedWarnings& warnings_;
  std::string sysroot_;
  bool may_download_ = false;
  std::vector<std::string> folders_;
  std::vector<SymbolFile> symbol_files_;
};

// The usual complaints about a debug file, for FoldedWarnings.
std::string complaint_of_damage(std::string_view reason);
std::string complaint_of_failed_open(const std::string& path);
inline constexpr const char* kComplaintOfOtherBuild =
    "is from another build, so its debug info is not used; replace it with the one that was made "
    "with the loaded code";

}  // namespace inspector
