#include "debugger/analysis/symbol_cache.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

namespace inspector {
namespace {

// A script may start any number of programs, and each entry holds its files open.
constexpr std::size_t kMostEntries = 4;

// Equal for targets that have the same files at the same addresses. A script may rebuild a program
// between two runs, so a path alone is not enough.
std::string loaded_files(const Target& target) {
  std::string text = target.sysroot();
  for (const Module& module : target.modules()) {
    struct stat file = {};
    stat(module.path.c_str(), &file);
    text += fmt::format("\n{} {} {} {} {} {}.{}", module.path, module.base, module.file_matches,
                        file.st_dev, file.st_ino, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return text;
}

}  // namespace

std::shared_ptr<WatchedSymbols> SymbolCache::symbols_for(Target& target) {
  std::string key = loaded_files(target);
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const auto& entry) {
    return entry.first == key && entry.second.use_count() == 1;
  });
  if (found != entries_.end()) {
    found->second->target.watch(target);
    std::rotate(found, found + 1, entries_.end());
  } else {
    if (entries_.size() == kMostEntries) entries_.erase(entries_.begin());
    entries_.emplace_back(std::move(key), std::make_shared<WatchedSymbols>(target));
  }
  return entries_.back().second;
}

void SymbolCache::forget(const WatchedSymbols& symbols) {
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.get() == &symbols; });
}

}  // namespace inspector
