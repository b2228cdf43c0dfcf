// The limits that a control group puts on the process, in version 1 or 2 of that interface.
#pragma once

#include <cstddef>

namespace libauto {

class Cgroup {
 public:
  // Finds the tightest limits of the process's group and of those above it. `membership` is the
  // text of /proc/self/cgroup. In a container the groups that it names may not exist below `mount`,
  // whose own files then hold the container's limits.
  void find_limits(const char* mount, const char* membership);

  // The CPU quota in whole processors, rounded up; 0 if there is none.
  unsigned processors() const { return processors_; }
  bool limits_memory() const { return memory_folder_[0] != '\0'; }
  // These two read their files again at each call, and give 0 for none.
  std::size_t memory_limit_bytes() const;
  // What all processes under that limit use, apart from the pages of files.
  std::size_t anonymous_bytes() const;

 private:
  static constexpr std::size_t kLongestPath = 400;

  void look_in(const char* folder);

  unsigned processors_ = 0;
  char memory_folder_[kLongestPath] = {};
};

// Filled in when the collector starts.
extern Cgroup own_cgroup;
void find_own_cgroup();

}  // namespace libauto
