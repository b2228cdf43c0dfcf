// A Progress that a long-lived object can keep, while those that it reports to come and go.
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
