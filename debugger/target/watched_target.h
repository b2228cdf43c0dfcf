// Stands between a target and its readers, and records each read that fails. A reader that takes a
// missing word for zero can therefore not make a wrong answer look certain.
#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "debugger/target/forwarding_target.h"

namespace inspector {

class WatchedTarget final : public ForwardingTarget {
 public:
  explicit WatchedTarget(Target& target) { forward_to(target); }

  // Switches to the target of another stop, and forgets the failed reads. The earlier target may
  // already be destroyed.
  void watch(Target& target);
  // Takes over the other's failed reads of writable memory, which could hold a root.
  void adopt_gaps_in_data(const WatchedTarget& other);

  // Whether a read of a mapped file has failed, such as one of a module's headers.
  bool has_gap_in_a_file() const { return has_gap_in_a_file_ || has_died(); }

  std::size_t read(Address address, std::span<std::byte> into) const override;
  std::vector<std::string> blind_spots() const override;

 private:
  // The first address that could not be read, or 0: in writable memory, and in the rest.
  mutable std::atomic<Address> gap_in_data_ = 0;
  mutable std::atomic<Address> gap_in_constants_ = 0;
  mutable std::atomic<bool> has_gap_in_a_file_ = false;
};

// "process 4242 died while it was being read"
std::string describe_death(const Target& target);

}  // namespace inspector
