#include "debugger/front_end/indirect_target.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "debugger/support/address_ranges.h"
#include "debugger/support/file.h"
#include "debugger/support/word_lists.h"
#include "debugger/target/elf_image.h"
#include "debugger/target/loaded_images.h"

namespace inspector {
namespace {

// We keep requests small, so that Ctrl-C is noticed soon even on a slow link.
constexpr std::size_t kLargestRequestBytes = 1 << 20;

class IndirectTarget final : public Target {
 public:
  IndirectTarget(std::shared_ptr<Debuggee> debuggee, Origin origin)
      : debuggee_(std::move(debuggee)),
        origin_(std::move(origin)),
        regions_(debuggee_->regions()),
        modules_(debuggee_->modules()) {
    sort_by_address(regions_);
    std::vector<std::string> unusable;
    for (Module& module : modules_) {
      check_file(module);
      if (!module.file_matches) unusable.push_back(module.path);
    }
    if (unusable.empty()) return;
    warnings_.push_back(fmt::format(
        "{} {} missing here or from another build, so names are missing; give the debugger a "
        "sysroot",
        list_in_words(unusable, kMostFilesInWarning), unusable.size() == 1 ? "is" : "are"));
  }

  std::string description() const override {
    return fmt::format("{}process {}", origin_.is_live ? "" : "the dump of ", origin_.pid);
  }

  // A debugger reads all of a request or none, so a failed one is narrowed down to its first page.
  std::size_t read(Address address, std::span<std::byte> into) const override {
    std::size_t done = 0;
    std::size_t request = kLargestRequestBytes;
    while (done < into.size()) {
      const std::size_t rest_of_page = kTargetPageBytes - (address + done) % kTargetPageBytes;
      const std::size_t count = std::min(into.size() - done, std::max(request, rest_of_page));
      if (debuggee_->read_all(address + done, into.subspan(done, count))) {
        done += count;
      } else if (count <= rest_of_page) {
        break;
      } else {
        request = count / 2;
      }
    }
    return done;
  }

  const std::vector<Region>& regions() const override { return regions_; }
  const std::vector<Module>& modules() const override { return modules_; }
  const std::vector<Thread>& threads() const override { return no_threads_; }
  std::vector<std::string> warnings() const override { return warnings_; }
  std::string sysroot() const override { return origin_.sysroot; }

 private:
  // A remote machine's library may have the same path as a different one on this machine, so we
  // check that the local file is the same build.
  void check_file(Module& module) {
    module.file_matches = access(module.path.c_str(), R_OK) == 0;
    std::vector<std::byte> page(kTargetPageBytes);
    page.resize(read(module.base, page));
    if (std::optional<ElfImage> headers = ElfImage::parse(page); headers && module.file_matches) {
      const LoadedImage image{.headers = std::move(*headers)};
      module.file_matches = image.is_loaded_from(MappedFile(module.path).bytes());
    }
  }

  std::shared_ptr<Debuggee> debuggee_;
  Origin origin_;
  std::vector<Region> regions_;
  std::vector<Module> modules_;
  std::vector<Thread> no_threads_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<Target> read_through_debugger(std::shared_ptr<Debuggee> debuggee,
                                              const Origin& origin) {
  return std::make_unique<IndirectTarget>(std::move(debuggee), origin);
}

}  // namespace inspector
