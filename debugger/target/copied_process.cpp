#include "debugger/target/copied_process.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "debugger/support/address_ranges.h"
#include "debugger/support/format.h"
#include "debugger/support/parallel.h"
#include "debugger/support/sizes.h"
#include "debugger/target/attached_process.h"
#include "debugger/target/available_memory.h"
#include "debugger/target/forwarding_target.h"
#include "debugger/target/local_process.h"
#include "debugger/target/residency.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

constexpr std::uint64_t kHugePageBytes = 2 << 20;
constexpr std::uint64_t kSliceBytes = 4 * kHugePageBytes;
// The index of a heap takes up to twice as much again.
constexpr std::uint64_t kShareOfAvailable = 3;
// Reading a mapped page that is not in memory loads it, or makes it exist, and it stays.
constexpr std::uint64_t kMostIdleBytes = 64 << 20;

struct CannotCopy : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A page of such a region that the process has never touched holds zeros.
bool is_anonymous(const Region& region) {
  return region.name.empty() || region.name == "[heap]" || region.name.starts_with("[stack") ||
         region.name.starts_with("[anon:");
}

// Code and constants do not change, so what was not in memory can be read from the process later.
bool is_constant(const Region& region) {
  return region.is_ordinary_memory() && !region.writable && !region.is_shared &&
         !is_anonymous(region);
}

std::uint64_t size_of(const std::vector<AddressRange>& ranges) {
  std::uint64_t bytes = 0;
  for (const AddressRange range : ranges) bytes += range.size();
  return bytes;
}

std::uint64_t most_bytes_to_copy() {
  const char* text = std::getenv("AUTOGC_COPY_LIMIT");
  if (text == nullptr) return available_memory_bytes() / kShareOfAvailable;
  if (const auto bytes = parse_size(text)) return *bytes;
  throw Error(fmt::format("AUTOGC_COPY_LIMIT must be a size such as 2G, not '{}'", text));
}

// Room for one region. It takes memory only where it is written.
class Image {
 public:
  explicit Image(AddressRange its_range)
      : range(its_range),
        data_(mmap(nullptr, range.size(), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
              Unmap{range.size()}) {
    if (data_.get() == MAP_FAILED) throw std::bad_alloc();
    // Otherwise the copy of each thread's stack, of which little is in use, could take a huge page.
    madvise(data_.get(), range.size(), MADV_NOHUGEPAGE);
  }

  std::byte* at(Address address) const {
    return static_cast<std::byte*>(data_.get()) + (address - range.begin);
  }

  AddressRange range;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* data) const {
      if (data != MAP_FAILED) munmap(data, bytes);
    }
  };
  std::unique_ptr<void, Unmap> data_;
};

class CopiedProcess final : public ForwardingTarget {
 public:
  // Throws CannotCopy, or std::bad_alloc.
  CopiedProcess(const Target& stopped, Progress& progress)
      : threads_(stopped.threads()),
        running_(*stopped.local_id()),
        description_(stopped.description()) {
    forward_to(running_);
    copy(progress);
  }

