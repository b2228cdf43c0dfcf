#include "debugger/target/residency.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "debugger/support/address_ranges.h"
#include "debugger/support/file.h"
#include "debugger/target/local_process.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

// The bits of an entry of /proc/ID/pagemap.
constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;
constexpr std::uint64_t kOfFileOrShared = std::uint64_t{1} << 61;
constexpr std::uint64_t kMappedOnlyHere = std::uint64_t{1} << 56;

// A sanitizer's shadow is terabytes wide, and its entries would take minutes to read.
constexpr std::uint64_t kWidestSearch = std::uint64_t{256} << 30;

struct ResidentMapping {
  AddressRange range;
  std::uint64_t bytes = 0;
};

std::uint64_t kibibytes_in(const char* text) { return std::strtoull(text, nullptr, 10) << 10; }

// Each mapping in /proc/ID/smaps has a line such as "7f00-7f80 rw-p ...", and then "Rss: 12 kB".
std::vector<ResidentMapping> read_mappings(const std::string& smaps, Residency& totals) {
  std::vector<ResidentMapping> mappings;
  AddressRange range;
  std::istringstream lines(smaps);
  for (std::string line; std::getline(lines, line);) {
    const char* value = line.c_str() + line.find(':') + 1;
    char* dash = nullptr;
    const Address begin = std::strtoull(line.c_str(), &dash, 16);
    if (*dash == '-') {
      range = {begin, std::strtoull(dash + 1, nullptr, 16)};
    } else if (line.starts_with("Swap:")) {
      totals.swapped_bytes += kibibytes_in(value);
    } else if (line.starts_with("Rss:") && kibibytes_in(value) != 0) {
      mappings.push_back({range, kibibytes_in(value)});
      totals.resident_bytes += mappings.back().bytes;
    }
  }
  return mappings;
}

void add_page(std::vector<AddressRange>& pages, Address page) {
  if (pages.empty() || pages.back().end != page) pages.push_back({page, page});
  pages.back().end += kTargetPageBytes;
}

FileDescriptor open_pagemap(int id) {
  return FileDescriptor(open(fmt::format("/proc/{}/pagemap", id).c_str(), O_RDONLY | O_CLOEXEC));
}

// Calls visit(page, entry) until that returns false. False if the entries cannot be read.
template <typename Visit>
bool for_each_entry(const FileDescriptor& pagemap, AddressRange range, Progress& progress,
                    Visit visit) {
  constexpr std::uint64_t kBatch = 1 << 15;
  std::vector<std::uint64_t> entries;
  for (Address page = range.begin; page < range.end;) {
    progress.step("finding resident pages", double(page - range.begin) / double(range.size()));
    entries.resize(std::min(kBatch, (range.end - page) / kTargetPageBytes));
    const auto bytes = static_cast<ssize_t>(entries.size() * kWordBytes);
    const auto offset = static_cast<off_t>(page / kTargetPageBytes * kWordBytes);
    if (pread(pagemap.get(), entries.data(), bytes, offset) != bytes) return false;
    for (const std::uint64_t entry : entries) {
      if (!visit(page, entry)) return true;
      page += kTargetPageBytes;
    }
  }
  return true;
}

// A page that has been read and never written, by the program or by us, is the kernel's page of
// zeros: present, but not resident. It looks like a page that a fork has left shared, so we take
// only as many such pages as the mapping's own count asks for.
bool find_pages(const FileDescriptor& pagemap, const ResidentMapping& mapping,
                std::vector<AddressRange>& pages, Progress& progress) {
  std::vector<AddressRange> shared;
  std::uint64_t missing = mapping.bytes;
  const Address end = std::min(mapping.range.end, mapping.range.begin + kWidestSearch);
  const auto note = [&](Address page, std::uint64_t entry) {
    if ((entry & kPresent) == 0) return true;
    const bool is_sure = (entry & (kOfFileOrShared | kMappedOnlyHere)) != 0;
    add_page(is_sure ? pages : shared, page);
    missing -= is_sure ? kTargetPageBytes : 0;
    return missing != 0;
  };
  if (!for_each_entry(pagemap, {mapping.range.begin, end}, progress, note)) return false;
  for (const AddressRange run : shared) {
    const std::uint64_t taken = std::min(missing, run.size());
    if (taken != 0) pages.push_back({run.begin, run.begin + taken});
    missing -= taken;
  }
  return true;
}

}  // namespace

std::optional<Residency> read_residency(const Target& target, Progress& progress) {
  if (const Residency* kept = target.residency_when_copied()) return *kept;
  const std::optional<int> id = target.local_id();
  if (!id) return std::nullopt;
  const std::optional<std::string> smaps = read_text_file(fmt::format("/proc/{}/smaps", *id));
  const FileDescriptor pagemap = open_pagemap(*id);
  if (!smaps || !pagemap) return std::nullopt;
  Residency found;
  for (const ResidentMapping& mapping : read_mappings(*smaps, found)) {
    if (!find_pages(pagemap, mapping, found.pages, progress)) return std::nullopt;
  }
  found.pages = merge_ranges(std::move(found.pages));
  return found;
}

std::optional<std::vector<AddressRange>> find_touched_pages(int id,
                                                            const std::vector<AddressRange>& ranges,
                                                            Progress& progress) {
  const FileDescriptor pagemap = open_pagemap(id);
  std::vector<AddressRange> pages;
  const auto note = [&](Address page, std::uint64_t entry) {
    if ((entry & (kPresent | kSwapped)) != 0) add_page(pages, page);
    return true;
  };
  for (const AddressRange range : ranges) {
    if (range.size() > kWidestSearch || !for_each_entry(pagemap, range, progress, note))
      return std::nullopt;
  }
  return pages;
}

std::optional<std::uint64_t> read_resident_bytes(const Target& target) {
  if (const Residency* kept = target.residency_when_copied()) return kept->resident_bytes;
  const std::optional<int> id = target.local_id();
  const std::string size = id ? read_status_field(*id, "VmRSS") : "";
  return size.empty() ? std::nullopt : std::optional(kibibytes_in(size.c_str()));
}

}  // namespace inspector
