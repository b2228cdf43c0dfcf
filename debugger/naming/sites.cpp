#include "debugger/naming/sites.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/naming/debug_headers.h"
#include "debugger/runtimes/object_reader.h"
#include "debugger/symbols/loaded_module.h"

namespace inspector {
namespace {

bool is_collector(const ModuleLayout* module) {
  return module != nullptr &&
         (module->name.starts_with("libauto.so") || module->name.starts_with("libgc.so"));
}

// The code between the program's line and the collector: make<T>(), a vector's growth.
bool only_passes_on(const SourceLocation& location) {
  std::string_view function = location.function;
  // Without debug info a template's name comes after its return type.
  const std::size_t space = function.substr(0, function.find('<')).rfind(' ');
  if (space != std::string_view::npos && !function.starts_with("operator")) {
    function.remove_prefix(space + 1);
  }
  for (const char* prefix : {"autogc::", "libauto::", "auto_zone_", "GC_", "gc_allocator<",
                             "std::", "__gnu_cxx::", "operator new"}) {
    if (function.starts_with(prefix)) return true;
  }
  return false;
}

}  // namespace

Sites::Sites(const Symbols& symbols)
    : symbols_(symbols), headers_(symbols.modules().target()), sites_(1) {}

std::vector<SourceLocation> Sites::resolve(const std::vector<Address>& return_addresses) const {
  std::vector<SourceLocation> frames;
  for (const Address address : return_addresses) {
    if (frames.empty() && is_collector(symbols_.module_at(address))) continue;
    for (SourceLocation& frame : symbols_.inlined_call_sites(address)) {
      frames.push_back(std::move(frame));
    }
  }
  const auto first_own = std::find_if_not(frames.begin(), frames.end(), only_passes_on);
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
