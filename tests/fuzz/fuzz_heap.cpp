// The input damages a real heap as the readers see it. Its first byte chooses the collector and its
// second a command; each eight bytes after that change one of the words that the reader looks at.
// So the corpus stays useful when a heap's format changes.
#include "tests/fuzz/damaged_program.h"

namespace inspector {
namespace {

Subject::Kind kind_of(const char* program) {
  return {{built_program(program)}, {"libgc.", "libauto."}, {"stats"}};
}

const Subject& choose_subject(std::uint8_t choice) {
  if (choice % 2 == 0) {
    static const Subject libauto(kind_of("fuzz_subject_libauto"));
    return libauto;
  }
  static const Subject boehm(kind_of("fuzz_subject_boehm"));
  return boehm;
}

std::vector<std::vector<std::string>> commands_for(const std::string& block) {
  return {{"verify"},
          {"stats"},
          {"roots", block},
          {"refs", block},
          {"block", block},
          {"threads"},
          {"locks"},
          {"cards"},
          {"weak"},
          {"finalizers"},
          {"memory"},
          {"associations"},
          {"globals"},
          {"stack"},
          {"registers"},
          {"sites"},
          {"alloc-log", "show"},
          {"top"}};
}

}  // namespace
}  // namespace inspector

int try_input(const std::uint8_t* data, std::size_t size) {
  using namespace inspector;
  if (size < 2) return kRefused;
  const Subject& subject = choose_subject(data[0]);
  return try_command(subject, {data + 2, size - 2},
                     choose_command(commands_for(subject.first_line()), data[1]));
}
