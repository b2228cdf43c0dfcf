// Shares numbered pieces of work between the calling thread and a few short-lived ones.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "debugger/support/progress.h"

namespace inspector {

// How many threads are worth using here, the caller included.
unsigned useful_thread_count();

// Calls work(piece) for every piece, starting them in order. Only the caller reports progress. The
// first exception stops the rest, and is rethrown once every thread has ended.
void for_each_piece(std::size_t piece_count, unsigned thread_count, Progress& progress,
                    std::string_view phase, const std::function<void(std::size_t)>& work);

}  // namespace inspector
