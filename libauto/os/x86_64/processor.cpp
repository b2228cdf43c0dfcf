#include "libauto/os/x86_64/processor.h"

#include <ucontext.h>

#include <iterator>

namespace libauto {
namespace {

const mcontext_t& machine_of(Address signal_context) {
  return pointer_to<const ucontext_t>(signal_context)->uc_mcontext;
}

}  // namespace

static_assert(offsetof(ucontext_t, uc_mcontext.gregs) == format::kContextRegistersOffset &&
              (REG_RIP + 1) * kWordBytes == format::kContextRegistersBytes);

Address stack_pointer_slot_in(Address context) {
  return address_of(&machine_of(context).gregs[REG_RSP]);
}

Address interrupted_stack_pointer(Address signal_context) {
  return machine_of(signal_context).gregs[REG_RSP];
}

// The stack pointer and the instruction pointer count too: a stack, or code, may lie in a block.
void for_each_interrupted_register(Address signal_context, FunctionRef<void(Range)> visit) {
  const mcontext_t& machine = machine_of(signal_context);
  visit(registers_in(signal_context));
  if (machine.fpregs == nullptr) return;
  visit({address_of(machine.fpregs->_st), address_of(std::end(machine.fpregs->_xmm))});

  // The kernel's description of the XSAVE area, which holds the upper and the AVX-512 registers.
  struct Extension {
    std::uint32_t magic;
    std::uint32_t frame_bytes;
    std::uint64_t features;
    std::uint32_t state_bytes;
  };
  constexpr std::size_t kExtensionOffset = 464;
  constexpr std::size_t kExtendedStateOffset = 576;
  constexpr std::uint32_t kExtensionMagic = 0x46505853;
  const Address state = address_of(machine.fpregs);
  const Extension& extension = *pointer_to<const Extension>(state + kExtensionOffset);
  if (extension.magic == kExtensionMagic && extension.state_bytes > kExtendedStateOffset) {
    visit({state + kExtendedStateOffset, state + extension.state_bytes});
  }
}

}  // namespace libauto
