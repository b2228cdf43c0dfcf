#include "debugger/symbols/unwind.h"

#include <cstdlib>
#include <memory>

#include "debugger/symbols/loaded_module.h"

namespace inspector {
namespace {

using dwarf_register::kGeneralCount;
using dwarf_register::kReturnAddress;
using dwarf_register::kStackPointer;

constexpr std::size_t kMaxFrames = 1 << 19;
constexpr int kMaxSignalFrames = 256;
constexpr std::uint64_t kMaxSignalFrameBytes = 16 << 10;

struct Free {
  void operator()(Dwarf_Frame* rules) const { std::free(rules); }
};

// Finds the caller's value of one register. A register without a rule counts as unchanged, even
// where libdw calls it undefined, as it wrongly does for rbx.
void restore(Dwarf_Frame* rules, unsigned number, const ExpressionContext& context,
             const Frame& frame, Frame& caller) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(rules, static_cast<int>(number), room.data(), &operations, &count) !=
          0 ||
      count == 0) {
    if (number == kReturnAddress) return;
    caller.registers[number] = frame.registers[number];
    caller.homes[number] = frame.homes[number];
    return;
  }
  const std::vector<Piece> pieces = evaluate_location({operations, count}, context);
  const Place place = pieces.empty() ? Place() : pieces.front().place;
  if (place.kind == Place::Kind::kMemory) {
    caller.registers[number] = context.target.read_value<std::uint64_t>(place.where);
    caller.homes[number] = place;
  } else if (place.kind == Place::Kind::kValue) {
    caller.registers[number] = place.where;
  } else if (place.kind == Place::Kind::kRegister && place.where < kGeneralCount) {
    caller.registers[number] = frame.registers[place.where];
    caller.homes[number] = frame.homes[place.where];
  }
}

// Completes `frame`, and returns its caller.
std::optional<Frame> step(ModuleSet& modules, Frame& frame) {
  LoadedModule* module = modules.with_code_at(frame.instruction());
  if (module == nullptr) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, Free> rules(module->frame_rules(frame.instruction()));
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (rules == nullptr || dwarf_frame_cfa(rules.get(), &operations, &count) != 0) return {};
  dwarf_frame_info(rules.get(), nullptr, nullptr, &frame.is_signal_frame);

  ExpressionContext context{modules.target(), &frame.registers};
  context.frame_address = evaluate_address({operations, count}, context);
  if (!context.frame_address) return std::nullopt;
  const Address top = *context.frame_address;
  if (!frame.is_signal_frame && top <= frame.stack.begin) return std::nullopt;
  // If the handler runs on an alternate stack, the interrupted code's frame is far away, and the
  // memory in between is no part of the signal's frame.
  const bool changes_stacks =
      frame.is_signal_frame && top - frame.stack.begin > kMaxSignalFrameBytes;
  constexpr std::uint64_t kSavedRegisterBytes = 256;
  frame.stack.end = changes_stacks ? frame.stack.begin + kSavedRegisterBytes : top;

  Frame caller;
  for (unsigned number = 0; number < kGeneralCount; ++number) {
    if (number != kStackPointer) restore(rules.get(), number, context, frame, caller);
  }
  caller.registers[kStackPointer] = top;
  caller.stack = {top, top};
  caller.pc = caller.registers[kReturnAddress].value_or(0);
  caller.pc_is_return_address = !frame.is_signal_frame;
  return caller.pc != 0 ? std::optional(caller) : std::nullopt;
}

}  // namespace

std::vector<Frame> unwind(ModuleSet& modules, const std::vector<Register>& registers) {
  Frame first;
  for (const Register& live : registers) {
    const auto number = register_number(live.name);
    if (!number || *number >= kGeneralCount || live.words.empty()) continue;
    first.registers[*number] = live.words.front();
    first.homes[*number] = {Place::Kind::kRegister, *number};
  }
  if (!first.registers[kReturnAddress] || !first.registers[kStackPointer]) return {};
  first.pc = *first.registers[kReturnAddress];
  first.stack = {*first.registers[kStackPointer], *first.registers[kStackPointer]};

  std::vector<Frame> frames{first};
  for (int signal_frames = 0; frames.size() < kMaxFrames && signal_frames < kMaxSignalFrames;) {
    const auto caller = step(modules, frames.back());
    if (!caller) break;
    if (frames.back().is_signal_frame) ++signal_frames;
    frames.push_back(*caller);
  }
  return frames;
}

}  // namespace inspector
