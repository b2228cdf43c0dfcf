#include "debugger/symbols/dwarf_sections.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "debugger/support/error.h"
#include "debugger/support/write_all.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

// The start of an ELF file. With `contents_follow`, the sections' bytes are to come right after it,
// in order; without, every section is empty.
std::vector<char> elf_headers(const DwarfSections& sections, bool contents_follow) {
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> table(2);  // The null section, and the one with the names.
  for (const auto& [name, bytes] : sections) {
    table.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                     .sh_type = SHT_PROGBITS,
                     .sh_size = contents_follow ? bytes.size() : 0});
    (names += name) += '\0';
  }
  table[1] = {.sh_type = SHT_STRTAB, .sh_size = names.size()};
  const std::size_t names_offset = sizeof(Elf64_Ehdr) + table.size() * sizeof(Elf64_Shdr);
  std::size_t offset = names_offset;
  for (std::size_t index = 1; index < table.size(); ++index) {
    table[index].sh_offset = offset;
    offset += table[index].sh_size;
  }
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = kElfMachine,
      .e_version = EV_CURRENT,
      .e_shoff = sizeof(Elf64_Ehdr),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = static_cast<Elf64_Half>(table.size()),
      .e_shstrndx = 1};
  std::vector<char> image(names_offset + names.size());
  std::memcpy(image.data(), &header, sizeof header);
  std::memcpy(image.data() + sizeof header, table.data(), table.size() * sizeof(Elf64_Shdr));
  std::memcpy(image.data() + names_offset, names.data(), names.size());
  return image;
}

}  // namespace

DwarfSections read_dwarf_sections(ElfFile& file, std::string_view suffix) {
  DwarfSections sections;
  for (const std::string_view kind :
       {"info", "types", "abbrev", "addr", "line", "line_str", "frame", "loc", "loclists", "str",
        "str_offsets", "ranges", "rnglists"}) {
    const std::string name = fmt::format(".debug_{}{}", kind, suffix);
    std::string_view bytes = file.read_section(name);
    // A last string without its end would be read past the section.
    if (kind.ends_with("str")) bytes = bytes.substr(0, bytes.rfind('\0') + 1);
    if (!bytes.empty()) sections[name] = bytes;
  }
  return sections;
}

DwarfHandle::DwarfHandle(const DwarfSections& sections)
    : headers_(ElfFile::from_bytes(elf_headers(sections, /*contents_follow=*/false))) {
  if (headers_ == nullptr) return;
  for (const auto& [name, bytes] : sections) lend_section(headers_->elf(), name, bytes);
  dwarf_.reset(dwarf_begin_elf(headers_->elf(), DWARF_C_READ, nullptr));
}

FileDescriptor write_dwarf_file(const DwarfSections& sections, std::string_view hollow) {
  FileDescriptor file(memfd_create("autogc-dwarf", MFD_CLOEXEC));
  const std::vector<char> headers = elf_headers(sections, /*contents_follow=*/true);
  bool is_written = file && write_all(file.get(), {headers.data(), headers.size()});
  for (const auto& [name, bytes] : sections) {
    if (!is_written) break;
    is_written = name == hollow ? lseek(file.get(), static_cast<off_t>(bytes.size()), SEEK_CUR) >= 0
                                : write_all(file.get(), bytes);
  }
  if (!is_written || ftruncate(file.get(), lseek(file.get(), 0, SEEK_CUR)) != 0) {
    throw Error(fmt::format("no copy of it can be made in memory: {}", std::strerror(errno)));
  }
  return file;
}

void lend_section(Elf* elf, std::string_view name, std::string_view bytes) {
  for (Elf_Scn* section : sections_named(elf, name)) {
    // libdw 0.188 asks for the first of these, and later versions for the second.
    for (Elf_Data* data : {elf_getdata(section, nullptr), elf_rawdata(section, nullptr)}) {
      if (data == nullptr) continue;
      data->d_buf = const_cast<char*>(bytes.data());  // libdw only reads it, and nothing frees it.
      data->d_size = bytes.size();
    }
  }
}

}  // namespace inspector
