// Connects a fuzz target to libFuzzer.
#include "tests/fuzz/fuzz_target.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try_input(data, size);
  return 0;
}
