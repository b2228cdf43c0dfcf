// A Progress for a long-lived object to keep. It reports to whichever command is now running.
#pragma once

#include <string_view>

#include "debugger/support/progress.h"

namespace inspector {

class ForwardedProgress : public Progress {
 public:
  Progress* destination = nullptr;

 private:
  void show(std::string_view phase, double fraction_done) override {
    if (destination != nullptr) destination->step(phase, fraction_done);
  }
};

}  // namespace inspector
