// AddressSanitizer moves variables to frames in a "fake stack": a header, a table of flags, and an
// equal share for each size of frame. A frame in use starts with a magic number.
#pragma once

#include <optional>

#include "debugger/target/target.h"

namespace inspector::auto_heap {

class FakeStack {
 public:
  FakeStack(const Target& target, Address address) : target_(target) {
    const auto share_log = target.read_value<std::uint64_t>(address + kSizeCount * kWordBytes);
    if (!share_log || *share_log < 16 || *share_log > 28) return;
    share_log_ = *share_log;
    frames_.begin = address + kHeaderBytes + (std::uint64_t{2} << (share_log_ - kSmallestFrameLog));
    frames_.end = frames_.begin + (kSizeCount << share_log_);
  }

  bool is_readable() const { return !frames_.empty(); }

  std::optional<AddressRange> frame_at(Address address) const {
    if (!frames_.contains(address)) return std::nullopt;
    const std::uint64_t offset = address - frames_.begin;
    const std::uint64_t bytes = std::uint64_t{1} << (kSmallestFrameLog + (offset >> share_log_));
    const Address frame = frames_.begin + offset / bytes * bytes;
    if (target_.read_value<std::uint64_t>(frame) != kFrameMagic) return std::nullopt;
    return AddressRange{frame + kFrameHeaderBytes, frame + bytes};
  }

 private:
  static constexpr std::uint64_t kSizeCount = 11;
  static constexpr std::uint64_t kSmallestFrameLog = 6;
  static constexpr std::uint64_t kHeaderBytes = 4096;
  static constexpr std::uint64_t kFrameHeaderBytes = 32;
  static constexpr std::uint64_t kFrameMagic = 0x41b58ab3;

  const Target& target_;
  std::uint64_t share_log_ = 0;
  AddressRange frames_;
};

}  // namespace inspector::auto_heap
