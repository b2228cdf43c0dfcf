// The list of subcommands.
#include <array>

#include "debugger/cli/subcommand.h"

namespace inspector {

extern const Subcommand kLldbSubcommand;
extern const Subcommand kGdbSubcommand;
extern const Subcommand kRunSubcommand;
extern const Subcommand kAuditSubcommand;
extern const Subcommand kSampleSubcommand;
extern const Subcommand kConfigSubcommand;
extern const Subcommand kDoctorSubcommand;
extern const Subcommand kCompletionSubcommand;
extern const Subcommand kManPageSubcommand;

std::span<const Subcommand* const> subcommands() {
  static constexpr std::array kAll{
      // In the order in which help lists them.
      &kLldbSubcommand,   &kGdbSubcommand,        &kRunSubcommand,
      &kAuditSubcommand,  &kSampleSubcommand,     &kConfigSubcommand,
      &kDoctorSubcommand, &kCompletionSubcommand, &kManPageSubcommand,
  };
  return kAll;
}

}  // namespace inspector
