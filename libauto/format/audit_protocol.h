// How a program meets its auditor. At each checkpoint, and at exit, the library connects to the
// stream socket whose path is in the environment, collects, parks its threads, sends one
// CheckpointMessage, and waits for one byte or for the connection to close. In the meantime the
// auditor reads its memory. The sender's own roots are in its record's `saved_registers`.
#pragma once

#include <cstdint>

namespace libauto::format {

inline constexpr char kAuditSocketVariable[] = "AUTOGC_AUDIT_SOCKET";
inline constexpr std::uint32_t kAuditProtocolVersion = 1;

struct CheckpointMessage {
  std::uint32_t version;
  std::uint32_t zone;            // Its number, or 0 for all.
  std::uint32_t is_exit;         // Then `name` is "exit".
  std::uint32_t threads_parked;  // 0 if one would not stop: the heap cannot be trusted.
  char name[256];                // Ends in 0.
};

}  // namespace libauto::format
