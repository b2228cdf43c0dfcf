#include "debugger/heap/thread_stacks.h"

#include <algorithm>
#include <set>

#include "debugger/heap/memory_cache.h"
#include "debugger/target/x86_64/processor.h"
#include "debugger/target/x86_64/signal_context.h"

namespace inspector {
namespace {

constexpr std::uint64_t kDescriptorAlignment = 64;
// A descriptor ends this near to the top of its stack, unless thread storage is aligned to more.
constexpr std::uint64_t kTopBytes = 8192;

// A descriptor's first and third words point to itself. Further on it has three words in a row: the
// start of its stack's memory, the size of that, and how much of it is the guard. Their place
// changes from release to release.
AddressRange stack_below(MemoryCache& memory, Address descriptor) {
  constexpr std::uint64_t kSearchedBytes = 2304;
  if (descriptor == 0 || memory.word(descriptor) != descriptor ||
      memory.word(descriptor + 2 * kWordBytes) != descriptor) {
    return {};
  }
  struct StackBlock {
    Address begin;
    std::uint64_t bytes;
    std::uint64_t guard_bytes;
  };
  for (Address at = descriptor; at < descriptor + kSearchedBytes; at += kWordBytes) {
    const auto block = memory.value<StackBlock>(at);
    if (!block) break;
    const Address end = block->begin + block->bytes;
    // The main thread's stack is not of this kind, and its start is given as 0.
    if (block->begin >= kTargetPageBytes && block->begin < descriptor &&
        block->guard_bytes < descriptor - block->begin && block->bytes > kTopBytes && end > at &&
        end - descriptor <= kTopBytes) {
      return {block->begin, end};
    }
  }
  return {};
}

AddressRange stack_ending_at(MemoryCache& memory, Address end) {
  for (Address at = end - kTopBytes; at < end; at += kDescriptorAlignment) {
    const AddressRange stack = stack_below(memory, at);
    if (stack.end == end) return stack;
  }
  return {};
}

}  // namespace

AddressRange own_stack(const Target& target, const Thread& thread) {
  const Address top = find_stack_pointer(thread.registers).value_or(0);
  const Region* region = region_containing(target, top);
  if (region != nullptr && region->name == "[stack]") return region->range;
  MemoryCache memory(target, kTargetPageBytes);
  if (const auto descriptor = find_thread_pointer(thread.registers)) {
    return stack_below(memory, *descriptor);
  }
  // LLDB 14 does not show the thread pointer, so the stacks in this mapping are tried from the top
  // down.
  for (Address end = region != nullptr ? region->range.end : 0; end > top;) {
    const AddressRange stack = stack_ending_at(memory, end);
    if (stack.empty() || stack.contains(top)) return stack;
    end = stack.begin;
  }
  return {};
}

AddressRange stack_in_use(const Target& target, const Thread& thread) {
  const Address top = find_stack_pointer(thread.registers).value_or(0);
  if (const AddressRange own = own_stack(target, thread); own.contains(top)) return own;
  const Region* region = region_containing(target, top);
  return region != nullptr ? region->range : AddressRange{};
}

std::optional<AddressRange> alternate_stack_in_use(const Target& target, Address top) {
  const Region* region = region_containing(target, top);
  if (region == nullptr) return std::nullopt;
  MemoryCache memory(target);
  constexpr std::uint64_t kStep = SignalContext::kAlignment;
  const Address end = std::min(region->range.end, top + kUsualStackBytes);
  for (Address at = (top + kStep - 1) & ~(kStep - 1); at + sizeof(SignalContext) <= end;
       at += kStep) {
    const auto context = memory.value<SignalContext>(at);
    if (!context) break;
    const std::optional<AddressRange> stack = context->stack_of_handler(at);
    if (stack && stack->contains(top)) return stack;
  }
  return std::nullopt;
}

std::vector<AddressRange> stacks_of_ended_threads(const Target& target) {
  // Stacks lie edge to edge, so the search goes down from each mapping's end and from each stack.
  std::set<Address> seen;
  std::vector<Address> ends;
  for (const Thread& thread : target.threads()) {
    const AddressRange stack = own_stack(target, thread);
    seen.insert(stack.end);
    ends.push_back(stack.begin);
  }
  for (const Region& region : target.regions()) {
    const bool is_anonymous = region.name.empty() || region.name.starts_with("[anon");
    if (region.writable && is_anonymous) ends.push_back(region.range.end);
  }
  std::vector<AddressRange> ended;
  MemoryCache memory(target, kTargetPageBytes);
  for (Address end : ends) {
    while (seen.insert(end).second) {
      const Region* region = region_containing(target, end - 1);
      if (region == nullptr || !region->writable || end - region->range.begin < kTopBytes) break;
      const AddressRange stack = stack_ending_at(memory, end);
      if (stack.empty()) break;
      ended.push_back(stack);
      end = stack.begin;
    }
  }
  return ended;
}

}  // namespace inspector
