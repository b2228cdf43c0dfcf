// What the drop-in prints: warnings, reports and last words, and the calls by which a program
// prints as libgc does.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {
namespace {

using WarningHandler = void (*)(char* format, Word argument);
using AbortHandler = void (*)(const char* message);

constexpr std::size_t kLongestMessage = 1024;

// It bypasses stdio, whose locks a parked thread may hold.
[[gnu::format(printf, 2, 0)]] void print(int descriptor, const char* format, va_list arguments) {
  char text[kLongestMessage];
  const int saved_errno = errno;
  const int wanted = std::vsnprintf(text, sizeof text, format, arguments);
  const char* const end = text + std::clamp<int>(wanted, 0, sizeof text - 1);
  for (const char* next = text; next != end;) {
    const ssize_t written = write(descriptor, next, end - next);
    if (written < 0 && errno != EINTR) break;
    next += std::max<ssize_t>(written, 0);
  }
  errno = saved_errno;
}

void print_warning(char* format, Word argument) { std::fprintf(stderr, format, argument); }

void print_last_words(const char* message) {
  if (message != nullptr) report("%s\n", message);
}

std::atomic<WarningHandler> g_warning_handler{print_warning};
std::atomic<int> g_log_descriptor{STDERR_FILENO};

}  // namespace

#define PRINT_ARGUMENTS(descriptor, format) \
  va_list arguments;                        \
  va_start(arguments, format);              \
  print(descriptor, format, arguments);     \
  va_end(arguments)

extern "C" {

AbortHandler GC_on_abort = print_last_words;
void GC_set_abort_func(AbortHandler handler) { GC_on_abort = handler; }
AbortHandler GC_get_abort_func() { return GC_on_abort; }

void GC_set_warn_proc(WarningHandler handler) { g_warning_handler = handler; }
WarningHandler GC_get_warn_proc() { return g_warning_handler; }
void GC_ignore_warn_proc(char* /*format*/, Word /*argument*/) {}

void GC_printf(const char* format, ...) { PRINT_ARGUMENTS(STDOUT_FILENO, format); }
void GC_err_printf(const char* format, ...) { PRINT_ARGUMENTS(STDERR_FILENO, format); }
void GC_log_printf(const char* format, ...) { PRINT_ARGUMENTS(g_log_descriptor, format); }
void GC_set_log_fd(int descriptor) { g_log_descriptor = descriptor; }

void GC_abort_on_oom() {
  report("libgc: an allocation failed for lack of memory\n");
  GC_on_abort(nullptr);
  std::exit(EXIT_FAILURE);
}

}  // extern "C"

void warn(const char* format, Word argument) {
  g_warning_handler.load()(const_cast<char*>(format), argument);
}

void report(const char* format, ...) { PRINT_ARGUMENTS(STDERR_FILENO, format); }

void fail(const char* format, ...) {
  char message[kLongestMessage] = "libgc: ";
  const std::size_t used = std::strlen(message);
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message + used, sizeof message - used, format, arguments);
  va_end(arguments);
  GC_on_abort(message);
  std::abort();
}

}  // namespace libauto::boehm
