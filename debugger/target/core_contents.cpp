#include "debugger/target/core_contents.h"

#include <fmt/core.h>
#include <sys/procfs.h>

#include <algorithm>
#include <climits>

#include "debugger/support/address_ranges.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

std::string what_it_is_instead(std::span<const std::byte> image) {
  if (image.empty()) return ": it is empty (was `ulimit -c` 0?)";
  if (starts_with(image, ELFMAG)) return ": it is a program or a library, which goes with --exe";
  if (starts_with(image, "MDMP")) return ": it is a minidump; open it with `autogc lldb -c FILE`";
  if (starts_with(image, "\x1f\x8b")) return ": it is compressed with gzip; unpack it first";
  if (starts_with(image, "\3757zXZ")) return ": it is compressed with xz; unpack it first";
  if (starts_with(image, "\x04\x22\x4d\x18")) return ": it is compressed with lz4; unpack it first";
  return {};
}

template <typename T>
bool sort_without_overlap(std::vector<T>& items) {
  sort_by_address(items);
  return std::ranges::adjacent_find(items, [](const T& a, const T& b) {
           return a.range.end > b.range.begin;
         }) == items.end();
}

bool is_from_linux(const ElfNote& note) { return note.owner == "CORE" || note.owner == "LINUX"; }

std::uint64_t count_threads(std::span<const std::byte> notes) {
  std::uint64_t count = 0;
  while (const auto note = take_note(notes)) {
    if (is_from_linux(*note) && note->type == NT_PRSTATUS) ++count;
  }
  return count;
}

class CoreParser {
 public:
  CoreParser(std::span<const std::byte> image, const std::string& name)
      : image_(image), name_(name) {}

