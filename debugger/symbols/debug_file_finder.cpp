#include "debugger/symbols/debug_file_finder.h"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <functional>
#include <set>
#include <utility>
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

constexpr const char* kDebugFolder = "/usr/lib/debug";

FileIdentity identity_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

bool is_same_file(const std::string& one, const std::string& other) {
  const auto identity = identity_of(one);
  return identity && identity == identity_of(other);
}

void add_once(std::vector<std::string>& list, std::string path) {
  if (std::ranges::find(list, path) == list.end()) list.push_back(std::move(path));
}

// The path with its symbolic links resolved, and as it is written: neighbours may be at either.
std::vector<std::string> spellings_of(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  std::vector<std::string> paths;
  if (realpath(path.c_str(), buffer.data()) != nullptr) paths.emplace_back(buffer.data());
  add_once(paths, path);
  return paths;
}

}  // namespace

// Tries one place after another until a file will do, and remembers why the others would not.
class DebugFileFinder::Search {
 public:
  using Test = std::function<bool(const ElfFile&)>;

  // `is_complete` ends the search. A file that fails it but has symbols is kept as a second best.
  Search(std::string build_id, Test is_complete)
      : build_id_(std::move(build_id)), is_complete_(std::move(is_complete)) {}

  bool is_over() const { return found_ != nullptr && is_complete_(*found_); }

  // `belongs` decides only if there is no build id to go by.
  void try_file(const std::string& path, const Test& belongs = nullptr) {
    if (is_over() || access(path.c_str(), F_OK) != 0) return;
    for (const auto& [other, complaint] : refused_) {
      if (is_same_file(path, other)) return;
    }
    auto file = ElfFile::open(path);
    if (file == nullptr) {
      refused_.emplace_back(path, complaint_of_failed_open(path));
    } else if (!file->has_section(".shstrtab") && !file->has_section(".strtab")) {
      refused_.emplace_back(path, complaint_of_damage("it is cut off"));
    } else if (build_id_.empty() ? !belongs || !belongs(*file) : file->build_id() != build_id_) {
      refused_.emplace_back(path, kComplaintOfOtherBuild);
    } else if (is_complete_(*file) || (found_ == nullptr && file->has_section(".symtab"))) {
      found_ = std::move(file);
    }
  }

  bool has_refused_any() const { return !refused_.empty(); }

  std::unique_ptr<ElfFile> finish(FoldedWarnings& warnings) {
    if (is_over()) refused_.clear();
    for (const auto& [path, complaint] : refused_) warnings.add(path, complaint);
    return std::move(found_);
  }

 private:
  std::string build_id_;
  Test is_complete_;
  std::unique_ptr<ElfFile> found_;
  std::vector<std::pair<std::string, std::string>> refused_;
};

DebugFileFinder::DebugFileFinder(const Target& target, Progress& progress, FoldedWarnings& warnings)
    : progress_(progress), warnings_(warnings), sysroot_(target.sysroot()) {
  DebugFileHints hints = target.debug_file_hints();
  may_download_ = hints.may_download;
  hints.folders.emplace_back(kDebugFolder);
  for (const std::string& folder : hints.folders) {
    for (const std::string& place : under_each_root(folder)) add_once(folders_, place);
  }
  if (hints.symbol_files.empty()) return;
  // GDB lists the modules themselves among its symbol files.
  std::set<FileIdentity> modules;
  for (const Module& module : target.modules()) modules.insert(identity_of(module.path));
  for (const auto& [module_path, path] : hints.symbol_files) {
    if (const auto file = modules.contains(identity_of(path)) ? nullptr : ElfFile::open(path)) {
      symbol_files_.push_back({path, identity_of(module_path), file->build_id(), file->segments()});
    }
  }
}

std::vector<std::string> DebugFileFinder::under_each_root(const std::string& path) const {
  if (sysroot_.empty() || !path.starts_with('/')) return {path};
  return {sysroot_ + path, path};
}

void DebugFileFinder::try_symbol_files(Search& search, const ModuleBuild& module) {
  const FileIdentity identity = identity_of(module.path);
  for (const SymbolFile& file : symbol_files_) {
    const bool has_id = !module.build_id.empty();
    const bool fits =
        file.build_id == module.build_id && (has_id || same_layout(file.segments, module.segments));
    // A file that the debugger uses for this very module is tried even if it does not fit, so that
    // it gets its warning. A layout alone proves too little to take another module's file.
    if ((file.module && file.module == identity) || (fits && (has_id || !file.module))) {
      search.try_file(file.path, [fits](const ElfFile&) { return fits; });
    }
  }
}

void DebugFileFinder::try_build_id(Search& search, const std::string& build_id,
                                   std::string_view suffix) const {
  if (build_id.size() < 2) return;
  std::string digits;
  for (const unsigned char byte : build_id) digits += fmt::format("{:02x}", byte);
  for (const std::string& folder : folders_) {
    search.try_file(
        fmt::format("{}/.build-id/{}/{}{}", folder, digits.substr(0, 2), digits.substr(2), suffix));
  }
}

