#include "debugger/support/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <utility>

namespace inspector {
namespace {

using namespace std::chrono_literals;

bool is_capable_terminal(int file) {
  const char* kind = std::getenv("TERM");
  return isatty(file) != 0 && (kind == nullptr || std::strcmp(kind, "dumb") != 0);
}

}  // namespace

bool takes_colour(int file) {
  const char* refusal = std::getenv("NO_COLOR");
  return is_capable_terminal(file) && (refusal == nullptr || *refusal == '\0');
}

ProgressLine::ProgressLine(int file)
    : file_(file),
      on_terminal_(is_capable_terminal(file)),
      next_showing_(std::chrono::steady_clock::now() + 300ms) {}

ProgressLine::~ProgressLine() {
  if (line_is_shown_) replace_line("");
}

void ProgressLine::show(std::string_view phase, double fraction_done) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (phase.empty()) {
    if (std::exchange(line_is_shown_, false)) replace_line("");
    next_showing_ = now + 300ms;
  }
  if (now < next_showing_) return;
  next_showing_ = now + 100ms;
  line_is_shown_ = true;
  replace_line(fmt::format("{}: {}%", phase, static_cast<int>(fraction_done * 100)));
}

void ProgressLine::replace_line(std::string_view text) const {
  const std::string line = fmt::format("\r\x1b[K{}", text);
  // Progress that cannot be shown is no reason to stop the work.
  [[maybe_unused]] const ssize_t written = write(file_, line.data(), line.size());
}

}  // namespace inspector
