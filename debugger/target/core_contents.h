// Parses the headers and notes of an ELF core. It opens no other file.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "debugger/target/loaded_images.h"
#include "debugger/target/target.h"
#include "debugger/target/x86_64/core_registers.h"

namespace inspector {

inline constexpr std::uint64_t kMaxCoreMappings = 1 << 22;
inline constexpr std::uint64_t kMaxCoreThreads = 1 << 17;

struct CoreSegment {
  AddressRange range;
  std::uint32_t flags = 0;           // PF_R, PF_W, PF_X.
  std::uint64_t dumped_bytes = 0;    // From its start; the writer left out the rest on purpose.
  std::span<const std::byte> bytes;  // Fewer than dumped_bytes where the file is cut off.
};

struct CoreContents {
  std::vector<CoreSegment> segments;  // Sorted, and they do not overlap.
  std::vector<FileMapping> files;     // Likewise.
  std::vector<Thread> threads;
  CoreRegisters registers;  // Until it has completed them, the threads lack vector registers.
  Address entry_point = 0;
  std::uint64_t expected_bytes = 0;  // The size of the file according to its headers.
};

// Throws Error, calling the file `name`.
CoreContents parse_core(std::span<const std::byte> image, const std::string& name);

}  // namespace inspector
