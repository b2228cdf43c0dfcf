// What a command is given: its options and operands, and the stop to answer about.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/commands/arguments.h"
#include "debugger/commands/run_command.h"
#include "debugger/heap/heap.h"

namespace inspector {

class View;

inline constexpr std::uint64_t kNoLimit = ~std::uint64_t{0};

class Request {
 public:
  // Checks every "N" and "BYTES" value.
  Request(const FrontEnd& front_end, std::span<const Option> options, Arguments arguments);
  Request(const Request&) = delete;
  ~Request();

  // Options go by their names, dashes included.
  bool has(std::string_view option) const { return value(option).has_value(); }
  std::optional<std::string> value(std::string_view option) const;
  std::vector<std::string> values(std::string_view option) const;
  // An "N" such as 20, 1,000 or "all" (kNoLimit), or "BYTES" such as 4096, 64K or 1.5MiB.
  std::uint64_t number(std::string_view option, std::uint64_t otherwise) const;

  const std::vector<std::string>& operands() const { return arguments_.operands; }
  // All the operands as one expression. Throws UsageError if there is none.
  std::string expression() const;
  Address address();
  // The block that an address is in. Else throws Error, saying what the address is.
  BlockId block_at(Address address);
  // The same, but it may also be a chunk of malloc memory: see View::having().
  BlockId block_or_chunk_at(Address address);

  // The index that --zone names. Throws Error if there is no such zone.
  std::optional<std::uint32_t> zone();

  // Opened on first use, so read the options first and a usage error needs no program.
  Session& session();
  Session* session_if_open() const { return session_.get(); }
  // The session's heap, less whatever --ignore names.
  View& view();
  // A warning for each word of --ignore that the view found no use for.
  std::vector<std::string> warnings() const;
  // Throws Error outside a debugger.
  Stopper& stopper() const;
  // For work that needs no session.
  Progress& progress() { return front_end_.progress != nullptr ? *front_end_.progress : silent_; }
  // "gc" or "autogc", for advice that names a command.
  const std::string& prefix() const { return front_end_.prefix; }

 private:
  const FrontEnd& front_end_;
  std::span<const Option> options_;
  Arguments arguments_;
  std::shared_ptr<Session> session_;
  std::unique_ptr<View> filtered_view_;
  Progress silent_;
};

}  // namespace inspector