  std::size_t read(Address address, std::span<std::byte> into) const override {
    const std::size_t done = read_optional(address, into);
    const Region* region = covering(regions(), address + done);
    if (done < into.size() && region != nullptr && is_constant(*region)) has_missed_ = true;
    return done;
  }
  std::size_t read_optional(Address address, std::span<std::byte> into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const std::size_t count = read_some(address + done, into.subspan(done));
      if (count == 0) break;
      done += count;
    }
    return done;
  }
  const std::byte* view(AddressRange range) const override {
    const Copied* part = covering(copied_, range.begin);
    return part != nullptr && range.end <= part->range.end
               ? part->bytes + (range.begin - part->range.begin)
               : nullptr;
  }

  std::string description() const override { return description_; }
  const std::vector<Thread>& threads() const override { return threads_; }
  // It does not matter that the process has ended, unless we still needed it: for a constant, or to
  // reach the files of a container or those that were replaced.
  bool has_died() const override {
    const auto needs_process = [](const Module& one) { return one.path.starts_with("/proc/"); };
    return (has_missed_ || std::ranges::any_of(modules(), needs_process)) && running_.has_died();
  }
  const Residency* residency_when_copied() const override {
    return residency_ ? &*residency_ : nullptr;
  }

  void write(Address address, std::span<const std::byte> bytes) override {
    Target::write(address, bytes);  // NOLINT(bugprone-parent-virtual-call): it refuses.
  }

 private:
  struct Copied {
    AddressRange range;
    const std::byte* bytes;
  };

  void copy(Progress& progress) {
    std::vector<AddressRange> all;
    std::vector<AddressRange> wanted;
    std::vector<AddressRange> known;  // What the images will stand for.
    for (const Region& region : regions()) {
      if (!region.is_ordinary_memory() && region.name != "[vdso]") continue;
      images_.emplace_back(region.range);
      all.push_back(region.range);
      // A page of a file or of shared memory has contents even if this process has not touched it.
      if (!is_constant(region)) (is_anonymous(region) ? known : wanted).push_back(region.range);
    }
    const auto touched = find_touched_pages(*local_id(), all, progress);
    if (!touched) throw CannotCopy("the pages that it uses cannot be listed");
    if (const auto idle = size_of(subtract_ranges(wanted, *touched)); idle > kMostIdleBytes) {
      throw CannotCopy(fmt::format("a copy would load {} of its mapped files and shared memory",
                                   format_bytes(idle)));
    }
    wanted.insert(wanted.end(), touched->begin(), touched->end());
    wanted = merge_ranges(std::move(wanted));
    if (const std::uint64_t most = most_bytes_to_copy(); size_of(wanted) > most) {
      throw CannotCopy(fmt::format("a copy would take {}, and only {} can be spared",
                                   format_bytes(size_of(wanted)), format_bytes(most)));
    }
    residency_ = read_residency(running_, progress);
    known.insert(known.end(), wanted.begin(), wanted.end());
    for_each_part(subtract_ranges(std::move(known), copy_all(wanted, progress)),
                  [&](AddressRange part, std::byte* place) {
                    copied_.push_back({part, place});
                  });
  }

  // Cuts sorted ranges where one image ends and the next begins.
  template <typename Visit>
  void for_each_part(const std::vector<AddressRange>& ranges, Visit visit) const {
    for (const AddressRange range : ranges) {
      for (auto image = first_ending_after(images_, range.begin);
           image != images_.end() && image->range.begin < range.end; ++image) {
        const AddressRange part{std::max(range.begin, image->range.begin),
                                std::min(range.end, image->range.end)};
        visit(part, image->at(part.begin));
      }
    }
  }

  // Returns the pages that could not be read, such as guard pages.
  std::vector<AddressRange> copy_all(const std::vector<AddressRange>& wanted, Progress& progress) {
    std::vector<AddressRange> slices;
    for_each_part(wanted, [&](AddressRange part, std::byte* place) {
      if (part.size() >= kHugePageBytes) madvise(place, part.size(), MADV_HUGEPAGE);
      for (Address next = part.begin; next < part.end; next += kSliceBytes) {
        slices.push_back({next, std::min(next + kSliceBytes, part.end)});
      }
    });
    std::vector<std::vector<AddressRange>> holes_by_slice(slices.size());
    for_each_piece(slices.size(), useful_thread_count(), progress, "copying the process",
                   [&](std::size_t index) { copy_slice(slices[index], holes_by_slice[index]); });
    std::vector<AddressRange> holes;
    for (const auto& some : holes_by_slice) holes.insert(holes.end(), some.begin(), some.end());
    return holes;
  }

  void copy_slice(AddressRange rest, std::vector<AddressRange>& holes) const {
    const Image& image = *covering(images_, rest.begin);
    while (rest.begin < rest.end) {
      rest.begin += running_.read(rest.begin, {image.at(rest.begin), rest.size()});
      if (rest.begin == rest.end) return;
      holes.push_back({rest.begin, rest.begin + kTargetPageBytes});
      rest.begin += kTargetPageBytes;
    }
  }

  std::size_t read_some(Address address, std::span<std::byte> into) const {
    if (const Copied* part = covering(copied_, address)) {
      const std::size_t count = std::min(into.size(), part->range.end - address);
      std::memcpy(into.data(), part->bytes + (address - part->range.begin), count);
      return count;
    }
    const Region* region = covering(regions(), address);
    if (region == nullptr || !is_constant(*region)) return 0;
    return running_.read(
        address, into.first(std::min(into.size(), kTargetPageBytes - address % kTargetPageBytes)));
  }

  std::vector<Thread> threads_;
  LocalProcess running_;  // Its regions and modules are those of the stop.
  std::string description_;
  std::vector<Image> images_;
  std::vector<Copied> copied_;
  std::optional<Residency> residency_;
  mutable std::atomic<bool> has_missed_ = false;
};

}  // namespace

std::unique_ptr<Target> copy_process(pid_t pid, Progress& progress,
                                     const std::function<void(const std::string&)>& warn) {
  std::unique_ptr<Target> stopped = attach_to_process(pid, &progress);
  std::string reason;
  try {
    return std::make_unique<CopiedProcess>(*stopped, progress);
  } catch (const CannotCopy& refusal) {
    reason = refusal.what();
  } catch (const std::bad_alloc&) {
    reason = "there is no room for a copy of its memory";
  }
  warn(fmt::format("{} stands still for the whole command: {}", stopped->description(), reason));
  return stopped;
}

}  // namespace inspector
