#include "debugger/heap/libauto/signal_frame.h"

#include <ucontext.h>

#include <algorithm>
#include <array>

#include "debugger/heap/memory_cache.h"
#include "debugger/heap/root_finder.h"
#include "debugger/target/registers.h"

namespace inspector::auto_heap {
namespace {

// The start of the ucontext_t that the kernel puts in a signal frame.
struct ContextHead {
  std::uint64_t flags;
  Address link;
  Address alternate_stack;
  std::uint32_t alternate_stack_flags;
  std::uint64_t alternate_stack_bytes;
  std::array<std::uint64_t, NGREG> general;
  Address vector_state;
};
static_assert(offsetof(ContextHead, vector_state) == offsetof(ucontext_t, uc_mcontext.fpregs));

// An FXSAVE image, whose last bytes say whether an XSAVE image goes on after it.
std::vector<std::byte> read_vector_state(const Target& target, Address address) {
  struct Extension {
    std::uint32_t magic;
    std::uint32_t frame_bytes;
    std::uint64_t components;
    std::uint32_t image_bytes;
  };
  constexpr std::uint32_t kExtendedMagic = 0x46505853;
  constexpr std::uint32_t kLegacyBytes = 512, kExtensionOffset = 464, kMostBytes = 64 << 10;
  const auto extension = target.read_value<Extension>(address + kExtensionOffset);
  const bool extended = extension && extension->magic == kExtendedMagic;
  std::vector<std::byte> image(
      extended ? std::clamp(extension->image_bytes, kLegacyBytes, kMostBytes) : kLegacyBytes);
  if (target.read(address, image) != image.size()) image.clear();
  return image;
}

}  // namespace

std::vector<Register> read_signal_context(const Target& target, Address address) {
  const auto context = target.read_value<ContextHead>(address);
  if (!context) return {};
  std::vector<Register> registers = general_registers(context->general);
  if (context->vector_state == 0) return registers;
  const std::vector<std::byte> image = read_vector_state(target, context->vector_state);
  if (image.empty()) return {};
  append_vector_registers(image, XsaveLayout::guess(image), registers);
  return registers;
}

std::optional<AddressRange> alternate_stack_in_use(const Target& target, Address top) {
  const Region* region = region_containing(target, top);
  if (region == nullptr) return std::nullopt;
  MemoryCache memory(target);
  const Address end = std::min(region->range.end, top + kUsualStackBytes);
  for (Address at = (top + 15) & ~Address{15}; at + sizeof(ContextHead) <= end; at += 16) {
    const auto context = memory.value<ContextHead>(at);
    if (!context) break;
    const AddressRange stack{context->alternate_stack,
                             context->alternate_stack + context->alternate_stack_bytes};
    const bool is_signal_frame = context->flags != 0 && context->flags <= 7 && context->link == 0 &&
                                 context->vector_state > at &&
                                 stack.contains(context->vector_state);
    if (is_signal_frame && stack.contains(top)) return stack;
  }
  return std::nullopt;
}

}  // namespace inspector::auto_heap
