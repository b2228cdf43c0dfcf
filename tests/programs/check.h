/* The assertion of test programs in C. It works on any thread, and runs no exit handler. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail_check(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void fail_check(const char* file, int line,
                                                        const char* condition) {
  fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
  _exit(1);
}
