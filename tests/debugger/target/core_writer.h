// Writes small ELF cores by hand, for machines and kinds of damage that a test cannot produce.
#pragma once

#include <elf.h>
#include <sys/procfs.h>
#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace inspector {

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class CoreWriter {
 public:
  void add_note(std::uint32_t type, std::string contents, std::string owner = "CORE") {
    const Elf64_Nhdr header{static_cast<std::uint32_t>(owner.size() + 1),
                            static_cast<std::uint32_t>(contents.size()), type};
    owner.resize((owner.size() + 4) / 4 * 4);
    contents.resize((contents.size() + 3) / 4 * 4);
    notes_ += bytes_of(header) + owner + contents;
  }

  void add_thread(int id, std::uint64_t stack_pointer, std::uint64_t thread_pointer = 0) {
    elf_prstatus status{};
    status.pr_pid = id;
    status.pr_reg[offsetof(user_regs_struct, rsp) / 8] = stack_pointer;
    status.pr_reg[offsetof(user_regs_struct, fs_base) / 8] = thread_pointer;
    add_note(NT_PRSTATUS, bytes_of(status));
  }

  void add_segment(std::uint64_t address, std::uint64_t size, const std::string& dumped,
                   std::uint32_t flags = PF_R | PF_W) {
    segments_.push_back({PT_LOAD, flags, memory_.size(), address, 0, dumped.size(), size, 1});
    memory_ += dumped;
  }

  std::string image() const {
    Elf64_Ehdr header{};
    std::memcpy(header.e_ident, ELFMAG "\2\1\1", SELFMAG + 3);
    header.e_type = ET_CORE;
    header.e_machine = EM_X86_64;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = static_cast<std::uint16_t>(segments_.size() + 1);
    const std::size_t notes_at = sizeof header + header.e_phnum * sizeof(Elf64_Phdr);
    const std::size_t memory_at = (notes_at + notes_.size() + 7) / 8 * 8;
    std::string file =
        bytes_of(header) + bytes_of(Elf64_Phdr{PT_NOTE, 0, notes_at, 0, 0, notes_.size(), 0, 4});
    for (Elf64_Phdr segment : segments_) {
      segment.p_offset += memory_at;
      file += bytes_of(segment);
    }
    file += notes_;
    file.resize(memory_at);
    return file + memory_;
  }

 private:
  std::string notes_;
  std::vector<Elf64_Phdr> segments_;
  std::string memory_;
};

}  // namespace inspector
