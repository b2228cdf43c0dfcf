#include "debugger/runtimes/crystal/fibers.h"

#include <algorithm>

#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/unwind.h"
#include "debugger/target/x86_64/crystal_code.h"

namespace inspector::crystal {
namespace {

constexpr std::uint64_t kListHead = 8;
// Offsets in a fiber. Its stack grows down, from kStackEnd towards kStackLimit.
constexpr std::uint64_t kStackPointer = 8, kIsSuspended = 16, kStackLimit = 24, kStackEnd = 88;
constexpr std::uint64_t kFiberName = 96, kNext = 104, kPrevious = 112;

SourceLocation locate(ModuleSet& modules, Address stack_pointer, const std::string& library) {
  for (const Frame& frame : unwind(modules, registers_of_fiber(modules.target(), stack_pointer))) {
    for (SourceLocation& call : modules.source_locations(frame.pc, frame.pc_is_return_address)) {
      if (!call.file.ends_with(".cr") || (!library.empty() && call.file.starts_with(library)))
        continue;
      // The top level of a program and its blocks have names that only the compiler knows.
      if (call.function.starts_with("__crystal") || call.function.starts_with("->"))
        call.function.clear();
      return call;
    }
  }
  return {};
}

}  // namespace

std::string write_string(ObjectReader& memory, Address string) {
  if (memory.half(string) != kStringId) return {};
  const std::uint64_t length = memory.half(string + kStringLength);
  return quoted_start(
      memory.bytes(string + kStringText, std::min(length, ObjectReader::kLongestCaption)), length);
}

void add_fiber_roots(const RuntimeContext& context, ObjectReader& memory, Address list,
                     const std::string& library, RuntimeRoots& roots) {
  const auto check = [](bool holds) {
    if (!holds)
      throw StandsDown("Crystal", "its fibers are not laid out as expected, or are changing");
  };
  const Address first = memory.word(list + kListHead);
  check(first != 0);
  // Each fiber must point back to the one before, so the list cannot be circular.
  for (Address fiber = first, previous = 0; fiber != 0;
       previous = fiber, fiber = memory.word(fiber + kNext)) {
    context.progress.step("reading fibers", 0);
    const std::uint32_t is_suspended = memory.half(fiber + kIsSuspended);
    const AddressRange stack{memory.word(fiber + kStackLimit), memory.word(fiber + kStackEnd)};
    const Address name = memory.word(fiber + kFiberName);
    check(memory.block_at(fiber).size() > kPrevious && memory.half(fiber) == memory.half(first) &&
          memory.word(fiber + kPrevious) == previous && is_suspended <= 1 && !stack.empty() &&
          (name == 0 || memory.half(name) == kStringId));
    if (is_suspended == 0) continue;
    const Address top = memory.word(fiber + kStackPointer);
    check(stack.contains(top) && is_present(context.target, {top, top + kWordBytes}));
    roots.add_slots(
        {top, stack.end},
        roots.add_group({.kind = RootKind::kStack,
                         .place = name == 0 ? "fiber" : "fiber " + write_string(memory, name),
                         .locate = [&modules = context.symbols.modules(), top, library] {
                           return locate(modules, top, library);
                         }}));
  }
}

}  // namespace inspector::crystal
