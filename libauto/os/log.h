// Lines for standard error. They bypass stdio and malloc, whose locks a stopped thread may hold.
#pragma once

#include <cstdarg>
#include <cstddef>

namespace libauto {

[[gnu::format(printf, 1, 2)]] void log_line(const char* format, ...);
[[gnu::format(printf, 1, 0)]] void log_line_from_list(const char* format, va_list arguments);
// False, with errno, if not all of it could be written.
bool write_all(int descriptor, const char* text, std::size_t bytes);

}  // namespace libauto
