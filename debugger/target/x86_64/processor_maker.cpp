#include "debugger/target/x86_64/processor_maker.h"

#include <algorithm>

#include "debugger/support/file.h"
#include "debugger/target/elf_image.h"

namespace inspector {
namespace {

constexpr std::uint64_t kMostLoaderBytes = 1 << 20;

// The start of glibc's `struct cpu_features`. Its place in the loader's data changes from release
// to release, so it is recognised by its numbers: the last one encodes the three before it.
struct CpuFeatures {
  std::uint32_t maker;  // 1 for Intel, 2 for AMD.
  std::uint32_t highest_cpuid_leaf;
  std::uint32_t family;
  std::uint32_t model;
  std::uint32_t stepping;
  std::uint32_t signature;  // EAX of CPUID leaf 1.

  bool is_consistent() const {
    const auto digit = [this](int place) { return signature >> (4 * place) & 0xf; };
    const std::uint32_t extended_family = digit(2) == 0xf ? signature >> 20 & 0xff : 0;
    return highest_cpuid_leaf != 0 && highest_cpuid_leaf < 0x100 && family >= 6 &&
           family == digit(2) + extended_family && model == (digit(4) << 4 | digit(1)) &&
           stepping == digit(0);
  }
};

}  // namespace

ProcessorMaker find_processor_maker(const Target& target) {
  for (const Region& region : target.regions()) {
    if (!file_name_of(region.name).starts_with("ld-")) continue;
    std::vector<std::byte> data(std::min(region.range.size(), kMostLoaderBytes));
    data.resize(target.read(region.range.begin, data));
    for (std::size_t at = 0; const auto found = value_at<CpuFeatures>(data, at); at += kWordBytes) {
      if (!found->is_consistent()) continue;
      if (found->maker == 1) return ProcessorMaker::kIntel;
      if (found->maker == 2) return ProcessorMaker::kAmd;
    }
  }
  return ProcessorMaker::kUnknown;
}

}  // namespace inspector
