// Turns the names that compilers and linkers write into the ones that people write.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_set>

namespace inspector {

// A linker's name demangled, without its version, clone suffix, parameters or anonymous namespace:
// "_ZN6editor4saveEi.cold" is "editor::save".
std::string source_name(std::string_view linker_name);

// One spelling for a type, whether GCC, Clang or the demangler wrote it: without spaces that do not
// separate words, `const`, anonymous and inline namespaces, or the suffixes and casts of numbers.
std::string normal_type_name(std::string_view name);

// A normal name with each argument such as "(Colour)1" replaced by what `find("Colour", "1")`
// returns, unless that is empty.
using FindEnumerator = std::function<std::string(const std::string&, std::string_view)>;
std::string with_enumerators(std::string name, const FindEnumerator& find);

// Whether `written` is `full` with nothing changed but this: the last arguments of any template,
// and any of `optional_scopes`, may be left out, and a character may stand for its code. Both names
// must be normal.
bool abbreviates(std::string_view written, std::string_view full,
                 const std::unordered_set<std::string_view>& optional_scopes);

// A type's name to show: without namespaces, or the standard library's default template arguments.
// "std::vector<editor::Edit *, std::allocator<editor::Edit *> >" is "vector<Edit*>".
std::string short_type_name(std::string_view name);

// The last component of a qualified name without its template arguments: "vector".
std::string_view bare_name(std::string_view qualified_name);

}  // namespace inspector
