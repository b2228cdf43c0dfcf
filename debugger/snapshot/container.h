// A snapshot file around its payload: a plain header, then one zstd frame with a checksum.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "debugger/support/flat_array.h"
#include "debugger/support/output_file.h"
#include "debugger/support/progress.h"

namespace inspector::snapshot {

// The payload is the parts, one after another.
void pack(OutputFile& file, std::span<const std::span<const std::byte>> parts,
          unsigned thread_count, Progress& progress);

// Returns only a payload whose length and checksum are right. Errors do not name the file.
FlatArray<std::byte> unpack(const std::string& path, Progress& progress);

}  // namespace inspector::snapshot
