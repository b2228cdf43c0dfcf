// How far the process is from the most memory that it may use: its control group's limit, or
// AUTO_MEMORY_LIMIT. Nothing fails here at that limit. The policy only tries to stay below it.
//
// Threads update these figures without a lock. A race makes a collection a little early or late.
#pragma once

#include <cstdint>

#include "libauto/os/memory.h"
#include "libauto/os/waiting.h"

namespace libauto {

class MemoryLimit {
 public:
  MemoryLimit();

  bool exists() const { return peek(limit_bytes_) != 0; }
  // `process_bytes` is the anonymous memory of the whole process.
  void note_resident(std::size_t process_bytes, Nanoseconds time);

  // These three need a limit. We aim an eighth below it, to leave room for the program's code, for
  // what the kernel charges to it, and for what is allocated before a collection ends.
  std::int64_t room_bytes() const { return below(peek(limit_bytes_) / 8); }
  bool is_near() const { return below(peek(limit_bytes_) / 2) < 0; }
  bool is_all_but_reached() const { return below(peek(limit_bytes_) / 16) < 0; }

 private:
  std::int64_t below(std::size_t margin) const {
    return static_cast<std::int64_t>(peek(limit_bytes_) - margin - peek(used_bytes_));
  }

  bool follows_cgroup_ = false;
  std::size_t limit_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t others_bytes_ = 0;  // Used by the other processes of the group.
  Nanoseconds next_reading_ = 0;
};

}  // namespace libauto
