#include "debugger/naming/sites.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/naming/debug_headers.h"
#include "debugger/runtimes/object_reader.h"
#include "debugger/symbols/generated_code.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/tail_calls.h"

namespace inspector {

bool is_collector(const ModuleLayout& module) {
  return module.name.starts_with("libauto.so") || module.name.starts_with("libgc.so");
}

bool only_passes_on(std::string_view function) {
  // Without debug info a template's name comes after its return type.
  const std::size_t space = function.substr(0, function.find('<')).rfind(' ');
  if (space != std::string_view::npos && !function.starts_with("operator")) {
    function.remove_prefix(space + 1);
  }
  for (const char* prefix :
       {"autogc::", "libauto::", "libauto_", "auto_zone_", "auto_store", "auto_collect",
        "auto_watch_", "GC_", "gc_allocator<", "std::", "__gnu_cxx::", "operator new"}) {
    if (function.starts_with(prefix)) return true;
  }
  return false;
}

bool is_programs_own(const SourceLocation& call) {
  return !is_generated(call) && !only_passes_on(call.function);
}

Sites::Sites(const Symbols& symbols)
    : symbols_(symbols), headers_(symbols.modules().target()), sites_(1) {}

std::vector<SourceLocation> Sites::resolve(const std::vector<Address>& return_addresses) const {
  std::vector<SourceLocation> frames;
  for (const Address address : return_addresses) {
    const ModuleLayout* module = symbols_.module_at(address);
    if (frames.empty() && module != nullptr && is_collector(*module)) continue;
    for (SourceLocation& frame : symbols_.inlined_call_sites(address)) {
      frames.push_back(std::move(frame));
    }
  }
  const auto first_own =
      std::ranges::find_if_not(frames, only_passes_on, &SourceLocation::function);
  if (first_own != frames.end()) frames.erase(frames.begin(), first_own);
  return frames;
}

SiteId Sites::find(const std::vector<Address>& return_addresses) {
  if (return_addresses.empty()) return kNoSite;
  if (const auto known = by_stack_.find(return_addresses); known != by_stack_.end()) {
    return known->second;
  }
  return by_stack_[return_addresses] = add(resolve(return_addresses));
}

SiteId Sites::find_call(const std::vector<Address>& return_addresses) {
  if (return_addresses.empty()) return kNoSite;
  const auto [known, is_new] = by_call_.try_emplace(return_addresses, kNoSite);
  if (!is_new) return known->second;
  std::vector<Address> stack = return_addresses;
  if (const auto jump = find_tail_call(symbols_.modules(), stack.front(), only_passes_on)) {
    stack.insert(stack.begin(), *jump);
  }
  std::vector<SourceLocation> frames;
  for (const Address address : stack) {
    const ModuleLayout* module = symbols_.module_at(address);
    if (frames.empty() && module != nullptr && is_collector(*module)) continue;
    for (SourceLocation& frame : written_call_sites(symbols_, address)) {
      if (is_programs_own(frame) || (!frames.empty() && !is_generated(frame)))
        frames.push_back(std::move(frame));
    }
  }
  return known->second = add(std::move(frames));
}

SiteId Sites::find_in_header(const Heap& heap, BlockId block) {
  const std::optional<DebugHeader> header = read_debug_header(headers_, heap.extent(block));
  if (!header) return kNoSite;
  const int line = static_cast<int>(header->line);
  const auto [site, is_new] = by_header_.try_emplace({header->file, line}, kNoSite);
  if (!is_new) return site->second;
  // Code that was built without GC_DEBUG, but calls the debugging allocator, gives line 0.
  const std::string file =
      line > 0 ? ObjectReader(symbols_.modules().target(), heap).c_string(header->file) : "";
  return site->second = file.empty() ? kNoSite : add({{.file = file, .line = line}});
}

SiteId Sites::add(std::vector<SourceLocation> frames) {
  if (frames.empty()) return kNoSite;
  std::string lines;
  for (const SourceLocation& frame : frames) {
    lines += fmt::format("{}\n{}:{}\n", frame.function, frame.file, frame.line);
  }
  const auto [site, is_new] = by_lines_.try_emplace(lines, static_cast<SiteId>(sites_.size()));
  if (is_new) sites_.push_back(std::move(frames));
  return site->second;
}

}  // namespace inspector
