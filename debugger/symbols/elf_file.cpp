#include "debugger/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "debugger/target/file.h"

namespace inspector {
namespace {

constexpr const char* kDebugFolder = "/usr/lib/debug";

// The CRC-32 that .gnu_debuglink records.
std::uint32_t checksum(std::string_view bytes) {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t entry = byte;
    for (int bit = 0; bit < 8; ++bit) entry = (entry >> 1) ^ ((entry & 1) != 0 ? 0xedb88320 : 0);
    table[byte] = entry;
  }
  std::uint32_t sum = ~0U;
  for (const unsigned char byte : bytes) sum = table[(sum ^ byte) & 0xff] ^ (sum >> 8);
  return ~sum;
}

std::string real_folder_of(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return folder_of(realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : path);
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  elf_version(EV_CURRENT);
  // The path comes from the target: opening a device or a pipe could block or have effects.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->path_ = path;
  file->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file->descriptor_ < 0) return nullptr;
  file->elf_ = elf_begin(file->descriptor_, ELF_C_READ_MMAP_PRIVATE, nullptr);
  return file->is_supported() ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::vector<char> image) {
  elf_version(EV_CURRENT);
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->image_ = std::move(image);
  file->elf_ = elf_memory(file->image_.data(), file->image_.size());
  return file->is_supported() ? std::move(file) : nullptr;
}

ElfFile::~ElfFile() {
  elf_end(elf_);
  if (descriptor_ >= 0) close(descriptor_);
}

bool ElfFile::is_supported() const {
  const Elf64_Ehdr* header = elf_ != nullptr ? elf64_getehdr(elf_) : nullptr;
  return header != nullptr && header->e_machine == EM_X86_64;
}

std::string_view ElfFile::bytes() const {
  std::size_t size = 0;
  const char* data = elf_rawfile(elf_, &size);
  return data != nullptr ? std::string_view(data, size) : std::string_view();
}

std::vector<Elf64_Phdr> ElfFile::segments() const {
  std::size_t count = 0;
  const Elf64_Phdr* first = elf64_getphdr(elf_);
  if (first == nullptr || elf_getphdrnum(elf_, &count) != 0) return {};
  return {first, first + count};
}

std::string ElfFile::build_id() const {
  const void* bits = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &bits);
  return size > 0 ? std::string(static_cast<const char*>(bits), size) : std::string();
}

bool ElfFile::has_section(std::string_view name) const {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (header == nullptr || header->sh_type == SHT_NOBITS) continue;
    const char* found = elf_strptr(elf_, names, header->sh_name);
    if (found != nullptr && found == name) return true;
  }
  return false;
}

std::unique_ptr<ElfFile> ElfFile::open_debug_file(const std::string& sysroot) const {
  const std::string id = build_id();
  if (auto file = open_debug_file_by_id(id, sysroot)) return file;

  GElf_Word expected_sum = 0;
  const char* link = dwelf_elf_gnu_debuglink(elf_, &expected_sum);
  if (link == nullptr) return nullptr;
  const std::string folder = real_folder_of(path_);
  const std::string folder_in_root =
      folder.starts_with(sysroot) ? folder.substr(sysroot.size()) : folder;
  for (const std::string& place : {folder, folder + "/.debug",
                                   fmt::format("{}{}/{}", sysroot, kDebugFolder, folder_in_root)}) {
    auto file = open(fmt::format("{}/{}", place, link));
    if (file == nullptr || !file->has_section(".debug_info")) continue;
    if (id.empty() ? checksum(file->bytes()) == expected_sum : file->build_id() == id) return file;
  }
  return nullptr;
}

std::unique_ptr<ElfFile> open_debug_file_by_id(const std::string& build_id,
                                               const std::string& sysroot) {
  if (build_id.size() < 2) return nullptr;
  std::string digits;
  for (const unsigned char byte : build_id) digits += fmt::format("{:02x}", byte);
  // A build id names one build, so this machine's own debug files are right for any sysroot.
  for (const std::string& root : {sysroot, std::string()}) {
    auto file = ElfFile::open(fmt::format("{}{}/.build-id/{}/{}.debug", root, kDebugFolder,
                                          digits.substr(0, 2), digits.substr(2)));
    if (file != nullptr && file->build_id() == build_id) return file;
  }
  return nullptr;
}

}  // namespace inspector
