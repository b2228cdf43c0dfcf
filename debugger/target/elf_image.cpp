#include "debugger/target/elf_image.h"

#include <algorithm>

namespace inspector {
namespace {

std::uint64_t padded(std::uint64_t size) { return (size + 3) & ~std::uint64_t{3}; }

}  // namespace

std::span<const std::byte> clamp_bytes(std::span<const std::byte> bytes, std::uint64_t offset,
                                       std::uint64_t size) {
  if (offset >= bytes.size()) return {};
  return bytes.subspan(offset, std::min<std::uint64_t>(size, bytes.size() - offset));
}

bool starts_with(std::span<const std::byte> bytes, std::string_view magic) {
  return as_text(bytes).starts_with(magic);
}

std::optional<ElfNote> take_note(std::span<const std::byte>& notes) {
  const auto header = value_at<Elf64_Nhdr>(notes, 0);
  if (!header) return std::nullopt;
  const std::uint64_t contents_offset = sizeof *header + padded(header->n_namesz);
  if (contents_offset + header->n_descsz > notes.size()) return std::nullopt;
  const std::string_view owner = as_text(notes.subspan(sizeof *header, header->n_namesz));
  const ElfNote note{owner.substr(0, owner.find('\0')), header->n_type,
                     notes.subspan(contents_offset, header->n_descsz)};
  notes = clamp_bytes(notes, contents_offset + padded(header->n_descsz), notes.size());
  return note;
}

std::string find_build_id(std::span<const std::byte> notes) {
  while (const auto note = take_note(notes)) {
    if (note->owner == "GNU" && note->type == NT_GNU_BUILD_ID) {
      return std::string(as_text(note->contents));
    }
  }
  return {};
}

std::optional<ElfImage> ElfImage::parse(std::span<const std::byte> first_bytes) {
  constexpr unsigned kMaxProgramHeaders = 256;
  constexpr std::uint64_t kMaxNoteBytes = 64 << 10;
  const auto header = value_at<Elf64_Ehdr>(first_bytes, 0);
  if (!header || !starts_with(first_bytes, ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
      (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
      header->e_phnum > kMaxProgramHeaders) {
    return std::nullopt;
  }
  ElfImage image;
  for (unsigned i = 0; i < header->e_phnum; ++i) {
    const auto entry = value_at<Elf64_Phdr>(first_bytes, header->e_phoff + i * sizeof(Elf64_Phdr));
    if (!entry) return std::nullopt;
    if (entry->p_type == PT_LOAD) image.loads.push_back(*entry);
    if (entry->p_type != PT_NOTE) continue;
    if (!image.build_id.empty()) continue;
    image.build_id = find_build_id(
        clamp_bytes(first_bytes, entry->p_offset, std::min(entry->p_filesz, kMaxNoteBytes)));
  }
  if (image.loads.empty()) return std::nullopt;
  return image;
}

}  // namespace inspector
