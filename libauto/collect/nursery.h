// When a thread collects its local blocks, and when it makes the survivors global.
#pragma once

#include <algorithm>

#include "libauto/os/memory.h"

namespace libauto {

// `share` is how much the thread may keep in local blocks, garbage included.
class Nursery {
 public:
  // The thread allocates a multiple of what usually survives, so that tracing stays a small part of
  // its time. It allocates no more than that, so that a program with few survivors stays in its
  // cache. But each collection scans the whole stack, so a deep stack always earns it more.
  bool is_due(std::size_t share) const {
    const std::size_t room = share - std::min(share, kept_bytes_);
    const std::size_t wanted = std::min({kAllocatedPerSurvivor * usual_survivors_, room, kLargest});
    return allocated_bytes >= std::max({wanted, kSmallest, stack_bytes / 2});
  }

  // Survivors stay local, where stores into them are cheap, until they crowd out new blocks or have
  // been traced so often that they are likely to last.
  bool should_promote(std::size_t surviving_bytes, std::size_t share) const {
    return surviving_bytes > std::clamp(share / 2, kSmallest / 2, kLargest / 2) ||
           (surviving_bytes > kSmallest / 2 && times_kept_ >= kMostTimesKept);
  }

  void collected(std::size_t surviving_bytes, bool promoted) {
    const bool is_lasting = surviving_bytes > kSmallest / 2 && surviving_bytes >= kept_bytes_;
    times_kept_ = is_lasting && !promoted ? times_kept_ + 1 : 0;
    usual_survivors_ = std::max(surviving_bytes, usual_survivors_ - usual_survivors_ / 4);
    kept_bytes_ = promoted ? 0 : surviving_bytes;
    allocated_bytes = 0;
  }

  // All of its blocks were made global.
  void emptied() { allocated_bytes = kept_bytes_ = times_kept_ = 0; }

  std::size_t allocated_bytes = 0;  // Since the last collection.
  std::size_t stack_bytes = 0;      // What the last collection scanned.

 private:
  static constexpr std::size_t kSmallest = 512 * kKiB;
  static constexpr std::size_t kLargest = 32 * kMiB;  // Bounds a local collection's time.
  static constexpr std::size_t kAllocatedPerSurvivor = 32;
  static constexpr std::size_t kMostTimesKept = 3;

  std::size_t kept_bytes_ = 0;
  std::size_t usual_survivors_ = 0;
  std::size_t times_kept_ = 0;
};

}  // namespace libauto
