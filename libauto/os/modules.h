// The loaded modules, in all of dlmopen's namespaces: their data, and each thread's storage for
// them.
#pragma once

#include <utility>

#include "libauto/format/threads.h"
#include "libauto/os/function_ref.h"
#include "libauto/os/memory.h"

namespace libauto {

// Runs `action` holding the loader's list lock: no module comes or goes, and no thread that
// `action` stops can be holding that lock.
void with_modules_fixed(FunctionRef<void()> action);
// Differs from its last value whenever a module has been loaded or unloaded since.
using LoaderCounts = std::pair<std::uint64_t, std::uint64_t>;
LoaderCounts loader_counts();
// Call this once, before any of the functions below.
void find_program_and_loader();
// These two take no lock. The program, and the libraries that it was linked with, are never
// unloaded.
bool is_in_module(Address address);
bool is_never_unloaded(Address address);
// The writable segments, less the part that the loader makes read-only once it has relocated it.
void for_each_data_range(FunctionRef<void(Range)> visit);

format::ThreadStorageLayout find_thread_storage_layout();
// The thread_local variables and pthread_setspecific values of a stopped thread, or the caller.
void for_each_thread_storage(const format::ThreadStorageLayout& layout, Address thread_pointer,
                             FunctionRef<void(Range)> visit);

}  // namespace libauto
