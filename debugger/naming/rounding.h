// A collector does not keep the size that was asked for, only the size that it rounded that up to.
#pragma once

#include <algorithm>
#include <cstdint>

#include "debugger/heap/memory_cache.h"

namespace inspector {

// Whether an allocator could have rounded `asked` up to `given`, with a byte of padding.
inline bool could_be_rounding(std::uint64_t asked, std::uint64_t given) {
  if (given < asked) return false;
  const std::uint64_t step =
      given % kTargetPageBytes == 0 && asked >= kTargetPageBytes / 2 ? kTargetPageBytes : 16;
  return given - asked <= std::max(step, asked / 4);
}

// The same for glibc's malloc. Its sizes are 16n + 8, and it hands out a free chunk whole if what
// would be left of it is too small to use.
inline bool could_be_malloc_rounding(std::uint64_t asked, std::uint64_t given) {
  const std::uint64_t rounded = std::max<std::uint64_t>((asked + 7) / 16 * 16 + 8, 24);
  return asked != 0 && asked <= given && given <= rounded + 16;
}

}  // namespace inspector
