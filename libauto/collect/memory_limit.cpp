#include "libauto/collect/memory_limit.h"

#include <algorithm>

#include "libauto/os/cgroup.h"
#include "libauto/os/environment.h"

namespace libauto {
namespace {

// The group's files take longer to read than the process's own size, and change more slowly.
constexpr Nanoseconds kCgroupInterval = 100 * kMillisecond;
constexpr std::uint64_t kNotSet = ~std::uint64_t{0};

}  // namespace

MemoryLimit::MemoryLimit() {
  const std::uint64_t chosen = number_from_environment("AUTO_MEMORY_LIMIT", kNotSet);
  follows_cgroup_ = chosen == kNotSet;
  limit_bytes_ =
      follows_cgroup_ ? own_cgroup.memory_limit_bytes() : std::min(chosen, kAddressSpaceBytes);
}

void MemoryLimit::note_resident(std::size_t process_bytes, Nanoseconds time) {
  if (!exists() || process_bytes == 0) return;
  if (follows_cgroup_ && time >= peek(next_reading_)) {
    poke(next_reading_, time + kCgroupInterval);
    // The limit may have been lifted, and may come back, so we go on reading it.
    const std::size_t limit = own_cgroup.memory_limit_bytes();
    poke(limit_bytes_, limit != 0 ? limit : kAddressSpaceBytes);
    const std::size_t group_bytes = own_cgroup.anonymous_bytes();
    poke(others_bytes_, group_bytes - std::min(group_bytes, process_bytes));
  }
  poke(used_bytes_, process_bytes + peek(others_bytes_));
}

}  // namespace libauto
