// lisp [--barriers] FILE: runs a program. The interpreter is the same in either kind of zone.
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

#include "lisp.h"

namespace {

std::string read_file(const char* path) {
  std::FILE* file = std::fopen(path, "r");
  if (file == nullptr) throw lisp::Error(std::strerror(errno));
  std::string text;
  for (int character = 0; (character = std::fgetc(file)) != EOF;) text += char(character);
  const int error = std::ferror(file) != 0 ? errno : 0;
  std::fclose(file);
  if (error != 0) throw lisp::Error(std::strerror(error));
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  const bool barriers = argc > 1 && std::strcmp(argv[1], "--barriers") == 0;
  if (argc != (barriers ? 3 : 2)) {
    std::fputs("usage: lisp [--barriers] FILE\n", stderr);
    return 2;
  }
  const char* path = argv[argc - 1];
  try {
    if (barriers) autogc::use_barriers();
    lisp::run(read_file(path));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", path, error.what());
    return 1;
  }
}
