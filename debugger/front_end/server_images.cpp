#include "debugger/front_end/server_images.h"

#include <sys/uio.h>

#include <algorithm>

#include "debugger/target/elf_image.h"

namespace inspector {
namespace {

constexpr std::size_t kSmallestImageBytes = 832;  // With AVX.
constexpr std::size_t kMostObjectBytes = 4096;
// A thread's object starts with its vtable, its process and its id.
constexpr std::size_t kThreadIdOffset = 2 * kWordBytes;

// Whether `image` has each vector register that the debugger shows, with that value.
bool bears_out(const std::vector<Register>& image, const std::vector<Register>& shown) {
  std::size_t compared = 0;
  for (const Register& one : shown) {
    if (!is_vector(one)) continue;
    const Register* whole = find_same_register(image, one);
    if (whole == nullptr || whole->words.size() < one.words.size() ||
        !std::equal(one.words.begin(), one.words.end(), whole->words.begin())) {
      return false;
    }
    ++compared;
  }
  return compared != 0;
}

bool has_word(std::span<const std::byte> object, Address wanted) {
  for (std::size_t at = 0; const auto word = value_at<Address>(object, at); at += kWordBytes) {
    if (*word == wanted) return true;
  }
  return false;
}

}  // namespace

ServerImages::ServerImages(Address base, std::vector<std::byte> heap) : heap_(std::move(heap)) {
  // Before each chunk's contents is its size, which counts that word too and has flags in its low
  // bits. The heap's first word is unused.
  for (std::size_t at = kWordBytes; const auto header = value_at<std::uint64_t>(heap_, at);) {
    const std::uint64_t size = *header & ~std::uint64_t{7};
    if (size < 2 * kWordBytes || size > heap_.size()) break;
    const std::size_t start = at + kWordBytes;
    chunks_.emplace(base + start, clamp_bytes(heap_, start, size - kWordBytes));
    at += size;
  }
  for (const auto& [address, contents] : chunks_) {
    if (contents.size() <= kMostObjectBytes) note_images_of(address);
  }
}

ServerImages::Bytes ServerImages::chunk_at(Address address) const {
  const auto found = chunks_.find(address);
  return found == chunks_.end() ? Bytes() : found->second;
}

void ServerImages::note_images_of(Address context) {
  const Bytes object = chunk_at(context);
  for (std::size_t at = 0; const auto request = value_at<iovec>(object, at); at += kWordBytes) {
    if (request->iov_len < kSmallestImageBytes) continue;
    const Bytes buffer = chunk_at(reinterpret_cast<Address>(request->iov_base));
    if (buffer.size() < request->iov_len) continue;
    for (std::size_t i = 0; const auto pointer = value_at<Address>(object, i); i += kWordBytes) {
      const Bytes thread = chunk_at(*pointer);
      if (thread.size() > kMostObjectBytes || !has_word(thread, context)) continue;
      if (const auto id = value_at<std::uint64_t>(thread, kThreadIdOffset)) {
        by_thread_.emplace(*id, buffer.first(request->iov_len));
      }
    }
  }
}

std::vector<Register> ServerImages::vector_registers_of(const Thread& thread,
                                                        const XsaveLayout& layout) const {
  std::vector<Register> agreed;
  const auto [first, last] = by_thread_.equal_range(thread.os_id);
  for (auto entry = first; entry != last; ++entry) {
    std::vector<Register> registers;
    append_vector_registers(entry->second, layout, registers);
    if (!bears_out(registers, thread.registers)) continue;
    if (!agreed.empty() && !have_same_values(agreed, registers)) return {};
    agreed = std::move(registers);
  }
  return agreed;
}

}  // namespace inspector
