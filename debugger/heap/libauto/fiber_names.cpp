#include "debugger/heap/libauto/fiber_names.h"

#include <fmt/core.h>

#include "debugger/support/format.h"
#include "debugger/symbols/die.h"
#include "debugger/target/x86_64/processor.h"
#include "debugger/target/x86_64/signal_context.h"

namespace inspector::auto_heap {
namespace {

// A root in the context is one of the registers with which the fiber was suspended.
std::optional<FramePlace> place_of(const Root& root, Address context, CallStack& stack,
                                   const std::vector<Register>& registers) {
  if (root.slot - context - format::kContextRegistersOffset >= format::kContextRegistersBytes) {
    return stack.find_slot(root.slot);
  }
  for (const Register& held : registers) {
    const auto number = register_number(held.name);
    if (!number || held.words.size() != 1 || held.words[0] != root.value) continue;
    if (const auto place = stack.find_register(*number); place && place->variable != nullptr) {
      return place;
    }
  }
  return std::nullopt;
}

std::string describe_place(CallStack& stack, const FramePlace& place) {
  const SourceLocation& location = stack.location(place);
  std::string text = ", in " + location.function;
  if (!location.file.empty()) text += " at " + format_line(location.file, location.line);
  if (place.variable != nullptr) text += fmt::format(", variable {}", name_of(place.variable->die));
  return text;
}

}  // namespace

CodeScopes& FiberNames::scopes() {
  if (!scopes_) scopes_.emplace(symbols_.modules(), types_.emplace(symbols_.modules()));
  return *scopes_;
}

void FiberNames::describe(const format::FiberEntry& fiber, bool is_running, std::span<Root> roots) {
  if (roots.empty()) return;
  const std::string name = bounded_name(fiber.name);
  const std::string title = name.empty() ? "fiber stack" : fmt::format("fiber \"{}\"", name);
  std::vector<Register> registers;
  if (fiber.context != 0 && !is_running) {
    registers = read_signal_context(collector_.target(), fiber.context);
  }
  std::optional<CallStack> stack;
  if (!registers.empty()) stack.emplace(scopes(), registers);
  for (Root& root : roots) {
    const auto place = stack ? place_of(root, fiber.context, *stack, registers) : std::nullopt;
    root.detail = collector_.keep_text(place ? title + describe_place(*stack, *place) : title);
  }
}

}  // namespace inspector::auto_heap
