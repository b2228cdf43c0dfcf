#include "libauto/os/cgroup.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <span>
#include <string_view>

#include "libauto/os/environment.h"
#include "libauto/os/proc_files.h"

namespace libauto {

constinit Cgroup own_cgroup;

namespace {

std::string_view read_file(const char* folder, const char* name, std::span<char> text) {
  char path[512];
  std::snprintf(path, sizeof path, "%s/%s", folder, name);
  read_proc_file(path, text);
  return text.data();
}

// Removes the text up to the separator, and that too. Returns the text before it.
std::string_view take_until(char separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// 0 for each of the ways to say "no limit": "max", -1, and a number near the largest.
std::size_t number_in(std::string_view text) {
  std::size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number >> 60 == 0 ? number : 0;
}

std::size_t number_in_file(const char* folder, const char* name) {
  char text[32];
  return number_in(read_file(folder, name, text));
}

bool is_tighter(std::size_t limit, std::size_t other) {
  return limit != 0 && (other == 0 || limit < other);
}

// The kernel slows a group down hard above memory.high, so that counts as a limit too.
std::size_t memory_limit_in(const char* folder) {
  std::size_t tightest = 0;
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    const std::size_t limit = number_in_file(folder, name);
    if (is_tighter(limit, tightest)) tightest = limit;
  }
  return tightest;
}

std::size_t processors_in(const char* folder) {
  char text[48];
  std::string_view both = read_file(folder, "cpu.max", text);
  const bool is_version_2 = !both.empty();
  const std::size_t quota =
      is_version_2 ? number_in(take_until(' ', both)) : number_in_file(folder, "cpu.cfs_quota_us");
  if (quota == 0) return 0;
  const std::size_t period =
      is_version_2 ? number_in(both) : number_in_file(folder, "cpu.cfs_period_us");
  return period != 0 ? (quota + period - 1) / period : 0;
}

// Where below the mount the files for these controllers are; null if they hold no limit of ours.
// Version 2 names no controllers.
const char* hierarchy_of(std::string_view controllers) {
  if (controllers.empty()) return "";
  while (!controllers.empty()) {
    const std::string_view controller = take_until(',', controllers);
    if (controller == "memory") return "/memory";
    if (controller == "cpu") return "/cpu";
  }
  return nullptr;
}

}  // namespace

void Cgroup::look_in(const char* folder) {
  if (const std::size_t limit = memory_limit_in(folder);
      limit != 0 && is_tighter(limit, memory_limit_bytes())) {
    std::strcpy(memory_folder_, folder);
  }
  const std::size_t quota = std::min<std::size_t>(processors_in(folder), ~0U);
  if (is_tighter(quota, processors_)) processors_ = static_cast<unsigned>(quota);
}

void Cgroup::find_limits(const char* mount, const char* membership) {
  const auto look_up_from = [&](const char* hierarchy, std::string_view group) {
    if (group.ends_with('/')) group.remove_suffix(1);
    for (;; group = group.substr(0, group.rfind('/'))) {
      char folder[kLongestPath];
      const int length = std::snprintf(folder, sizeof folder, "%s%s%.*s", mount, hierarchy,
                                       static_cast<int>(group.size()), group.data());
      if (length < static_cast<int>(sizeof folder)) look_in(folder);
      if (!group.starts_with('/')) return;
    }
  };
  bool has_looked_in_mount = false;
  for (std::string_view lines = membership; !lines.empty();) {
    std::string_view line = take_until('\n', lines);
    take_until(':', line);
    if (const char* hierarchy = hierarchy_of(take_until(':', line))) {
      look_up_from(hierarchy, line);
      has_looked_in_mount |= *hierarchy == '\0';
    }
  }
  if (!has_looked_in_mount) look_up_from("", "");
}

std::size_t Cgroup::memory_limit_bytes() const {
  return limits_memory() ? memory_limit_in(memory_folder_) : 0;
}

std::size_t Cgroup::anonymous_bytes() const {
  if (!limits_memory()) return 0;
  char text[1536];
  for (std::string_view lines = read_file(memory_folder_, "memory.stat", text); !lines.empty();) {
    std::string_view line = take_until('\n', lines);
    const std::string_view key = take_until(' ', line);
    if (key == "anon" || key == "total_rss") return number_in(line);
  }
  return 0;
}

void find_own_cgroup() {
  // This is static because the first zone may be made on a small stack.
  static char membership[4096];
  read_proc_file("/proc/self/cgroup", membership);
  const char* mount = text_from_environment("AUTO_CGROUP_ROOT");
  own_cgroup.find_limits(mount != nullptr ? mount : "/sys/fs/cgroup", membership);
}

}  // namespace libauto
