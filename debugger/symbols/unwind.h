// Walks a thread's stack by the modules' call frame information, through signal handlers too.
#pragma once

#include <vector>

#include "debugger/symbols/expression.h"

namespace inspector {

class ModuleSet;

// One machine frame. Calls that were inlined into it are not frames here.
struct Frame {
  Address pc = 0;
  bool pc_is_return_address = false;
  bool is_signal_frame = false;
  // From its stack pointer to its canonical frame address; empty if it cannot be unwound.
  AddressRange stack;
  RegisterValues registers;
  // Where each of its registers is now: still in the register, or saved by an inner frame.
  std::array<Place, dwarf_register::kGeneralCount> homes;

  // An address within the instruction that it is at.
  Address instruction() const { return pc_is_return_address ? pc - 1 : pc; }
};

// Innermost first. Ends at the first frame without rules: it never guesses.
std::vector<Frame> unwind(ModuleSet& modules, const std::vector<Register>& registers);

}  // namespace inspector
