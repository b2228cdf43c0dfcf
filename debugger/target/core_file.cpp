// Puts a process's memory back together. A byte comes from the core if it was dumped; else from the
// file that was mapped there, if that is the same file; else it cannot be read.
#include "debugger/target/core_file.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "debugger/support/address_ranges.h"
#include "debugger/support/file.h"
#include "debugger/support/word_lists.h"
#include "debugger/target/compressed_core.h"
#include "debugger/target/core_contents.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

class CoreFile final : public Target {
 public:
  CoreFile(MappedFile owned, std::span<const std::byte> image, CoreOptions options)
      : owned_(std::move(owned)),
        options_(std::move(options)),
        core_(parse_core(image, options_.path)) {
    drop_zeroed_stacks();
    for (const CoreSegment& segment : core_.segments) add_piece(segment.range.begin, segment.bytes);
    find_modules();
    list_regions();
    fill_in_what_was_left_out();
    unreadable_registers_ = core_.registers.complete(core_.threads, *this);
    if (core_.expected_bytes > image.size()) report_cut(image.size());
  }

  std::string description() const override { return "core file " + options_.path; }
  bool reads_in_parallel() const override { return true; }
  const std::vector<Region>& regions() const override { return regions_; }
  const std::vector<Module>& modules() const override { return modules_; }
  const std::vector<Thread>& threads() const override { return core_.threads; }
  std::vector<std::string> warnings() const override { return warnings_; }
  std::string sysroot() const override { return options_.sysroot; }
  std::vector<std::string> unreadable_registers() const override { return unreadable_registers_; }

