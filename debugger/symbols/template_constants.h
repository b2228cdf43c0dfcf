// One spelling for the constants among a template's arguments. For the same three arguments,
//
//   GCC writes            'a',       '\012',    200
//   Clang writes          'a',       '\n',      (unsigned char)'\xc8'
//   the demangler writes  (char)97,  (char)10,  (unsigned char)200
//   and we write          'a',       10,        200
#pragma once

#include <string>
#include <string_view>

namespace inspector {

// A character that could be taken for part of the name's syntax, such as '<', becomes a number.
std::string with_normal_constants(std::string_view type_name);

// Whether two normal constants may be the same byte: 'a' and 97, or -56 and 200. Clang writes a
// uint8_t like a char in some places, so its value cannot be told from the spelling alone.
bool is_same_byte(std::string_view one, std::string_view other);

}  // namespace inspector
