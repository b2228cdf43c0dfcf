#include "debugger/target/watched_target.h"

#include <fmt/core.h>

#include "debugger/support/address_ranges.h"

namespace inspector {
namespace {

void keep_first(std::atomic<Address>& gap, Address address) {
  Address none = 0;
  gap.compare_exchange_strong(none, address);
}

}  // namespace

void WatchedTarget::watch(Target& target) {
  forward_to(target);
  gap_in_data_ = 0;
  gap_in_constants_ = 0;
  has_gap_in_a_file_ = false;
}

void WatchedTarget::adopt_gaps_in_data(const WatchedTarget& other) {
  keep_first(gap_in_data_, other.gap_in_data_);
}

std::size_t WatchedTarget::read(Address address, std::span<std::byte> into) const {
  const std::size_t count = ForwardingTarget::read(address, into);
  if (count == into.size()) return count;
  // Readers follow words that only look like pointers. Where the program has no memory either,
  // nothing was missed.
  const Region* region = covering(regions(), address + count);
  if (region != nullptr && region->is_ordinary_memory()) {
    keep_first(region->writable ? gap_in_data_ : gap_in_constants_, address + count);
    if (region->name.starts_with('/')) has_gap_in_a_file_ = true;
  }
  return count;
}

std::vector<std::string> WatchedTarget::blind_spots() const {
  if (has_died()) return {describe_death(*this)};
  const Address gap = gap_in_data_ != 0 ? gap_in_data_ : gap_in_constants_;
  if (gap == 0) return {};
  return {fmt::format("the memory at {} cannot be read from {}", hex(gap), description())};
}

std::string describe_death(const Target& target) {
  return target.description() + " died while it was being read";
}

}  // namespace inspector
