#include "debugger/target/x86_64/signal_context.h"

#include <algorithm>
#include <csignal>
#include <cstddef>

#include "debugger/target/x86_64/registers.h"

namespace inspector {
namespace {

static_assert(offsetof(SignalContext, vector_state) == offsetof(ucontext_t, uc_mcontext.fpregs));

// An FXSAVE image, whose last bytes say whether an XSAVE image goes on after it.
std::vector<std::byte> read_vector_state(const Target& target, Address address) {
  constexpr std::uint32_t kLegacyBytes = 512, kExtensionOffset = 464, kMostBytes = 64 << 10;
  const auto extension = target.read_value<_fpx_sw_bytes>(address + kExtensionOffset);
  const bool extended = extension && extension->magic1 == FP_XSTATE_MAGIC1;
  std::vector<std::byte> image(
      extended ? std::clamp(extension->xstate_size, kLegacyBytes, kMostBytes) : kLegacyBytes);
  if (target.read(address, image) != image.size()) image.clear();
  return image;
}

}  // namespace

std::optional<AddressRange> SignalContext::stack_of_handler(Address address) const {
  const AddressRange stack{alternate_stack, alternate_stack + alternate_stack_bytes};
  const bool is_genuine = flags != 0 && flags <= 7 && link == 0 && vector_state > address &&
                          stack.contains(vector_state);
  return is_genuine ? std::optional(stack) : std::nullopt;
}

std::vector<Register> read_signal_context(const Target& target, Address address) {
  const auto context = target.read_value<SignalContext>(address);
  if (!context) return {};
  std::vector<Register> registers = general_registers(context->general);
  if (context->vector_state == 0) return registers;
  const std::vector<std::byte> image = read_vector_state(target, context->vector_state);
  if (image.empty()) return {};
  append_vector_registers(image, XsaveLayout::guess(image), registers);
  return registers;
}

Address interrupted_instruction(const ucontext_t& context) {
  return static_cast<Address>(context.uc_mcontext.gregs[REG_RIP]);
}

std::optional<SystemCall> system_call_to_restart(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  const auto* code = reinterpret_cast<const unsigned char*>(interrupted_instruction(context));
  const bool is_at_syscall = code[0] == 0x0f && code[1] == 0x05;
  if (!is_at_syscall) return std::nullopt;
  return SystemCall{registers[REG_RAX], registers[REG_RSI]};
}

}  // namespace inspector
