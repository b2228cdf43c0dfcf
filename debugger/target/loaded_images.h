// Tells which of a process's file mappings are loaded programs and libraries, and whether a file on
// this machine is the one that was loaded. Cores and live processes share it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/support/address.h"
#include "debugger/target/elf_image.h"

namespace inspector {

struct FileMapping {
  AddressRange range;
  std::uint64_t offset = 0;
  std::string path;
};

struct LoadedImage {
  std::string path;  // As the process knew it.
  AddressRange range;
  ElfImage headers;

  Address address_of(const Elf64_Phdr& load) const {
    return range.begin + (load.p_vaddr - headers.first_address());
  }
  // By build id where there is one, and else by the place and size of each segment.
  bool is_loaded_from(std::span<const std::byte> file) const;
};

// Takes off the mark that Linux puts on the path of a file that was removed or replaced.
std::string without_deleted_mark(std::string path);

// `mappings` are sorted by address. An ELF file that is mapped as plain data is not an image.
std::vector<LoadedImage> find_loaded_images(
    std::span<const FileMapping> mappings,
    const std::function<std::optional<ElfImage>(const FileMapping&)>& read_headers);

}  // namespace inspector
