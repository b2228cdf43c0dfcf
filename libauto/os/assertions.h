// Checks of the collector's own preconditions. They are on in the sanitizer builds and with
// -DLIBAUTO_ASSERTIONS=ON. In any other build the condition is compiled, and generates no code.
//
// They are for the collector's mistakes. A program's mistake needs a message in every build.
#pragma once

#include "auto_zone.h"

namespace libauto {

#ifdef LIBAUTO_ASSERTIONS
inline constexpr bool kAssertionsAreOn = true;
#else
inline constexpr bool kAssertionsAreOn = false;
#endif

}  // namespace libauto

#define LIBAUTO_ASSERT(condition)                                                                \
  do {                                                                                           \
    if constexpr (::libauto::kAssertionsAreOn) {                                                 \
      if (!(condition)) {                                                                        \
        auto_fatal("%s:%d: %s: assertion failed: %s", __FILE__, __LINE__, __func__, #condition); \
      }                                                                                          \
    }                                                                                            \
  } while (false)