void DebugFileFinder::try_debug_link(Search& search, const ModuleBuild& module) const {
  GElf_Word checksum = 0;
  const char* link =
      module.file != nullptr ? dwelf_elf_gnu_debuglink(module.file->elf(), &checksum) : nullptr;
  if (link == nullptr || search.is_over()) return;
  std::vector<std::string> places;
  for (const std::string& path : spellings_of(module.path)) {
    const std::string own = folder_of(path);
    places.insert(places.end(), {own, own + "/.debug"});
    const std::string in_root = own.starts_with(sysroot_) ? own.substr(sysroot_.size()) : own;
    for (const std::string& folder : folders_) places.push_back(folder + in_root);
  }
  places.insert(places.end(), folders_.begin(), folders_.end());
  for (const std::string& place : places) {
    const std::string path = fmt::format("{}/{}", place, link);
    if (is_same_file(path, module.path)) continue;  // A debug file may have its module's name.
    search.try_file(path, [&](const ElfFile& file) { return file.checksum() == checksum; });
  }
}

void DebugFileFinder::try_servers(Search& search, Download what, const std::string& build_id,
                                  const std::string& name) {
  if (search.is_over() || !may_download_) return;
  search.try_file(download(what, build_id, name, progress_, warnings_));
}

std::unique_ptr<ElfFile> DebugFileFinder::debug_file(const ModuleBuild& module) {
  Search search(module.build_id, &ElfFile::has_dwarf);
  try_symbol_files(search, module);
  try_build_id(search, module.build_id, ".debug");
  try_debug_link(search, module);
  try_servers(search, Download::kDebugInfo, module.build_id, module.path);
  return search.finish(warnings_);
}

std::unique_ptr<ElfFile> DebugFileFinder::executable(const ModuleBuild& module) {
  Search search(module.build_id, [](const ElfFile& file) { return file.has_section(".text"); });
  try_build_id(search, module.build_id, "");
  try_servers(search, Download::kExecutable, module.build_id, module.path);
  return search.finish(warnings_);
}

std::unique_ptr<ElfFile> DebugFileFinder::dwz_file(const ElfFile& owner, const std::string& name,
                                                   const std::string& build_id) {
  // If the modules have only strings in common, the file has no .debug_info.
  Search search(build_id, [](const ElfFile&) { return true; });
  std::vector<std::string> places;
  if (name.starts_with('/')) places = under_each_root(name);
  for (const std::string& path : spellings_of(owner.path())) {
    if (!name.starts_with('/')) places.push_back(folder_of(path) + '/' + name);
    places.push_back(folder_of(path) + '/' + file_name_of(name));
  }
  // A debug package that was unpacked elsewhere still names /usr/lib/debug/.dwz/.
  if (const std::size_t tail = name.find("/.dwz/"); tail != std::string::npos) {
    for (const std::string& folder : folders_) places.push_back(folder + name.substr(tail));
  }
  for (const std::string& place : places) {
    if (!is_same_file(place, owner.path())) search.try_file(place);
  }
  try_build_id(search, build_id, ".debug");
  try_servers(search, Download::kDebugInfo, build_id, name);
  if (!search.is_over() && !search.has_refused_any()) {
    warnings_.add(places.front(),
                  "is missing, so the types and names that dwz moved into it are not known; "
                  "install the debug package that has it");
  }
  return search.finish(warnings_);
}

std::vector<std::string> DebugFileFinder::package_places(const std::string& module,
                                                         const ElfFile& owner) const {
  std::vector<std::string> places;
  for (const std::string& file : {module, owner.path()}) {
    for (const std::string& path : spellings_of(file)) {
      add_once(places, path + ".dwp");
      if (path.ends_with(".debug")) add_once(places, path.substr(0, path.rfind('.')) + ".dwp");
    }
  }
  for (const std::string& folder : folders_) {
    add_once(places, fmt::format("{}/{}.dwp", folder, file_name_of(module)));
  }
  return places;
}

std::vector<std::string> DebugFileFinder::dwo_places(const std::string& module,
                                                     const ElfFile& owner,
                                                     const std::string& build_folder,
                                                     const std::string& name) const {
  const std::string built_as =
      name.starts_with('/') || build_folder.empty() ? name : build_folder + '/' + name;
  std::vector<std::string> places = under_each_root(built_as);
  std::vector<std::string> folders;
  for (const std::string& file : {module, owner.path()}) {
    for (const std::string& path : spellings_of(file)) add_once(folders, folder_of(path));
  }
  folders.insert(folders.end(), folders_.begin(), folders_.end());
  for (const std::string& folder : folders) {
    for (const std::string& tail : {built_as, name, file_name_of(name)}) {
      if (!tail.starts_with('/')) add_once(places, fmt::format("{}/{}", folder, tail));
    }
  }
  return places;
}

std::string complaint_of_damage(std::string_view reason) {
  return fmt::format("has debug info that cannot be read ({}); build or install it again", reason);
}

std::string complaint_of_failed_open(const std::string& path) {
  if (access(path.c_str(), R_OK) == 0) {
    return complaint_of_damage(fmt::format("it is no {} ELF file", kProcessorName));
  }
  return "may not be read by this user, so its debug info is not used; change its permissions";
}

}  // namespace inspector
