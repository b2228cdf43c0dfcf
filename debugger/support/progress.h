// Long work reports its progress and checks for Ctrl-C through this. Front ends override the hooks.
#pragma once

#include <string_view>

#include "debugger/support/error.h"

namespace inspector {

class Progress {
 public:
  virtual ~Progress() = default;

  // Long loops call this every few milliseconds, only on the thread that runs the command.
  void step(std::string_view phase, double fraction_done) {
    if (interrupted()) throw Interrupted();
    show(phase, fraction_done);
  }

 protected:
  virtual bool interrupted() { return false; }
  virtual void show(std::string_view /*phase*/, double /*fraction_done*/) {}
};

}  // namespace inspector
