#include "debugger/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <lzma.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "debugger/support/error.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

constexpr Elf64_Word kCompressedWithZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.
constexpr std::uint64_t kMaxSectionBytes = std::uint64_t{16} << 30;
constexpr std::uint64_t kMaxUnpackedSymbolBytes = 1 << 30;

std::string_view name_of_section(Elf* elf, Elf_Scn* section) {
  std::size_t names = 0;
  const Elf64_Shdr* header = elf64_getshdr(section);
  if (header == nullptr || elf_getshdrstrndx(elf, &names) != 0) return {};
  const char* name = elf_strptr(elf, names, header->sh_name);
  return name != nullptr ? name : "";
}

std::string_view stored_bytes(Elf_Scn* section) {
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr) throw Error("a section is cut off");
  if (data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  elf_version(EV_CURRENT);
  // The path comes from the target: opening a device or a pipe could block or have effects.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->path_ = path;
  file->descriptor_ = FileDescriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file->descriptor_) return nullptr;
  file->elf_ = elf_begin(file->descriptor_.get(), ELF_C_READ_MMAP_PRIVATE, nullptr);
  return file->is_for(kElfMachine) ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::vector<char> image) {
  return from_bytes(std::move(image), kElfMachine);
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::vector<char> image, Elf64_Half machine) {
  elf_version(EV_CURRENT);
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->image_ = std::move(image);
  file->elf_ = elf_memory(file->image_.data(), file->image_.size());
  return file->is_for(machine) ? std::move(file) : nullptr;
}

ElfFile::~ElfFile() { elf_end(elf_); }

bool ElfFile::is_for(Elf64_Half machine) const {
  const Elf64_Ehdr* header = elf_ != nullptr ? elf64_getehdr(elf_) : nullptr;
  return header != nullptr && header->e_machine == machine;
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

std::uint32_t ElfFile::checksum() const {
  std::size_t size = 0;
  const char* bytes = elf_rawfile(elf_, &size);
  return lzma_crc32(reinterpret_cast<const std::uint8_t*>(bytes), bytes != nullptr ? size : 0, 0);
}

bool ElfFile::has_section(std::string_view name) const {
  return !sections_named(elf_, name).empty();
}

// The size may come from a damaged header, so the memory is not touched until it is filled.
std::span<char> ElfFile::allocate(std::uint64_t size) {
  char* bytes = size <= kMaxSectionBytes ? new (std::nothrow) char[size] : nullptr;
  if (bytes == nullptr) throw Error("a section is too large");
  rewritten_.emplace_back(bytes);
  return {bytes, size};
}

std::string_view ElfFile::decompress(Elf_Scn* section) {
  if (name_of_section(elf_, section).starts_with(".z")) elf_compress_gnu(section, 0, 0);
  if ((elf64_getshdr(section)->sh_flags & SHF_COMPRESSED) == 0) return stored_bytes(section);
  GElf_Chdr header{};
  if (gelf_getchdr(section, &header) == nullptr || header.ch_type != kCompressedWithZstd) {
    if (elf_compress(section, 0, 0) < 0) throw Error("a section does not decompress");
    return stored_bytes(section);
  }
  // libelf knows zstd only from 0.189 on, and only if it was built with it.
  const std::string_view packed = stored_bytes(section).substr(sizeof header);
  const std::span<char> plain = allocate(header.ch_size);
  if (ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) != plain.size()) {
    throw Error("a section does not decompress");
  }
  return {plain.data(), plain.size()};
}

std::string_view ElfFile::read_section(std::string_view name) {
  std::vector<std::string_view> parts;
  std::uint64_t size = 0;
  for (Elf_Scn* section : sections_named(elf_, name)) {
    size += parts.emplace_back(decompress(section)).size();
  }
  if (parts.size() <= 1) return parts.empty() ? std::string_view() : parts.front();
  const std::span<char> joined = allocate(size);
  auto end = joined.begin();
  for (const std::string_view part : parts) end = std::copy(part.begin(), part.end(), end);
  return {joined.data(), joined.size()};
}

std::unique_ptr<ElfFile> ElfFile::unpack_symbols() {
  const std::string_view packed = read_section(".gnu_debugdata");
  if (packed.empty()) return nullptr;
  // The unpacked size is not known beforehand, so the buffer grows until the stream fits.
  for (std::size_t room = 8 * packed.size(); room <= kMaxUnpackedSymbolBytes; room *= 4) {
    std::vector<char> image(room);
    std::uint64_t memory_limit = kMaxUnpackedSymbolBytes;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory_limit, 0, nullptr, reinterpret_cast<const std::uint8_t*>(packed.data()), &read,
        packed.size(), reinterpret_cast<std::uint8_t*>(image.data()), &written, image.size());
    if (result == LZMA_BUF_ERROR) continue;
    if (result != LZMA_OK) break;
    image.resize(written);
    if (auto file = from_bytes(std::move(image))) return file;
    break;
  }
  throw Error(".gnu_debugdata does not unpack");
}

std::vector<Elf_Scn*> sections_named(Elf* elf, std::string_view name) {
  const std::string compressed_name = fmt::format(".z{}", name.substr(1));
  std::vector<Elf_Scn*> found;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const std::string_view own_name = name_of_section(elf, section);
    if (own_name != name && own_name != compressed_name) continue;
    if (elf64_getshdr(section)->sh_type != SHT_NOBITS) found.push_back(section);
  }
  return found;
}

bool same_layout(std::span<const Elf64_Phdr> one, std::span<const Elf64_Phdr> other) {
  return std::ranges::equal(one, other, [](const Elf64_Phdr& a, const Elf64_Phdr& b) {
    return a.p_type != PT_LOAD || (a.p_vaddr == b.p_vaddr && a.p_memsz == b.p_memsz);
  });
}

}  // namespace inspector
