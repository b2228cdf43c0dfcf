#include "libauto/os/virtual_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "libauto/os/proc_files.h"

namespace libauto {
namespace {

Range covering_pages(Range range) {
  return {round_down(range.begin, kSystemPageBytes), round_up(range.end, kSystemPageBytes)};
}

bool advise(Range pages, int advice) {
  return madvise(pointer_to(pages.begin), pages.size(), advice) == 0;
}

// A store of a small 32-bit number over half of a stale pointer leaves a word that points near a
// multiple of 4 GiB. Stacks are full of such words, and each would keep a block there alive. So we
// keep the first gibibyte of a mapping, which the heap uses first, away from those addresses.
void* map_clear_of_half_pointers(std::size_t bytes) {
  constexpr std::size_t kMargin = std::size_t{64} << 20;
  const auto map = [&](Address hint) {
    return mmap(pointer_to(hint), bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                0);
  };
  void* mapping = map(0);
  if (mapping == MAP_FAILED) return mapping;
  const Address start = address_of(mapping);
  const std::size_t width = std::min(bytes, std::size_t{1} << 30) + 2 * kMargin;
  if ((start - kMargin) >> 32 == (start - kMargin + width) >> 32) return mapping;
  munmap(mapping, bytes);
  return map(start - width);
}

}  // namespace

Address reserve_memory(std::size_t bytes) {
  void* mapping = map_clear_of_half_pointers(bytes + kHugePageBytes);
  if (mapping == MAP_FAILED) return 0;
  // Without this, gcore would write the whole reservation to a core file, though it is
  // inaccessible.
  madvise(mapping, bytes + kHugePageBytes, MADV_DONTDUMP);
  return round_up(address_of(mapping), kHugePageBytes);
}

bool commit_memory(Range range) {
  const Range pages = covering_pages(range);
  if (mprotect(pointer_to(pages.begin), pages.size(), PROT_READ | PROT_WRITE) != 0) return false;
  advise(pages, MADV_DODUMP);
  return true;
}

void set_guard(Range range, bool guarded) {
  mprotect(pointer_to(range.begin), range.size(), guarded ? PROT_NONE : PROT_READ | PROT_WRITE);
}

void prefer_huge_pages(Range range) { advise(covering_pages(range), MADV_HUGEPAGE); }

bool discard_memory(Range range) {
  const Range pages{round_up(range.begin, kSystemPageBytes),
                    round_down(range.end, kSystemPageBytes)};
  return pages.begin >= pages.end || advise(pages, MADV_DONTNEED);
}

std::size_t address_space_limit() {
  rlimit limit;
  return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

ResidentMemory resident_memory() {
  char text[96];
  read_proc_file("/proc/self/statm", text);
  char* next = std::strchr(text, ' ');
  if (next == nullptr) return {};
  const std::size_t pages = std::strtoul(next, &next, 10);
  const std::size_t shared_pages = std::min(std::strtoul(next, nullptr, 10), pages);
  return {pages * kSystemPageBytes, (pages - shared_pages) * kSystemPageBytes};
}

Address map_memory(std::size_t bytes) {
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping == MAP_FAILED ? 0 : address_of(mapping);
}

bool is_mapped(Range range) {
  const Range pages = covering_pages(range);
  // This is a raw system call, because the C library's msync is a cancellation point.
  return syscall(SYS_msync, pages.begin, pages.size(), MS_ASYNC) == 0;
}

bool is_readable(Range range) {
  if (range.begin < kSystemPageBytes || range.end < range.begin) return false;
  const int saved_errno = errno;
  bool readable = true;
  for (Address page = round_down(range.begin, kSystemPageBytes); readable && page < range.end;
       page += kSystemPageBytes) {
    // We ask for an operation that does not exist. The kernel reads the set of signals first, so
    // EFAULT means that the page cannot be read, and EINVAL that it can.
    readable = syscall(SYS_rt_sigprocmask, -1, page, nullptr, kWordBytes) != 0 && errno == EINVAL;
  }
  errno = saved_errno;
  return readable;
}

Range mapped_part_of_stack(Range stack) {
  if (is_mapped(stack)) return stack;
  Address missing = round_down(stack.begin, kSystemPageBytes);
  Address present = round_down(stack.end, kSystemPageBytes);
  while (present - missing > kSystemPageBytes) {
    const Address middle = round_down(missing + (present - missing) / 2, kSystemPageBytes);
    (is_mapped({middle, stack.end}) ? present : missing) = middle;
  }
  return {present, stack.end};
}

}  // namespace libauto
