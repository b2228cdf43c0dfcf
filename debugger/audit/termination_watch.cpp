#include "debugger/audit/termination_watch.h"

#include <atomic>

namespace inspector::audit {
namespace {

std::atomic<int> g_signal = 0;

}  // namespace

TerminationWatch::TerminationWatch(Progress& shown) {
  destination = &shown;
  g_signal = 0;
  struct sigaction action {};
  action.sa_handler = [](int signal) { g_signal = signal; };
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &earlier_[i]);
    // Under nohup the signal must stay ignored, also for the program that inherits the setting.
    if (earlier_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
  }
}

TerminationWatch::~TerminationWatch() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &earlier_[i], nullptr);
}

std::string_view TerminationWatch::signal_name() {
  const int signal = g_signal;
  return signal == 0 ? "" : signal == SIGTERM ? "SIGTERM" : "SIGHUP";
}

}  // namespace inspector::audit
