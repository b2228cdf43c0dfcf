// An ELF core file, written by the kernel or by gcore, plain or compressed with zstd.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector {

struct CoreOptions {
  std::string path;
  std::string program;  // Where the program is now, if it has moved.
  std::string sysroot;  // The folder that stands for "/" of the machine that wrote the core.
};

// Throws Error if it is no core. What a cut-off core lacks cannot be read, and is in warnings().
std::unique_ptr<Target> open_core_file(const CoreOptions& options, Progress* progress = nullptr);
// The same for an uncompressed core in memory, which must outlive the target.
std::unique_ptr<Target> open_core_image(std::span<const std::byte> image,
                                        const CoreOptions& options);

}  // namespace inspector
