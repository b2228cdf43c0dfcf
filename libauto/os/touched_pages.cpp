#include "libauto/os/touched_pages.h"

#include <algorithm>

#include "libauto/os/proc_files.h"
#include "libauto/os/x86_64/processor.h"

namespace libauto {
namespace {

constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;
constexpr std::uint64_t kFileOrShared = std::uint64_t{1} << 61;
// We make up this entry when the kernel gives none.
constexpr std::uint64_t kUnknown = kPresent | kFileOrShared;

// Scanning a stack this small takes no longer than asking about it.
constexpr std::size_t kLargestUnaskedBytes = 4 * kSystemPageBytes;

// One page table's worth.
std::uint64_t buffer[kHugePageBytes / kSystemPageBytes];

}  // namespace

TouchedPages::~TouchedPages() { close_proc_file(file_); }

void TouchedPages::read_entries_around(Address page) {
  if (file_ == kNotOpened) file_ = open_proc_file("/proc/self/pagemap");
  const Address first = round_down(page, kHugePageBytes);
  buffered_ = {first, first + kHugePageBytes};
  const std::size_t offset = first / kSystemPageBytes * sizeof buffer[0];
  if (read_proc_file_at(file_, offset, buffer, sizeof buffer) != sizeof buffer) {
    std::fill(std::begin(buffer), std::end(buffer), kUnknown);
  }
}

inline std::uint64_t TouchedPages::entry_for(Address page) {
  if (!buffered_.contains(page)) read_entries_around(page);
  return buffer[(page - buffered_.begin) / kSystemPageBytes];
}

// A page of shared memory can have contents although this process has no entry for it. The kernel
// says whether a page is shared only while it is present, so we make it so by reading it.
bool TouchedPages::is_private(Address page) {
  if ((entry_for(page) & kPresent) == 0) {
    read_word(page);
    buffered_ = {};
  }
  return (entry_for(page) & (kPresent | kFileOrShared)) == kPresent;
}

void TouchedPages::for_each_part(Range stack, FunctionRef<void(Range)> visit) {
  const Address top_page = round_down(stack.end - 1, kSystemPageBytes);
  if (stack.size() <= kLargestUnaskedBytes || !is_private(top_page)) return visit(stack);
  Address part_begin = stack.begin;
  for (Address page = round_down(stack.begin, kSystemPageBytes); page < top_page;
       page += kSystemPageBytes) {
    if ((entry_for(page) & (kPresent | kSwapped)) != 0) continue;
    if (part_begin < page) visit({part_begin, page});
    part_begin = page + kSystemPageBytes;
    ++skipped_pages_;
  }
  visit({part_begin, stack.end});
}

}  // namespace libauto
