#include "debugger/symbols/source_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <utility>
#include <vector>

#include "debugger/symbols/template_constants.h"

namespace inspector {
namespace {

constexpr std::string_view kAnonymousNamespace = "(anonymous namespace)::";

bool is_word_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return std::isalnum(byte) != 0 || byte == '_' || byte == '$' || byte >= 0x80;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

// Where the bracket that closes at `close` opens, or npos.
std::size_t opening_of(std::string_view text, std::size_t close, char opener) {
  int depth = 0;
  for (std::size_t at = close + 1; at-- > 0;) {
    if (text[at] == text[close]) ++depth;
    if (text[at] == opener && --depth == 0) return at;
  }
  return std::string_view::npos;
}

void drop_parameters(std::string& name) {
  const std::size_t close = name.rfind(')');
  if (close == std::string::npos) return;
  // "f()::counter" is a variable; only qualifiers may follow a function's parameters.
  if (name.find_first_of(":>}", close) != std::string::npos) return;
  const std::size_t open = opening_of(name, close, '(');
  if (open != std::string::npos && open != 0) name.resize(open);
}

// GCC writes "long unsigned int" where the others write "unsigned long".
std::string spell_words(std::vector<std::string_view> words) {
  const auto has = [&](std::string_view word) {
    return std::find(words.begin(), words.end(), word) != words.end();
  };
  if (has("long") || has("short")) std::erase(words, "int");
  std::string text = has("unsigned") ? "unsigned" : "";
  for (std::string_view word : words) {
    if (word == "unsigned" || word == "const" || word == "volatile") continue;
    if (std::isdigit(static_cast<unsigned char>(word.front())) != 0) {
      word = word.substr(0, word.find_last_not_of("uUlL") + 1);
    }
    if (!text.empty()) text += ' ';
    text += word;
  }
  return text;
}

bool is_default_argument(std::string_view argument) {
  constexpr std::array<std::string_view, 11> kDefaults = {
      "allocator<", "Allocator<",     "gc_allocator<", "traceable_allocator<",
      "less<",      "hash<",          "char_traits<",  "default_delete<",
      "equal_to<",  "(_Lock_policy)", "_S_atomic"};
  return std::any_of(kDefaults.begin(), kDefaults.end(),
                     [&](std::string_view prefix) { return argument.starts_with(prefix); });
}

// Removes the scope at the end of `text`, with its arguments: "f<a<b>" becomes "f<".
void drop_last_scope(std::string& text) {
  while (!text.empty() && (text.back() == '>' || text.back() == ')')) {
    const std::size_t open = opening_of(text, text.size() - 1, text.back() == '>' ? '<' : '(');
    if (open == std::string::npos) return;
    text.resize(open);
  }
  while (!text.empty() && is_word_character(text.back())) text.pop_back();
}

// The word, character constant or single mark at the start of `text`, which is not empty.
std::string_view first_token(std::string_view text) {
  if (text.size() >= 3 && text[0] == '\'' && text[2] == '\'') return text.substr(0, 3);
  std::size_t end = text.starts_with('-') ? 1 : 0;
  while (end < text.size() && is_word_character(text[end])) ++end;
  return text.substr(0, std::max<std::size_t>(end, 1));
}

// Where the '>' is that ends the argument list which `text` starts inside, or npos.
std::size_t end_of_arguments(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '<' || text[at] == '(') ++depth;
    if ((text[at] == '>' || text[at] == ')') && --depth < 0) {
      return text[at] == '>' ? at : std::string_view::npos;
    }
  }
  return std::string_view::npos;
}

}  // namespace

std::string source_name(std::string_view linker_name) {
  std::string name(linker_name.substr(0, linker_name.find('@')));
  // GCC adds suffixes, as in "counter.0" and "save.cold", which we drop. Clang's "next.counter",
  // for a static variable in next(), is kept whole.
  for (const char* suffix : {".cold", ".part", ".isra", ".constprop", ".lto_priv", ".llvm"}) {
    name.resize(std::min(name.size(), name.find(suffix, 1)));
  }
  const std::size_t last_letter = name.find_last_not_of("0123456789");
  if (last_letter != std::string::npos && last_letter != 0 && name[last_letter] == '.') {
    name.resize(last_letter);
  }
  if (!name.starts_with("_Z")) return name;
  char* demangled = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
  if (demangled == nullptr) return name;
  name = demangled;
  std::free(demangled);
  replace_all(name, kAnonymousNamespace, "");
  replace_all(name, "[abi:cxx11]", "");
  drop_parameters(name);
  return name;
}