  CoreContents parse() {
    const Elf64_Ehdr header = read_header();
    const std::uint64_t count = count_segments(header);
    const auto table = clamp_bytes(image_, header.e_phoff, count * sizeof(Elf64_Phdr));
    if (table.size() != count * sizeof(Elf64_Phdr)) cut_off_in("its table of segments");
    std::uint64_t note_bytes = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      const Elf64_Phdr segment = *value_at<Elf64_Phdr>(table, i * sizeof(Elf64_Phdr));
      if (segment.p_type != PT_LOAD && segment.p_type != PT_NOTE) continue;
      if (segment.p_offset + segment.p_filesz < segment.p_offset) damaged("a segment's size");
      const auto bytes = clamp_bytes(image_, segment.p_offset, segment.p_filesz);
      if (segment.p_filesz != 0) {
        core_.expected_bytes = std::max(core_.expected_bytes, segment.p_offset + segment.p_filesz);
      }
      if (segment.p_type == PT_LOAD) {
        add_segment(segment, bytes);
        continue;
      }
      if (bytes.size() != segment.p_filesz) cut_off_in("its list of threads and files");
      note_bytes += bytes.size();
      if (note_bytes > image_.size()) damaged("its notes, which overlap");
      read_notes(bytes);
    }
    if (!sort_without_overlap(core_.segments)) damaged("its segments, which overlap");
    if (!sort_without_overlap(core_.files)) damaged("its mapped files, which overlap");
    if (core_.threads.empty()) damaged("its list of threads, which is empty");
    name_main_thread();
    return std::move(core_);
  }

 private:
  [[noreturn]] void damaged(const char* part) const {
    throw Error(fmt::format("core file {} is damaged in {}", name_, part));
  }
  [[noreturn]] void cut_off_in(const char* part) const {
    throw Error(fmt::format("core file {} is cut off at {} bytes: {} is missing", name_,
                            image_.size(), part));
  }
  void check_limit(std::uint64_t count, std::uint64_t limit, const char* things) const {
    if (count <= limit) return;
    throw Error(
        fmt::format("core file {} claims {} {}; the limit is {}", name_, count, things, limit));
  }

  Elf64_Ehdr read_header() const {
    const bool is_elf = starts_with(image_, ELFMAG);
    const auto header = value_at<Elf64_Ehdr>(image_, 0);
    if (is_elf && !header) cut_off_in("its header");
    if (is_elf && (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != kElfMachine)) {
      throw Error(fmt::format("{} is not from an {} program", name_, kProcessorName));
    }
    if (!is_elf || header->e_type != ET_CORE) {
      throw Error(name_ + " is not a core file" + what_it_is_instead(image_));
    }
    if (header->e_phentsize != sizeof(Elf64_Phdr)) damaged("its header");
    return *header;
  }

  std::uint64_t count_segments(const Elf64_Ehdr& header) const {
    if (header.e_phnum != PN_XNUM) return header.e_phnum;
    const auto extension = value_at<Elf64_Shdr>(image_, header.e_shoff);
    if (!extension) cut_off_in("its count of segments");
    check_limit(extension->sh_info, kMaxCoreMappings, "segments");
    return extension->sh_info;
  }

  void add_segment(const Elf64_Phdr& segment, std::span<const std::byte> bytes) {
    if (segment.p_memsz == 0) return;
    const AddressRange range{segment.p_vaddr, segment.p_vaddr + segment.p_memsz};
    if (range.empty() || segment.p_filesz > segment.p_memsz) damaged("a segment's size");
    core_.segments.push_back({range, segment.p_flags, segment.p_filesz, bytes});
  }

  void read_notes(std::span<const std::byte> notes) {
    check_limit(core_.threads.size() + count_threads(notes), kMaxCoreThreads, "threads");
    while (const auto note = take_note(notes)) {
      core_.registers.add_note(*note);
      if (!is_from_linux(*note)) continue;
      const auto contents = note->contents;
      if (note->type == NT_PRSTATUS) add_thread(contents);
      if (note->type == NT_PRPSINFO) process_ = value_at<elf_prpsinfo>(contents, 0);
      if (note->type == NT_AUXV) read_auxiliary_vector(contents);
      if (note->type == NT_FILE) read_files(contents);
    }
    // Some notes could not be parsed. Ignoring them would lose threads, and with them roots.
    if (!notes.empty()) damaged("its notes");
  }

  void add_thread(std::span<const std::byte> contents) {
    const auto status = value_at<elf_prstatus>(contents, 0);
    if (!status) damaged("a thread's registers");
    core_.threads.push_back({.number = static_cast<std::uint32_t>(core_.threads.size() + 1),
                             .os_id = static_cast<std::uint32_t>(status->pr_pid),
                             .registers = core_.registers.add_thread(*status)});
  }

  void read_auxiliary_vector(std::span<const std::byte> contents) {
    for (std::size_t at = 0; const auto entry = value_at<Elf64_auxv_t>(contents, at);
         at += sizeof(Elf64_auxv_t)) {
      if (entry->a_type == AT_ENTRY) core_.entry_point = entry->a_un.a_val;
    }
  }

  void read_files(std::span<const std::byte> contents) {
    struct Header {
      std::uint64_t count, page_bytes;
    };
    struct Entry {
      std::uint64_t begin, end, page;
    };
    const auto header = value_at<Header>(contents, 0);
    if (!header || !core_.files.empty()) damaged("its list of mapped files");
    check_limit(header->count, kMaxCoreMappings, "mapped files");
    const auto name_bytes =
        clamp_bytes(contents, sizeof(Header) + header->count * sizeof(Entry), contents.size());
    std::string_view names = as_text(name_bytes);
    for (std::uint64_t i = 0; i < header->count; ++i) {
      const auto entry = value_at<Entry>(contents, sizeof(Header) + i * sizeof(Entry));
      const std::size_t length = names.find('\0');
      if (!entry || entry->end <= entry->begin || length > PATH_MAX) {
        damaged("its list of mapped files");
      }
      core_.files.push_back({{entry->begin, entry->end},
                             entry->page * header->page_bytes,
                             without_deleted_mark(std::string(names.substr(0, length)))});
      names.remove_prefix(length + 1);
    }
  }

  void name_main_thread() {
    for (Thread& thread : core_.threads) {
      // A core has a name and a priority for the main thread only.
      if (process_ && thread.os_id == static_cast<std::uint32_t>(process_->pr_pid)) {
        thread.name.assign(process_->pr_fname,
                           strnlen(process_->pr_fname, sizeof process_->pr_fname));
        thread.priority = static_cast<signed char>(process_->pr_nice);
      }
    }
  }

  std::span<const std::byte> image_;
  const std::string& name_;
  CoreContents core_;
  std::optional<elf_prpsinfo> process_;
};

}  // namespace

CoreContents parse_core(std::span<const std::byte> image, const std::string& name) {
  return CoreParser(image, name).parse();
}

}  // namespace inspector
