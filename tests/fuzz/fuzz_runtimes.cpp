// The input damages a program in Guile, ECL or Crystal. Its first byte chooses the language and its
// second a command; each eight bytes after that change a word of the heap, of the runtime's tables,
// or of the compiled code that the inspector reads.
#include "tests/fuzz/damaged_program.h"

namespace inspector {
namespace {

Subject::Kind kind_of(std::vector<std::string> command) {
  return {
      std::move(command), {"libgc.", "libguile", "libecl"}, {"types"}, /*damages_constants=*/true};
}

const Subject& choose_subject(std::uint8_t choice) {
  if (choice % 3 == 0) {
    static const Subject guile(
        kind_of({"guile-3.0", "-c", "(gc) (display \"ready\\n\") (force-output) (read)"}));
    return guile;
  }
  if (choice % 3 == 1) {
    static const Subject ecl(
        kind_of({"ecl", "--norc", "--eval",
                 "(progn (ext:gc t) (write-line \"ready\") (finish-output) (read))"}));
    return ecl;
  }
  static const Subject crystal(kind_of({built_program("crystal_mail"), "fixed", "wait"}));
  return crystal;
}

}  // namespace
}  // namespace inspector

int try_input(const std::uint8_t* data, std::size_t size) {
  using namespace inspector;
  if (size < 2) return kRefused;
  const std::vector<std::vector<std::string>> commands = {{"top"},
                                                          {"types"},
                                                          {"weak"},
                                                          {"finalizers"},
                                                          {"globals", "--all"},
                                                          {"blocks", "--limit", "2000"}};
  return try_command(choose_subject(data[0]), {data + 2, size - 2},
                     choose_command(commands, data[1]));
}
