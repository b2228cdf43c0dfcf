// Reading the small files of /proc. It is safe in a pause: it takes no lock, calls no malloc, is no
// cancellation point, and leaves errno alone.
#pragma once

#include <span>

namespace libauto {

// Fills `text` with the start of the file and a 0. It is empty if the file cannot be read.
void read_proc_file(const char* path, std::span<char> text);

}  // namespace libauto