  std::size_t read(Address address, std::span<std::byte> into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const Piece* piece = covering(pieces_, address + done);
      if (piece == nullptr) break;
      const std::uint64_t offset = address + done - piece->range.begin;
      const std::size_t count = std::min(into.size() - done, piece->range.size() - offset);
      if (piece->bytes == nullptr) {
        std::memset(&into[done], 0, count);
      } else {
        std::memcpy(&into[done], piece->bytes + offset, count);
      }
      done += count;
    }
    return done;
  }

  const std::byte* view(AddressRange range) const override {
    const Piece* piece = covering(pieces_, range.begin);
    if (piece == nullptr || piece->bytes == nullptr) return nullptr;
    if (range.end < range.begin || range.end > piece->range.end) return nullptr;
    // Callers read whole words through a view, and nothing obliges a writer to align them.
    const auto shift = reinterpret_cast<std::uintptr_t>(piece->bytes) - piece->range.begin;
    if (shift % kWordBytes != 0) return nullptr;
    return piece->bytes + (range.begin - piece->range.begin);
  }

 private:
  struct Piece {
    AddressRange range;
    const std::byte* bytes = nullptr;  // Null for zeroes.
  };

  void add_piece(Address address, std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    if (!pieces_.empty()) {
      Piece& last = pieces_.back();
      if (last.bytes != nullptr && last.range.end == address &&
          last.bytes + last.range.size() == bytes.data()) {
        last.range.end += bytes.size();
        return;
      }
    }
    pieces_.push_back({{address, address + bytes.size()}, bytes.data()});
  }

  // gcore writes zeros for a whole mapping if it cannot read a page of it, and since glibc 2.42 a
  // stack's mapping has such a page: its guard. The thread's descriptor, at the top of the stack,
  // gives that away, because its first word should be its own address.
  void drop_zeroed_stacks() {
    std::vector<std::size_t> zeroed;
    for (const Thread& thread : core_.threads) {
      const Address descriptor = find_thread_pointer(thread.registers).value_or(0);
      const CoreSegment* segment = covering(core_.segments, descriptor);
      if (descriptor == 0 || segment == nullptr) continue;
      if (value_at<Address>(segment->bytes, descriptor - segment->range.begin) == Address{0}) {
        zeroed.push_back(static_cast<std::size_t>(segment - core_.segments.data()));
      }
    }
    if (zeroed.empty()) return;
    for (const std::size_t index : zeroed) {
      core_.segments[index].bytes = {};
      core_.segments[index].dumped_bytes = core_.segments[index].range.size();
    }
    warnings_.push_back(fmt::format(
        "the core has zeros in place of the stack{} of {} thread{}, which is what gcore writes "
        "from "
        "glibc 2.42 on; take a core with `kill -ABRT`, or ask the running process with --pid",
        zeroed.size() == 1 ? "" : "s", zeroed.size(), zeroed.size() == 1 ? "" : "s"));
  }

  // Empty if it cannot be read.
  std::span<const std::byte> file_bytes(const std::string& path) {
    const auto [entry, is_new] = files_.try_emplace(path);
    try {
      if (is_new) entry->second = MappedFile(path);
    } catch (const Error&) {
      return {};
    }
    return entry->second.bytes();
  }

  std::vector<std::string> places_to_look(const std::string& path) const {
    const FileMapping* program = covering(core_.files, core_.entry_point);
    if (!options_.program.empty() && program != nullptr && program->path == path) {
      return {options_.program};
    }
    // Files that travel with a core usually lie beside it or beside the program.
    std::vector<std::string> places{options_.sysroot + path};
    const std::string name = "/" + file_name_of(path);
    if (!options_.program.empty()) places.push_back(folder_of(options_.program) + name);
    places.push_back(folder_of(options_.path) + name);
    return places;
  }

  std::optional<ElfImage> read_headers(const FileMapping& mapping) {
    std::vector<std::byte> page(kTargetPageBytes);
    page.resize(read(mapping.range.begin, page));
    if (page.size() == kTargetPageBytes) return ElfImage::parse(page);
    // Without its first page in the core, the file has to be taken on trust.
    return ElfImage::parse(file_bytes(places_to_look(mapping.path)[0]));
  }

  void find_modules() {
    if (core_.files.empty()) {
      warnings_.emplace_back("the core does not say which files were loaded, so names are missing");
    }
    images_ = find_loaded_images(core_.files, [this](const auto& at) { return read_headers(at); });
    std::vector<std::string> missing;
    std::vector<std::string> rebuilt;
    for (const LoadedImage& image : images_) {
      const std::vector<std::string> places = places_to_look(image.path);
      const auto found = std::ranges::find_if(places, [&](const std::string& place) {
        return image.is_loaded_from(file_bytes(place));
      });
      const Module module{.path = found == places.end() ? places[0] : *found,
                          .base = image.range.begin,
                          .is_program = image.range.contains(core_.entry_point),
                          .file_matches = found != places.end()};
      modules_.push_back(module);
      if (module.file_matches) continue;
      const bool is_missing = file_bytes(module.path).empty();
      if (module.is_program) {
        warn_of_files({module.path}, is_missing, "--exe");
      } else {
        (is_missing ? missing : rebuilt).push_back(module.path);
      }
    }
    warn_of_files(missing, true, "--sysroot");
    warn_of_files(rebuilt, false, "--sysroot");
  }

  void warn_of_files(const std::vector<std::string>& paths, bool are_missing, const char* option) {
    if (paths.empty()) return;
    const bool is_one = paths.size() == 1;
    warnings_.push_back(fmt::format(
        "{} {} {}; give the right {} with {}", list_in_words(paths, kMostFilesInWarning),
        is_one ? "is" : "are", are_missing ? "missing" : "not the build that wrote the core",
        is_one ? "one" : "ones", option));
  }

  std::uint32_t flags_in_image(Address address) const {
    const LoadedImage* image = covering(images_, address);
    if (image == nullptr) return PF_R;
    std::uint32_t flags = 0;
    for (const Elf64_Phdr& load : image->headers.loads) {
      const Address begin = image->address_of(load);
      const AddressRange pages{begin - begin % kTargetPageBytes, begin + load.p_memsz};
      if (pages.contains(address)) flags = load.p_flags;
    }
    return flags;
  }

  void list_regions() {
    const auto add = [this](AddressRange range, std::uint32_t flags, std::string name) {
      regions_.push_back(
          {range, (flags & PF_R) != 0, (flags & PF_W) != 0, (flags & PF_X) != 0, std::move(name)});
    };
    for (const CoreSegment& segment : core_.segments) {
      const FileMapping* file = covering(core_.files, segment.range.begin);
      add(segment.range, segment.flags, file == nullptr ? std::string() : file->path);
    }
    // gcore writes no segment at all for a file's unchanged pages.
    for (const FileMapping& file : core_.files) {
      const auto next = first_ending_after(core_.segments, file.range.begin);
      if (next == core_.segments.end() || next->range.begin >= file.range.end) {
        add(file.range, flags_in_image(file.range.begin), file.path);
      }
    }
    sort_by_address(regions_);
  }

  std::span<const std::byte> bytes_of(const FileMapping& mapping) {
    const LoadedImage* image = covering(images_, mapping.range.begin);
    // Guile maps all of a file of bytecode, so its debug info lies just after the last segment.
    if (image == nullptr) image = covering(images_, mapping.range.begin - mapping.offset);
    // Only modules are read from their files. A data file may have changed since the dump, and it
    // has no build id to tell us.
    if (image == nullptr || image->path != mapping.path) return {};
    const Module& module = modules_[static_cast<std::size_t>(image - images_.data())];
    if (!module.file_matches) return {};
    // A mapping shows zeroes from the end of its file to the end of that page.
    const std::span<const std::byte> file = file_bytes(module.path);
    const std::size_t pages = (file.size() + kTargetPageBytes - 1) / kTargetPageBytes;
    return clamp_bytes({file.data(), pages * kTargetPageBytes}, mapping.offset,
                       mapping.range.size());
  }

  // A core leaves out the pages that the process never changed, and we can take those from the
  // files. That is right only if the changed pages were dumped, which coredump_filter can forbid. A
  // stack is always changed, so we test by whether the stacks are there.
  void fill_in_what_was_left_out() {
    const bool has_changed_pages = std::ranges::any_of(core_.threads, [this](const Thread& thread) {
      const auto* stack =
          covering(core_.segments, find_stack_pointer(thread.registers).value_or(0));
      return stack != nullptr && stack->dumped_bytes != 0;
    });
    if (!has_changed_pages) {
      warnings_.emplace_back(
          "the core has no stacks or heap: /proc/PID/coredump_filter left out private memory");
    }
    for (const Region& region : regions_) {
      if (!region.readable || (region.writable && !has_changed_pages)) continue;
      const CoreSegment* segment = covering(core_.segments, region.range.begin);
      const Address begin = region.range.begin + (segment == nullptr ? 0 : segment->dumped_bytes);
      if (begin == region.range.end) continue;
      if (const FileMapping* file = covering(core_.files, begin)) {
        add_piece(begin, clamp_bytes(bytes_of(*file), begin - file->range.begin,
                                     region.range.end - begin));
      } else if (region.writable) {
        pieces_.push_back({{begin, region.range.end}, nullptr});
      }
    }
    sort_by_address(pieces_);
  }

  void report_cut(std::uint64_t actual_bytes) {
    std::vector<const CoreSegment*> cut;
    for (const CoreSegment& segment : core_.segments) {
      if (segment.bytes.size() < segment.dumped_bytes) cut.push_back(&segment);
    }
    if (cut.empty()) return;
    warnings_.insert(
        warnings_.begin(),
        fmt::format("the core is cut off at {} of {} bytes: memory is missing in {} region{}, "
                    "the first at {} (check `ulimit -c` and disk space)",
                    actual_bytes, core_.expected_bytes, cut.size(), cut.size() == 1 ? "" : "s",
                    hex(cut[0]->range.begin + cut[0]->bytes.size())));
  }

  MappedFile owned_;
  CoreOptions options_;
  CoreContents core_;
  std::map<std::string, MappedFile> files_;
  std::vector<LoadedImage> images_;
  std::vector<Module> modules_;  // One for each image.
  std::vector<std::string> unreadable_registers_;
  std::vector<Region> regions_;
  std::vector<Piece> pieces_;
  std::vector<std::string> warnings_;
};

void check_options(const CoreOptions& options) {
  if (!options.program.empty() && !ElfImage::parse(MappedFile(options.program).bytes())) {
    throw Error(options.program + " is not a program");
  }
  struct stat status {};
  if (!options.sysroot.empty() &&
      (stat(options.sysroot.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))) {
    throw Error(fmt::format("the sysroot {} is not a folder", options.sysroot));
  }
}

}  // namespace

std::unique_ptr<Target> open_core_file(const CoreOptions& options, Progress* progress) {
  MappedFile file(options.path);
  check_options(options);
  if (is_zstd(file.bytes())) file = unpack_core(file.bytes(), options.path, progress);
  const std::span<const std::byte> image = file.bytes();
  return std::make_unique<CoreFile>(std::move(file), image, options);
}

std::unique_ptr<Target> open_core_image(std::span<const std::byte> image,
                                        const CoreOptions& options) {
  return std::make_unique<CoreFile>(MappedFile(), image, options);
}

}  // namespace inspector
