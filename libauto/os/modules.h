// The loaded modules: their writable data, and each thread's storage for them.
#pragma once

#include "libauto/format/threads.h"
#include "libauto/os/function_ref.h"
#include "libauto/os/memory.h"

namespace libauto {

// Runs `action` holding the loader's list lock: no module comes or goes, and no thread that
// `action` stops can be holding that lock.
void with_modules_fixed(FunctionRef<void()> action);
// Rises whenever a module is unloaded.
std::uint64_t module_unload_count();
// Once, before is_in_module().
void find_program_data();
// Takes no lock.
bool is_in_module(Address address);
void for_each_writable_segment(FunctionRef<void(Range)> visit);

format::ThreadStorageLayout find_thread_storage_layout();
// The thread_local variables and pthread_setspecific values of a stopped thread, or the caller.
void for_each_thread_storage(const format::ThreadStorageLayout& layout, Address thread_pointer,
                             FunctionRef<void(Range)> visit);

}  // namespace libauto
