// Stands between a target and its readers, and records each read that fails. A reader that takes a
// missing word for zero can therefore not make a wrong answer look certain.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/target/target.h"

namespace inspector {

class WatchedTarget final : public Target {
 public:
  explicit WatchedTarget(Target& target) : target_(&target) {}

  // Switches to the target of another stop, and forgets the failed reads. The earlier target may
  // already be destroyed.
  void watch(Target& target);
  // Takes over the other's failed reads of writable memory, which could hold a root.
  void adopt_gaps_in_data(const WatchedTarget& other);

  // Whether a read of a mapped file has failed, such as one of a module's headers.
  bool has_gap_in_a_file() const { return has_gap_in_a_file_ || has_died(); }

  std::size_t read(Address address, std::span<std::byte> into) const override;
  std::vector<std::string> blind_spots() const override;

  std::string description() const override { return target_->description(); }
  std::size_t read_optional(Address address, std::span<std::byte> into) const override {
    return target_->read_optional(address, into);
  }
  const std::byte* view(AddressRange range) const override { return target_->view(range); }
  bool reads_in_parallel() const override { return target_->reads_in_parallel(); }
  const std::vector<Region>& regions() const override { return target_->regions(); }
  const std::vector<Module>& modules() const override { return target_->modules(); }
  const std::vector<Thread>& threads() const override { return target_->threads(); }
  std::vector<std::string> unreadable_registers() const override {
    return target_->unreadable_registers();
  }
  std::vector<std::string> warnings() const override { return target_->warnings(); }
  bool has_died() const override { return target_->has_died(); }
  std::string sysroot() const override { return target_->sysroot(); }
  DebugFileHints debug_file_hints() const override { return target_->debug_file_hints(); }
  std::optional<Address> evaluate(const std::string& expression) const override {
    return target_->evaluate(expression);
  }
  std::optional<std::uint32_t> frame_number(std::uint64_t os_id,
                                            Address frame_address) const override {
    return target_->frame_number(os_id, frame_address);
  }
  void write(Address address, std::span<const std::byte> bytes) override {
    target_->write(address, bytes);
  }

 private:
  Target* target_;
  // The first address that could not be read, or 0: in writable memory, and in the rest.
  mutable std::atomic<Address> gap_in_data_ = 0;
  mutable std::atomic<Address> gap_in_constants_ = 0;
  mutable std::atomic<bool> has_gap_in_a_file_ = false;
};

// "process 4242 died while it was being read"
std::string describe_death(const Target& target);

}  // namespace inspector
