#include "debugger/commands/common/type_option.h"

#include <fmt/core.h>

namespace inspector {

TypeOption::TypeOption(Request& request, const std::string& written)
    : session_(request.session()),
      matcher_(session_.heap(), session_.names(), written, session_.progress()) {
  if (const auto ambiguity = matcher_.ambiguity()) throw Error(*ambiguity);
  if (matcher_.is_known()) return;
  throw Error(fmt::format("no type is called '{}'; `{} types` lists those that blocks have",
                          written, request.prefix()));
}

bool TypeOption::matches(BlockId block) {
  const Match match = matcher_.match(block);
  if (match == Match::kMaybe) ++unsure_count_;
  return match == Match::kYes;
}

std::string TypeOption::why_some_may_be_missed() {
  if (unsure_count_ != 0) {
    return fmt::format("{}, and {} could hold one", matcher_.doubt(),
                       counted(unsure_count_, "block"));
  }
  std::vector<std::string> spots = session_.heap().blind_spots();
  if (spots.empty() && !matcher_.is_registered()) spots = session_.names().blind_spots();
  return spots.empty() ? "" : spots.front();
}

void TypeOption::add_warnings(Result& result) const {
  for (std::string& warning : matcher_.namesake_warnings()) {
    result.warnings.push_back(std::move(warning));
  }
}

}  // namespace inspector
