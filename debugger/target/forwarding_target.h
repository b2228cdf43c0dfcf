// A base for targets that change a few of another target's answers and pass on the rest.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/target/target.h"

namespace inspector {

class ForwardingTarget : public Target {
 public:
  std::size_t read(Address address, std::span<std::byte> into) const override {
    return target_->read(address, into);
  }
  std::vector<std::string> blind_spots() const override { return target_->blind_spots(); }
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
  std::optional<int> local_id() const override { return target_->local_id(); }
  const Residency* residency_when_copied() const override {
    return target_->residency_when_copied();
  }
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

 protected:
  // Must be called before any other member.
  void forward_to(Target& target) { target_ = &target; }

 private:
  Target* target_ = nullptr;
};

}  // namespace inspector
