// What only a terminal gets: a line of progress, and colour.
#pragma once

#include <chrono>

#include "debugger/support/progress.h"

namespace inspector {

// The file descriptor is a terminal that can show colour, and NO_COLOR is not set.
bool takes_colour(int file);

// Once work has taken a while, shows a line on `file`, if that is a terminal. Erases it at the end.
class ProgressLine : public Progress {
 public:
  explicit ProgressLine(int file);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() override;

 protected:
  void show(std::string_view phase, double fraction_done) override;

 private:
  void replace_line(std::string_view text) const;

  int file_;
  bool on_terminal_;
  bool line_is_shown_ = false;
  std::chrono::steady_clock::time_point next_showing_;
};

}  // namespace inspector
