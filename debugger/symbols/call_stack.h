// A thread's frames with their variables. It tells which variable a stack slot or a register holds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "debugger/symbols/symbols.h"
#include "debugger/symbols/types.h"
#include "debugger/symbols/unwind.h"

namespace inspector {

struct LocalVariable {
  Die die;
  const Type* type = nullptr;
  // How many inlined calls deep it is; 0 in the frame's own function.
  std::uint32_t inline_depth = 0;
  // The frame stopped on the line that declares the variable, which may not have its value yet.
  bool may_be_unset = false;
};

// The variables and source lines at each instruction where a frame has stopped. Many frames stop at
// the same instruction, so all threads share this cache.
class CodeScopes {
 public:
  struct Scope {
    DebugInfo* source = nullptr;  // Null if no debug info describes this code's variables.
    Die function{};
    std::vector<LocalVariable> variables;  // Outermost first.
  };

  CodeScopes(ModuleSet& modules, Types& types) : modules_(modules), types_(types) {}
  ModuleSet& modules() { return modules_; }
  const Scope& scope(const Frame& frame);
  const std::vector<SourceLocation>& locations(const Frame& frame);  // Innermost first.
  std::uint32_t tail_calls_between(const Frame& callee, const Frame& caller);

 private:
  ModuleSet& modules_;
  Types& types_;
  std::unordered_map<Address, Scope> scopes_;
  std::unordered_map<Address, std::vector<SourceLocation>> locations_;
  std::map<std::pair<Address, Address>, std::uint32_t> tail_calls_;
};

// A variable, or a part of one, and where it is now.
struct LocalPiece {
  const LocalVariable* variable = nullptr;
  Piece piece;  // Its size is 0 only if the type's is unknown.
};

struct FramePlace {
  std::size_t frame = 0;                    // Index of the machine frame.
  const LocalVariable* variable = nullptr;  // Null if none is known to be there.
  std::uint64_t offset = 0;                 // In the variable.
  bool is_vacant = false;                   // The debug info says that no variable is there.
  bool is_whole = false;                    // The variable is in one piece, in memory.
};

// A frame's number as debuggers show it. They count from the innermost frame, and also count
// inlined calls and tail calls. The calls that were inlined into a machine frame have the numbers
// just before that frame's own.
struct FrameNumber {
  std::uint32_t number = 0;
  bool counts_tail_calls = false;
};

class CallStack {
 public:
  CallStack(CodeScopes& scopes, const std::vector<Register>& registers);

  const std::vector<Frame>& frames() const { return frames_; }
  std::vector<LocalPiece> variables(std::size_t frame);

  // The machine frame that a slot is in. The 128 bytes below the stack pointer, which the ABI lets
  // a function use, belong to the innermost frame.
  std::optional<std::size_t> frame_holding(Address slot) const;
  std::optional<FramePlace> find_slot(Address slot);
  std::optional<FramePlace> find_register(unsigned number);
  // For a slot that no variable uses now: the variable that uses it in another part of the
  // function, if there is exactly one.
  std::optional<Die> other_owner(std::size_t frame, Address slot);

  FrameNumber number(std::size_t frame);
  const SourceLocation& location(const FramePlace& place);

 private:
  ExpressionContext context_of(const Frame& frame);
  bool search_frame(std::size_t frame, Place wanted, FramePlace& found);
  bool search_register_owners(std::size_t frame, unsigned number, FramePlace& found);

  CodeScopes& scopes_;
  std::vector<Frame> frames_;
  std::vector<std::size_t> by_address_;
  std::vector<FrameNumber> numbers_;
};

}  // namespace inspector
