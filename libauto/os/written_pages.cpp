#include "libauto/os/written_pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>

#include "libauto/os/proc_files.h"
#include "libauto/os/system_call.h"
#include "libauto/os/x86_64/processor.h"

namespace libauto {
namespace {

// The kernel's headers have these only from 6.7 on.
constexpr std::uint64_t kProtectsUnpopulated = 1 << 13;   // UFFD_FEATURE_WP_UNPOPULATED
constexpr std::uint64_t kResolvesFaultsItself = 1 << 15;  // UFFD_FEATURE_WP_ASYNC
constexpr std::uint64_t kProtectMatches = 1;              // PM_SCAN_WP_MATCHING
constexpr std::uint64_t kFailIfUntracked = 2;             // PM_SCAN_CHECK_WPASYNC
constexpr std::uint64_t kWritten = 2;                     // PAGE_IS_WRITTEN

constexpr std::uint64_t kHuge = 64;  // PAGE_IS_HUGE
constexpr int kCollapse = 25;        // MADV_COLLAPSE

// The kernel's `pm_scan_arg`.
struct Scan {
  std::uint64_t size = sizeof(Scan);
  std::uint64_t flags = 0;
  Range range;
  Address walk_end = 0;
  Address runs = 0;
  std::uint64_t most_runs = 0;
  std::uint64_t most_pages = 0;
  std::uint64_t inverted_categories = 0;
  std::uint64_t required_categories = kWritten;
  std::uint64_t any_of_categories = 0;
  std::uint64_t returned_categories = kWritten;
};
static_assert(sizeof(Scan) == 96);
constexpr unsigned long kPageMapScan = _IOWR('f', 16, Scan);

// Programs expect open() to give them the low numbers, and some put files there with dup2().
constexpr int kLowestDescriptor = 200;

// If the descriptor that tracks is closed under us, kernels before 6.9 may leave pages marked as
// protected although they are not. Writes to those would go unnoticed, so we track no more.
bool may_have_stale_pages;

}  // namespace

bool WrittenPages::Descriptor::adopt(long opened) {
  if (opened < 0) return false;
  const long moved = system_call(SYS_fcntl, opened, F_DUPFD_CLOEXEC, kLowestDescriptor);
  system_call(SYS_close, opened);
  struct stat status {};
  if (moved < 0 || system_call(SYS_fstat, moved, &status) != 0) return false;
  device_ = status.st_dev;
  inode_ = status.st_ino;
  number_ = static_cast<int>(moved);
  return true;
}

bool WrittenPages::Descriptor::is_ours() const {
  struct stat status {};
  return number_ >= 0 && system_call(SYS_fstat, number_, &status) == 0 &&
         status.st_dev == device_ && status.st_ino == inode_;
}

long WrittenPages::Descriptor::control(unsigned long request, void* argument) const {
  return is_ours() ? system_call(SYS_ioctl, number_, request, argument) : -1;
}

void WrittenPages::Descriptor::close() {
  if (is_ours()) system_call(SYS_close, number_);
  number_ = -1;
}

bool WrittenPages::open(Range range) {
  if (may_have_stale_pages) return false;
  uffdio_api features{.api = UFFD_API, .features = kResolvesFaultsItself | kProtectsUnpopulated};
  uffdio_register tracked{.range = {range.begin, range.size()}, .mode = UFFDIO_REGISTER_MODE_WP};
  // Only a descriptor that is limited to user mode needs no privilege. The limit does not apply to
  // the faults that the kernel resolves itself.
  if (faults_.adopt(system_call(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY)) &&
      faults_.control(UFFDIO_API, &features) == 0 &&
      page_map_.adopt(open_proc_file("/proc/thread-self/pagemap")) &&
      faults_.control(UFFDIO_REGISTER, &tracked) == 0) {
    return true;
  }
  close();
  return false;
}

// Runs that do not fit are left to the kernel, which joins pages by itself, but slowly.
void WrittenPages::note_huge_pages(Range range) {
  Scan scan{.range = range,
            .runs = address_of(runs_),
            .most_runs = std::size(runs_),
            .required_categories = kHuge,
            .returned_categories = kHuge};
  for (const Run& run : std::span(runs_, std::max(page_map_.control(kPageMapScan, &scan), 0L))) {
    const Range whole{round_down(run.range.begin, kHugePageBytes),
                      round_up(run.range.end, kHugePageBytes)};
    if (huge_run_count_ != 0 && huge_runs_[huge_run_count_ - 1].end >= whole.begin) {
      huge_runs_[huge_run_count_ - 1].end = whole.end;
    } else if (huge_run_count_ < std::size(huge_runs_)) {
      huge_runs_[huge_run_count_++] = whole;
    }
  }
}

bool WrittenPages::restore_huge_page() {
  if (huge_run_count_ == 0) return false;
  Range& run = huge_runs_[huge_run_count_ - 1];
  run.end -= kHugePageBytes;
  system_call(SYS_madvise, run.end, kHugePageBytes, kCollapse);
  if (run.size() == 0) --huge_run_count_;
  return true;
}

bool WrittenPages::protect(Range range) {
  note_huge_pages(range);
  Scan scan{.flags = kProtectMatches | kFailIfUntracked, .range = range};
  return page_map_.control(kPageMapScan, &scan) >= 0;
}

std::optional<Address> WrittenPages::visit_some(Range range, std::size_t most_bytes, Then then,
                                                FunctionRef<void(Range)> visit) {
  Scan scan{.flags = kFailIfUntracked | (then == Then::kProtect ? kProtectMatches : 0),
            .range = range,
            .runs = address_of(runs_),
            .most_runs = std::size(runs_),
            .most_pages = most_bytes / kSystemPageBytes};
  const long count = page_map_.control(kPageMapScan, &scan);
  if (count < 0) return std::nullopt;
  for (const Run& run : std::span(runs_, count)) visit(run.range);
  return scan.walk_end;
}

void WrittenPages::release(Range range) {
  uffdio_range untracked{range.begin, range.size()};
  faults_.control(UFFDIO_UNREGISTER, &untracked);
}

void WrittenPages::close() {
  if (faults_.was_taken_away()) may_have_stale_pages = true;
  faults_.close();
  page_map_.close();
  huge_run_count_ = 0;
}

}  // namespace libauto
