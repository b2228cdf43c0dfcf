#include "debugger/front_end/stop_signals.h"

#include <charconv>
#include <csignal>
#include <cstring>

#include "libauto/format/published_heap.h"

namespace inspector {
namespace {

std::string name_of(std::uint32_t number) {
  if (number == 0 || number >= NSIG) return {};
  // We never pass these on, even if a damaged heap names one: a crash must stop the debugger.
  for (const std::uint32_t fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    if (number == fault) return {};
  }
  const char* short_name = number == SIGIO ? "IO" : sigabbrev_np(static_cast<int>(number));
  return "SIG" + (short_name != nullptr ? short_name : std::to_string(number));
}

}  // namespace

std::vector<std::string> usual_stop_signals() {
  return {name_of(libauto::format::kDefaultStopSignal), name_of(SIGPWR), name_of(SIGXCPU)};
}

std::string published_stop_signal(std::string_view header) {
  using libauto::format::PublishedHeap;
  static_assert(offsetof(PublishedHeap, stop_signal) + sizeof(std::uint32_t) ==
                kPublishedHeaderBytes);
  if (header.size() != kPublishedHeaderBytes) return {};
  PublishedHeap heap{};
  std::memcpy(&heap, header.data(), header.size());
  return heap.magic == libauto::format::kMagic ? name_of(heap.stop_signal) : "";
}

std::string configured_stop_signal(std::string_view entry) {
  constexpr std::string_view kLead = "AUTO_STOP_SIGNAL=";
  if (!entry.starts_with(kLead)) return {};
  std::uint32_t number = 0;
  std::from_chars(entry.data() + kLead.size(), entry.data() + entry.size(), number);
  return name_of(number);
}

}  // namespace inspector
