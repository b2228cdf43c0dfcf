// What differs between collectors, as far as general analyses and commands care. They ask for a
// capability, and never for the collector's name or the reader's class.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace inspector {

struct Capabilities {
  bool tells_ages = false;           // Block::young means something.
  bool can_log_allocations = false;  // Whether or not the log is on.
  bool has_libauto_api = false;      // Advice to the programmer may name libauto's functions.
  // The reader can check the collector's metadata and barriers. A snapshot never can.
  bool can_be_verified = false;
  bool reports_to_debugger =
      false;  // It can be asked to stop at a watched block's end, or a store.
  // How far past the next size class the allocator may round a request.
  std::uint64_t most_extra_bytes = 0;
};

struct CollectorKind {
  std::string_view name;  // Snapshots store it, so it never changes.
  Capabilities capabilities;
};

inline constexpr CollectorKind kLibauto{"libauto",
                                        {.tells_ages = true,
                                         .can_log_allocations = true,
                                         .has_libauto_api = true,
                                         .can_be_verified = true,
                                         .reports_to_debugger = true}};
inline constexpr CollectorKind kBoehmGc{"Boehm GC", {.most_extra_bytes = 16}};

// The capabilities that a snapshot of this collector's heap has. None for an unknown collector.
constexpr Capabilities capabilities_in_snapshot(std::string_view collector_name) {
  Capabilities found;
  for (const CollectorKind& kind : {kLibauto, kBoehmGc}) {
    if (kind.name == collector_name) found = kind.capabilities;
  }
  found.can_be_verified = false;
  return found;
}

}  // namespace inspector
