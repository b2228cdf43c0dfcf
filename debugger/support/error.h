// The failures that a user can be told about. run_command() turns each into a line and a status.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

namespace inspector {

// The question cannot be answered. what() is one line that names the cause and, if known, the cure.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The user pressed Ctrl-C. Whatever was being built is dropped, so the next query starts clean.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

// Runs `work`, and returns the Error that stopped it, unless that was Ctrl-C.
template <typename Work>
std::optional<std::string> attempt(Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace inspector
