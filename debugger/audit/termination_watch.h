// Makes SIGTERM and SIGHUP end an audit as Ctrl-C does: by unwinding, so that the program is ended,
// the socket is removed and the reports are written. CI systems send them when a job runs too long.
#pragma once

#include <array>
#include <csignal>
#include <string_view>

#include "debugger/support/forwarded_progress.h"

namespace inspector::audit {

// There may be one at a time. A step throws Interrupted once either signal has come.
class TerminationWatch final : public ForwardedProgress {
 public:
  explicit TerminationWatch(Progress& shown);
  TerminationWatch(const TerminationWatch&) = delete;
  ~TerminationWatch() override;

  // "SIGTERM" or "SIGHUP"; empty if neither has come.
  static std::string_view signal_name();

 private:
  bool interrupted() override { return !signal_name().empty(); }

  static constexpr std::array kSignals = {SIGTERM, SIGHUP};

  std::array<struct sigaction, kSignals.size()> earlier_{};
};

}  // namespace inspector::audit
