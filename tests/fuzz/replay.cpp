// Stands in for libFuzzer: runs each file that is named, and a few seeded mutations of it. A file
// whose name starts with "valid" must be accepted, so the corpus cannot go stale unseen.
#include <cstdio>
#include <random>

#include "debugger/support/file.h"
#include "tests/fuzz/fuzz_target.h"

int main(int argc, char** argv) {
  const char* wanted = std::getenv("AUTOGC_MUTATIONS");
  const int mutations_of_each_file = wanted != nullptr ? std::stoi(wanted) : 40;
  inspector::require(argc > 1, "the corpus is not empty");
  for (int i = 1; i < argc; ++i) {
    std::printf("%s\n", argv[i]);
    std::fflush(stdout);
    const std::string text = inspector::read_text_file(argv[i]).value();
    const std::vector<std::uint8_t> original(text.begin(), text.end());
    const int verdict = try_input(original.data(), original.size());
    if (inspector::file_name_of(argv[i]).starts_with("valid")) {
      inspector::require(verdict != kRefused, "a valid input is accepted");
    }
    std::mt19937 random(static_cast<unsigned>(original.size()));
    for (int round = 0; round < mutations_of_each_file && !original.empty(); ++round) {
      std::vector<std::uint8_t> input = original;
      for (int change = 0; change <= round % 4; ++change) {
        input[random() % input.size()] = static_cast<std::uint8_t>(random());
      }
      if (round % 8 == 7) input.resize(random() % input.size());
      try_input(input.data(), input.size());
    }
  }
}
