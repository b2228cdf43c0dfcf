// The failures that a user can be told about. run_command() turns each into a line and a status.
#pragma once

#include <stdexcept>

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

}  // namespace inspector
