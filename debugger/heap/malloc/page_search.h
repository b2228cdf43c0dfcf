// Looks for memory that malloc has mapped and keeps no list of. It starts on a page, but not always
// at the start of a mapping, because the kernel merges neighbouring mappings into one.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector::glibc {

// Is given a page, and the end of the anonymous memory that it lies in. Returns the end of what it
// has recognised there.
using PageProbe = std::function<std::optional<Address>(Address page, Address limit)>;

// Probes the pages of anonymous memory outside `known`, the likeliest first, until `is_complete`.
// It gives up after a fixed number of pages, since a program may have reserved terabytes.
void search_pages(const Target& target, std::vector<AddressRange> known, const PageProbe& probe,
                  const std::function<bool()>& is_complete, Progress& progress);

}  // namespace inspector::glibc
