// Numbers and names as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace inspector {

// "4,997"
std::string format_count(std::uint64_t count);
// "1 block", "4,997 blocks". The plural is the singular with an s unless it is given.
std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural = {});
// "96 B", "1.2 MiB"
std::string format_bytes(std::uint64_t bytes);
// "37%", "<1%"
std::string format_share(std::uint64_t part, std::uint64_t whole);
// "editor.cpp:88", without the folder; empty if the file is.
std::string format_line(std::string_view file, int line);

// "items[12].key" is "items[].key".
std::string without_indexes(std::string_view name);

// Valid UTF-8 that cannot steer a terminal: control characters, direction marks and stray bytes
// become escapes such as \x1b.
std::string printable(std::string_view text);

}  // namespace inspector
