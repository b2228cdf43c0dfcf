// Reading the small files of /proc. It is safe in a pause: it takes no lock, calls no malloc, is no
// cancellation point, and leaves errno alone.
#pragma once

#include <span>

namespace libauto {

// Fills `text` with the start of the file and a 0. It is empty if the file cannot be read.
void read_proc_file(const char* path, std::span<char> text);

// For a file that is read in parts. The descriptor is negative if the file cannot be opened, and
// the other two accept that. Reading returns how many bytes it got.
int open_proc_file(const char* path);
std::size_t read_proc_file_at(int file, std::size_t offset, void* into, std::size_t bytes);
void close_proc_file(int file);

}  // namespace libauto
