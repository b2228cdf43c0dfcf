// Finds the struct from which libauto publishes everything else, and tells the version of its
// format. Every version starts with the same magic number and its own number. To read another, add
// an entry to the table in published.cpp, and keep the old ones: cores of older programs must open.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "debugger/heap/heap.h"
#include "debugger/symbols/symbols.h"

namespace inspector::auto_heap {

// Finds the struct by its symbol.
std::optional<Address> find_published_heap(const Target& target, const Symbols& symbols);

// A stripped static program has no symbol for the published heap, and nor has a library whose file
// is gone. The struct starts with a magic number, and is in initialised data, which comes first.
std::optional<Address> search_for_published_heap(const Target& target, const Symbols& symbols);

struct FormatVersion {
  std::uint32_t number;
  // Offsets in the published struct, for what is needed before a heap can be opened.
  std::uint64_t arena_base_offset;  // The word there is 0 until the first zone is created.
  std::uint64_t log_switch_offset;
  std::unique_ptr<Heap> (*open)(const Target&, const Symbols&, Address published, Progress&);
};

// The version of the struct at `published`. Throws Error if the struct is missing or damaged, or if
// its version is not in the table.
const FormatVersion& format_version_at(const Target& target, Address published);

// False only if the struct is readable, is of a known version, and has no arena yet.
bool has_started(const Target& target, Address published);

}  // namespace inspector::auto_heap
