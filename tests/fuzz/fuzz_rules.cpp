// The input is a file of audit rules.
#include "debugger/audit/rules.h"
#include "tests/fuzz/fuzz_target.h"

using namespace inspector;

int try_input(const std::uint8_t* data, std::size_t size) {
  try {
    const RuleFile file = parse_rules({reinterpret_cast<const char*>(data), size}, "rules.toml");
    require(!file.rules.empty(), "a file without rules is refused");
    for (const Rule& rule : file.rules) {
      require(rule.limits_blocks() || rule.verify != VerifyLevel::kNone, "each rule can fail");
    }
    return 0;
  } catch (const Error& error) {
    require(std::string_view(error.what()).starts_with("rules.toml"), error.what());
    return kRefused;
  }
}
