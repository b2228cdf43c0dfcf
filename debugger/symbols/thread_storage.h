// Finds a thread's thread_local variables and pthread_setspecific values in glibc's structures, by
// the field offsets that glibc publishes for debuggers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "debugger/symbols/symbols.h"

namespace inspector {

class LoadedModule;

struct ThreadStorageBlock {
  AddressRange range;
  LoadedModule* module = nullptr;  // Whose thread_local variables these are, or null for keys.
  std::uint32_t first_key = 0;

  // The pthread key whose value is in `slot`.
  std::optional<std::uint32_t> key_at(Address slot) const;
};

class ThreadStorage {
 public:
  explicit ThreadStorage(const Symbols& symbols);

  // `thread_pointer` is the result of find_thread_pointer().
  std::vector<ThreadStorageBlock> blocks(Address thread_pointer) const;

 private:
  struct ModuleSlot {
    LoadedModule* module;
    std::uint64_t static_offset;  // Below the thread pointer; 0 if allocated on first use.
    std::uint64_t id;             // Its index in a thread's vector of blocks.
  };

  std::optional<std::uint64_t> field_offset(std::string_view descriptor) const;
  void find_libraries();

  const Symbols& symbols_;
  const Target& target_;
  std::vector<ModuleSlot> slots_;
  std::optional<std::uint64_t> keys_offset_;
};

}  // namespace inspector
