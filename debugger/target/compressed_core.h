// Unpacks a core that systemd-coredump compressed.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "debugger/support/file.h"
#include "debugger/support/progress.h"

namespace inspector {

inline constexpr std::uint64_t kMaxUnpackedCoreBytes = std::uint64_t{1} << 40;

bool is_zstd(std::span<const std::byte> bytes);

// Unpacks into a sparse file without a name, in $TMPDIR or /var/tmp, which goes with the mapping. A
// stream that is cut off gives what it has. Throws Error.
MappedFile unpack_core(std::span<const std::byte> compressed, const std::string& name,
                       Progress* progress);

}  // namespace inspector
