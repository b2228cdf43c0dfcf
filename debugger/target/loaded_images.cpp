#include "debugger/target/loaded_images.h"

#include <algorithm>
#include <string_view>

#include "debugger/support/address_ranges.h"

namespace inspector {
namespace {

bool segment_is_mapped(const LoadedImage& image, const Elf64_Phdr& load,
                       std::span<const FileMapping> mappings) {
  const Address address = image.address_of(load);
  const FileMapping* found = covering(mappings, address);
  return found != nullptr && found->path == image.path &&
         found->offset + (address - found->range.begin) == load.p_offset;
}

// The loader maps each segment apart, at its own address. Plain data is one mapping.
bool was_placed_by_loader(const LoadedImage& image, std::span<const FileMapping> mappings) {
  const std::vector<Elf64_Phdr>& loads = image.headers.loads;
  if (loads.size() > 1 && mappings[0].range.contains(image.address_of(loads.back()))) return false;
  // We check only the last segment, because some programs move their code onto huge pages.
  const auto last = std::find_if(loads.rbegin(), loads.rend(),
                                 [](const Elf64_Phdr& load) { return load.p_filesz != 0; });
  return last != loads.rend() && segment_is_mapped(image, *last, mappings);
}

}  // namespace

bool LoadedImage::is_loaded_from(std::span<const std::byte> file) const {
  const std::optional<ElfImage> candidate = ElfImage::parse(file);
  if (!candidate) return false;
  if (!headers.build_id.empty()) return headers.build_id == candidate->build_id;
  return std::ranges::equal(headers.loads, candidate->loads,
                            [](const Elf64_Phdr& a, const Elf64_Phdr& b) {
                              return a.p_vaddr == b.p_vaddr && a.p_memsz == b.p_memsz;
                            });
}

std::string without_deleted_mark(std::string path) {
  constexpr std::string_view kMark = " (deleted)";
  if (path.ends_with(kMark)) path.resize(path.size() - kMark.size());
  return path;
}

std::vector<LoadedImage> find_loaded_images(
    std::span<const FileMapping> mappings,
    const std::function<std::optional<ElfImage>(const FileMapping&)>& read_headers) {
  std::vector<LoadedImage> images;
  for (std::size_t i = 0; i < mappings.size(); ++i) {
    const FileMapping& mapping = mappings[i];
    if (mapping.offset != 0) continue;
    // Linkers that pack segments map a small file's first page several times.
    if (!images.empty() && images.back().range.contains(mapping.range.begin)) continue;
    std::optional<ElfImage> headers = read_headers(mapping);
    if (!headers) continue;
    LoadedImage image{mapping.path, mapping.range, std::move(*headers)};
    const Elf64_Phdr& last = image.headers.loads.back();
    image.range.end = image.address_of(last) + last.p_memsz;
    if (!image.range.empty() && was_placed_by_loader(image, mappings.subspan(i))) {
      images.push_back(std::move(image));
    }
  }
  return images;
}

}  // namespace inspector
