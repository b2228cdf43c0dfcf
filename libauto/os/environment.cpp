#include "libauto/os/environment.h"

#include <strings.h>

#include <cctype>
#include <cstdlib>
#include <initializer_list>

#include "libauto/os/log.h"
#include "libauto/os/parse_size.h"

namespace libauto {
namespace {

bool is_one_of(const char* text, std::initializer_list<const char*> words) {
  for (const char* word : words) {
    if (strcasecmp(text, word) == 0) return true;
  }
  return false;
}

bool starts_with_digit(const char* text) {
  return text != nullptr && std::isdigit(static_cast<unsigned char>(*text)) != 0;
}

}  // namespace

bool flag_from_environment(const char* name, bool otherwise) {
  const char* text = secure_getenv(name);
  if (text == nullptr) return otherwise;
  if (is_one_of(text, {"", "yes", "true", "on", "1"})) return true;
  if (is_one_of(text, {"no", "false", "off", "0"})) return false;
  log_line("ignoring %s=%s: expected yes or no", name, text);
  return otherwise;
}

std::uint64_t number_from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = secure_getenv(name);
  if (text == nullptr) return otherwise;
  if (const std::optional<std::uint64_t> number = parse_size(text)) return *number;
  log_line("ignoring %s=%s: expected a whole number, which may end in K, M or G", name, text);
  return otherwise;
}

std::uint64_t level_from_environment(const char* name) {
  return starts_with_digit(secure_getenv(name)) ? number_from_environment(name, 0)
                                                : flag_from_environment(name);
}

const char* text_from_environment(const char* name) {
  const char* text = secure_getenv(name);
  return text != nullptr && *text != '\0' ? text : nullptr;
}

}  // namespace libauto
