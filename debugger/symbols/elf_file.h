// An x86-64 ELF file on this machine or in memory, and the contents of its sections.
#pragma once

#include <elf.h>
#include <libelf.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/support/file.h"

namespace inspector {

class ElfFile {
 public:
  // Null if the file cannot be read or is not x86-64 ELF.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  static std::unique_ptr<ElfFile> from_bytes(std::vector<char> image);
  // The same for another machine's file, such as an interpreter's bytecode.
  static std::unique_ptr<ElfFile> from_bytes(std::vector<char> image, Elf64_Half machine);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  const std::string& path() const { return path_; }
  const FileDescriptor& descriptor() const { return descriptor_; }
  Elf* elf() const { return elf_; }
  std::vector<Elf64_Phdr> segments() const;
  std::string build_id() const;    // Raw bytes; empty if there is none.
  std::uint32_t checksum() const;  // The CRC-32 that .gnu_debuglink records.
  bool has_section(std::string_view name) const;
  bool has_dwarf() const { return has_section(".debug_info"); }

  // The bytes of a section, decompressed, and valid as long as this object. Several sections of one
  // name are joined. Empty if there is none; throws Error if it is damaged.
  std::string_view read_section(std::string_view name);
  // Whether read_section() has done what libdw may be unable to: joined sections, or undone zstd.
  bool needed_rewriting() const { return !rewritten_.empty(); }
  // The small ELF file of function symbols that some distributions pack into .gnu_debugdata. Null
  // if there is none; throws Error if it is damaged.
  std::unique_ptr<ElfFile> unpack_symbols();

 private:
  ElfFile() = default;
  bool is_for(Elf64_Half machine) const;
  std::string_view decompress(Elf_Scn* section);
  std::span<char> allocate(std::uint64_t size);

  std::string path_;
  FileDescriptor descriptor_;
  std::vector<char> image_;
  Elf* elf_ = nullptr;
  std::vector<std::unique_ptr<char[]>> rewritten_;
};

// The sections of this name that have contents. ".debug_info" also finds ".zdebug_info".
std::vector<Elf_Scn*> sections_named(Elf* elf, std::string_view name);
// Whether two lists of program headers load equally large segments at the same addresses.
bool same_layout(std::span<const Elf64_Phdr> one, std::span<const Elf64_Phdr> other);

}  // namespace inspector
