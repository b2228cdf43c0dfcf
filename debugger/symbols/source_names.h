// Turns the names that compilers and linkers write into the ones that people write.
#pragma once

#include <string>
#include <string_view>

namespace inspector {

// A linker's name demangled, without its version, clone suffix, parameters or anonymous namespace:
// "_ZN6editor4saveEi.cold" is "editor::save".
std::string source_name(std::string_view linker_name);

// One spelling for a type, whether GCC, Clang or the demangler wrote it: without spaces that do not
// separate words, `const`, anonymous and inline namespaces, or the suffixes of numbers.
std::string normal_type_name(std::string_view name);

// A type's name to show: without namespaces, or the standard library's default template arguments.
// "std::vector<editor::Edit *, std::allocator<editor::Edit *> >" is "vector<Edit*>".
std::string short_type_name(std::string_view name);

// The last component of a qualified name without its template arguments: "vector".
std::string_view bare_name(std::string_view qualified_name);

}  // namespace inspector
