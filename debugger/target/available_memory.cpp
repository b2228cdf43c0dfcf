#include "debugger/target/available_memory.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>

#include "debugger/support/file.h"

namespace inspector {
namespace {

// The number after `label` in a file. Nothing for "max", which means no limit.
std::optional<std::uint64_t> read_number(const std::string& path, const std::string& label = "") {
  const std::string text = read_text_file(path).value_or("");
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  const char* digits = text.c_str() + at + label.size();
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(digits, &end, 10);
  return end != digits ? std::optional(number) : std::nullopt;
}

// The least room in a control group and in the groups around it. Only anonymous memory counts as
// used, because the kernel can drop a group's page cache.
std::uint64_t room_in(const std::string& mount, std::string group, const std::string& limit_file,
                      const std::string& use_label) {
  std::uint64_t least = ~std::uint64_t{0};
  for (;; group.erase(group.rfind('/'))) {
    if (const auto limit = read_number(mount + group + "/" + limit_file)) {
      const std::uint64_t used = read_number(mount + group + "/memory.stat", use_label).value_or(0);
      least = std::min(least, *limit - std::min(*limit, used));
    }
    if (group.find('/') == std::string::npos) return least;
  }
}

}  // namespace

std::uint64_t available_memory_bytes(const std::string& root) {
  std::uint64_t bytes = read_number(root + "/proc/meminfo", "MemAvailable:").value_or(0) << 10;
  std::istringstream groups(read_text_file(root + "/proc/self/cgroup").value_or(""));
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) {
      bytes = std::min(bytes, room_in(root + "/sys/fs/cgroup", group, "memory.max", "anon "));
    } else if (line.find(":memory:") != std::string::npos) {
      bytes = std::min(bytes, room_in(root + "/sys/fs/cgroup/memory", group,
                                      "memory.limit_in_bytes", "total_rss "));
    }
  }
  return bytes;
}

}  // namespace inspector