std::string normal_type_name(std::string_view name) {
  std::string text = with_normal_constants(name);
  replace_all(text, "decltype(nullptr)", "std::nullptr_t");
  for (const std::string_view noise :
       {kAnonymousNamespace, std::string_view("{anonymous}::"), std::string_view("__cxx11::"),
        std::string_view("__1::"), std::string_view("[abi:cxx11]")}) {
    replace_all(text, noise, "");
  }
  std::string normal;
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = at;
    while (end < text.size() && is_word_character(text[end])) ++end;
    if (end != at) {
      words.push_back(std::string_view(text).substr(at, end - at));
      at = end;
      continue;
    }
    const char mark = text[at++];
    if (mark == ' ') continue;
    normal += spell_words(std::exchange(words, {}));
    normal += mark;
    if (mark == ',') normal += ' ';
  }
  return normal + spell_words(words);
}

std::string with_enumerators(std::string name, const FindEnumerator& find) {
  for (std::size_t close = 0; (close = name.find(')', close + 1)) != std::string::npos;) {
    if (close + 1 == name.size()) break;
    const std::string_view value = first_token(std::string_view(name).substr(close + 1));
    const std::size_t open = opening_of(name, close, '(');
    if (open == std::string::npos || value.find_first_not_of("-0123456789") != value.npos) continue;
    const std::string enumerator = find(name.substr(open + 1, close - open - 1), value);
    if (enumerator.empty()) continue;
    name.replace(open, close + 1 + value.size() - open, enumerator);
    close = open + enumerator.size() - 1;
  }
  return name;
}

bool abbreviates(std::string_view written, std::string_view full,
                 const std::unordered_set<std::string_view>& optional_scopes) {
  char previous = '\0';
  while (!full.empty()) {
    const std::string_view have = written.empty() ? written : first_token(written);
    const std::string_view want = first_token(full);
    if (have == want || is_same_byte(have, want)) {
      written.remove_prefix(have.size());
      full.remove_prefix(want.size());
      previous = want.back();
    } else if (optional_scopes.contains(want) && full.substr(want.size()).starts_with("::")) {
      full.remove_prefix(want.size() + 2);
    } else if (have == ">" && (want == "," || previous == '<')) {
      const std::size_t end = end_of_arguments(full);
      if (end == std::string_view::npos) return false;
      full.remove_prefix(end);
    } else {
      return false;
    }
  }
  return written.empty();
}

std::string short_type_name(std::string_view name) {
  const std::string normal = normal_type_name(name);
  std::string text;
  std::vector<std::size_t> argument_starts;  // For each open '<', where its last ", " is.
  for (std::size_t at = 0; at < normal.size(); ++at) {
    const char mark = normal[at];
    if (normal.compare(at, 2, "::") == 0) {
      drop_last_scope(text);
      ++at;
      continue;
    }
    if ((mark == ',' || mark == '>') && !argument_starts.empty()) {
      const std::size_t start = argument_starts.back();
      if (start != 0 && start + 2 <= text.size() &&
          is_default_argument(std::string_view(text).substr(start + 2))) {
        text.resize(start);
      }
      argument_starts.back() = text.size();
      if (mark == '>') argument_starts.pop_back();
    }
    if (mark == '<') argument_starts.push_back(0);
    text += mark;
  }
  replace_all(text, "basic_string<char>", "string");
  replace_all(text, "basic_string_view<char>", "string_view");
  return text;
}

std::string_view bare_name(std::string_view qualified_name) {
  std::string_view name = qualified_name;
  if (name.ends_with('>')) name = name.substr(0, opening_of(name, name.size() - 1, '<'));
  return name.substr(name.rfind(':') + 1);
}

}  // namespace inspector
