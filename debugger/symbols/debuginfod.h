// Fetches files by build id from the servers in DEBUGINFOD_URLS, through elfutils' client and its
// cache. This is the inspector's only use of a network. The client brings libcurl and a TLS library
// with it, so it is loaded only when a file is wanted.
#pragma once

#include <cstdint>
#include <string>

#include "debugger/support/folded_warnings.h"
#include "debugger/support/progress.h"

namespace inspector {

enum class Download : std::uint8_t { kDebugInfo, kExecutable };

// The file's path in the cache. Empty if no server is set or has the file, and after a failure,
// which gets a warning. `name` is for the progress line. Throws only what `progress` throws.
std::string download(Download what, const std::string& build_id, const std::string& name,
                     Progress& progress, FoldedWarnings& warnings);

}  // namespace inspector
