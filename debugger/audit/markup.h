// Keeps a name from the target plain text in XML and HTML.
#pragma once

#include <string>
#include <string_view>

#include "debugger/support/format.h"

namespace inspector::audit {

// One line, safe between tags and in a quoted attribute.
inline std::string escape_markup(std::string_view text) {
  const std::string visible = printable(text);
  std::string escaped;
  for (std::size_t i = 0; i < visible.size(); ++i) {
    const std::string_view rest = std::string_view(visible).substr(i);
    // XML has no way to write these two.
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {
      escaped += "\uFFFD";
      i += 2;
      continue;
    }
    switch (visible[i]) {
      case '&':
        escaped += "&amp;";
        break;
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '"':
        escaped += "&quot;";
        break;
      default:
        escaped += visible[i];
    }
  }
  return escaped;
}

}  // namespace inspector::audit
