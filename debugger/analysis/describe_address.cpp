#include "debugger/analysis/describe_address.h"

#include <fmt/core.h>

#include "debugger/analysis/labels.h"
#include "debugger/naming/sites.h"
#include "debugger/support/format.h"

namespace inspector {
namespace {

constexpr Address kPoison = 0x5555'5555'5555'5555;

std::string describe_named_slot(const RootName& name) {
  const std::string variable = RootLabel{.name = name}.variable();
  if (!name.thread_number) return "in global " + variable;
  if (variable.empty())
    return fmt::format("in the stack or storage of thread {}", *name.thread_number);
  return fmt::format("in variable {} of thread {}", variable, *name.thread_number);
}

std::string describe_region(const Region& region) {
  if (region.name == "[heap]") return "in malloc memory";
  if (region.name.starts_with("[stack")) return "in a stack";
  if (region.name.empty()) {
    return region.readable ? "in malloc memory or an anonymous mapping" : "in inaccessible memory";
  }
  return fmt::format("in {} of {}", region.executable ? "the code" : "a mapping", region.name);
}

std::string describe_former_block(Session& session, Address address) {
  const std::optional<FormerBlock> former = session.heap().former_block(address);
  if (!former) return {};
  Sites sites(session.symbols());
  const std::vector<SourceLocation>& site = sites[sites.find(former->stack)];
  if (site.empty()) return {};
  return fmt::format("; the last logged block there{} was allocated in {}",
                     former->size ? " (" + format_bytes(*former->size) + ")" : "",
                     describe_location(site.front()));
}

}  // namespace

std::string describe_address(Session& session, Address address) {
  if (address == 0) return "NULL";
  if (const auto inside = session.heap().describe_non_block(address)) {
    return *inside + describe_former_block(session, address);
  }
  if (address == kPoison) return "the poison that fills freed blocks, so it was read from one";
  if (!session.has_target()) return "in none of the snapshot's blocks";
  for (const Region& region : session.target().regions()) {
    if (!region.range.contains(address)) continue;
    if (region.executable) {
      const auto symbol = session.symbols().containing(address);
      if (symbol) return fmt::format("in {} of {}", symbol->name, symbol->module);
    } else if (const auto name = session.names().outside_slot(address)) {
      return describe_named_slot(*name);
    }
    return describe_region(region);
  }
  return "not mapped";
}

std::string why_no_block(Session& session, Address address) {
  if (address == 0) return "the address is NULL, which is no block";
  std::string line =
      fmt::format("{} is not a block: it is {}", hex(address), describe_address(session, address));
  if (session.has_target() && !session.heap().describe_non_block(address)) {
    const auto held = session.target().read_value<Address>(address);
    if (held && session.heap().find(*held) != kNoBlock) {
      line += fmt::format(", and holds {}, which points to one", hex(*held));
    }
  }
  const std::vector<std::string> blind_spots = session.heap().blind_spots();
  return blind_spots.empty() ? line : fmt::format("{} (but {})", line, blind_spots.front());
}

}  // namespace inspector
