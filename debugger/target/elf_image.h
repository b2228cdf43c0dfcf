// The headers and notes of a 64-bit ELF image. The images here are often only a first page in a
// target's memory, or a file that was cut off, so every read is checked and may come up short.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/target/x86_64/processor.h"

namespace inspector {

// The part of [offset, offset + size) that `bytes` has.
std::span<const std::byte> clamp_bytes(std::span<const std::byte> bytes, std::uint64_t offset,
                                       std::uint64_t size);

template <typename T>
std::optional<T> value_at(std::span<const std::byte> bytes, std::uint64_t offset) {
  const std::span<const std::byte> part = clamp_bytes(bytes, offset, sizeof(T));
  if (part.size() != sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, part.data(), sizeof(T));
  return value;
}

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool starts_with(std::span<const std::byte> bytes, std::string_view magic);

struct ElfNote {
  std::string_view owner;
  std::uint32_t type = 0;
  std::span<const std::byte> contents;
};

// Takes the first note off `notes`; nothing at the end or at a note that runs past it.
std::optional<ElfNote> take_note(std::span<const std::byte>& notes);

// Raw bytes; empty if none of the notes has one.
std::string find_build_id(std::span<const std::byte> notes);

// A program or shared library.
struct ElfImage {
  std::vector<Elf64_Phdr> loads;  // Never empty.
  std::string build_id;           // Raw bytes; empty if it has none within reach.

  static std::optional<ElfImage> parse(std::span<const std::byte> first_bytes);
  // The link-time address of the ELF header.
  std::uint64_t first_address() const { return loads[0].p_vaddr - loads[0].p_offset; }
};

}  // namespace inspector
