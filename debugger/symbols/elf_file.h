// An x86-64 ELF file on this machine, and the search for its separate debug file.
#pragma once

#include <elf.h>
#include <libelf.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inspector {

class ElfFile {
 public:
  // Null if the file cannot be read or is not x86-64 ELF.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  static std::unique_ptr<ElfFile> from_bytes(std::vector<char> image);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  Elf* elf() const { return elf_; }
  std::string_view bytes() const;
  std::vector<Elf64_Phdr> segments() const;
  std::string build_id() const;  // Raw bytes; empty if there is none.
  bool has_section(std::string_view name) const;

  // The file with this one's DWARF, by build id or .gnu_debuglink, checked to belong to it.
  std::unique_ptr<ElfFile> open_debug_file(const std::string& sysroot) const;

 private:
  ElfFile() = default;
  bool is_supported() const;

  std::string path_;
  int descriptor_ = -1;
  std::vector<char> image_;
  Elf* elf_ = nullptr;
};

// The debug file that is installed for a build id, or null.
std::unique_ptr<ElfFile> open_debug_file_by_id(const std::string& build_id,
                                               const std::string& sysroot);

}  // namespace inspector
