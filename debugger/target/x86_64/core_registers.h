// Gathers the threads' registers from the notes of a core.
#pragma once

#include <sys/procfs.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/target/elf_image.h"
#include "debugger/target/target.h"
#include "debugger/target/x86_64/registers.h"

namespace inspector {

class CoreRegisters {
 public:
  // Starts another thread, and returns its general registers.
  std::vector<Register> add_thread(const elf_prstatus& status);
  // Takes every note in order, and keeps those about registers. Their bytes must outlive this.
  void add_note(const ElfNote& note);
  // Gives each thread its vector registers, and returns the classes of registers that the core
  // lacks. It needs the core's memory, where the processor's maker may have to be looked up.
  std::vector<std::string> complete(std::span<Thread> threads, const Target& core) const;

 private:
  struct Images {
    std::span<const std::byte> legacy;    // FXSAVE
    std::span<const std::byte> extended;  // XSAVE
  };

  std::vector<Images> images_;  // One for each thread.
  std::optional<XsaveLayout> layout_;
  bool is_from_gdb_ = false;
};

}  // namespace inspector
