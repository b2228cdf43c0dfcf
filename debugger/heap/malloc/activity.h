// What the threads show of a call of malloc that is under way.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace inspector::glibc {

struct Activity {
  // Whether a thread has stopped in or near malloc's code. In a program with one thread malloc
  // takes no lock, so nothing else tells.
  bool may_be_inside_malloc = false;
  // The registers of those threads; nothing if the registers of some thread are unknown.
  std::optional<std::vector<std::uint64_t>> registers;
};

}  // namespace inspector::glibc
