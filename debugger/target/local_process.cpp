#include "debugger/target/local_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <string_view>

#include "debugger/target/loaded_images.h"

namespace inspector {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

template <typename T>
T to_number(std::string_view text, int base = 10) {
  T value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

// Not opendir(), which calls malloc: the calls made from inside a process may not.
std::vector<pid_t> list_thread_ids(pid_t pid) {
  std::vector<pid_t> ids;
  const FileDescriptor folder(
      open(fmt::format("/proc/{}/task", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 4096> entries;
  for (ssize_t size = 0; (size = getdents64(folder.get(), entries.data(), entries.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[offset]);
      if (const auto id = to_number<pid_t>(entry->d_name)) ids.push_back(id);
      offset += entry->d_reclen;
    }
  }
  return ids;
}

std::optional<Thread> read_thread(pid_t pid, pid_t id) {
  constexpr int kFieldsBetweenStateAndNice = 15;
  const auto line = read_text_file(fmt::format("/proc/{}/task/{}/stat", pid, id));
  if (!line) return std::nullopt;
  // The name may itself hold spaces and brackets.
  const std::size_t name_begin = line->find('(') + 1;
  const std::size_t name_end = line->rfind(") ");
  if (name_end == std::string::npos || name_end < name_begin) return std::nullopt;
  std::string_view fields = std::string_view(*line).substr(name_end + 2);
  const std::string_view state = take_until(fields, ' ');
  if (state == "Z" || state == "X") return std::nullopt;
  for (int i = 0; i < kFieldsBetweenStateAndNice; ++i) take_until(fields, ' ');
  return Thread{.os_id = static_cast<std::uint64_t>(id),
                .name = line->substr(name_begin, name_end - name_begin),
                .priority = to_number<int>(take_until(fields, ' '))};
}

ssize_t read_directly(pid_t id, Address address, std::span<std::byte> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  return process_vm_readv(id, &local, 1, &remote, 1, 0);
}

// A process in a container or a chroot sees other files under the same names.
std::string find_sysroot(pid_t id) {
  const std::string root = fmt::format("/proc/{}/root", id);
  const bool same_mounts =
      read_link(fmt::format("/proc/{}/ns/mnt", id)) == read_link("/proc/thread-self/ns/mnt");
  return same_mounts ? std::string() : root;
}

bool was_loaded_from(const LoadedImage& image, const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) return false;
  return image.is_loaded_from(MappedFile(path).bytes());
}

}  // namespace

LocalProcess::LocalProcess(pid_t pid) : threads_(read_threads(pid)), pid_(pid) {
  if (threads_.empty()) throw Error(explain_refusal(pid));
  live_thread_ = static_cast<pid_t>(threads_[0].os_id);
  std::byte probe{};
  // If the process has just died (ESRCH), we do not fall back to its memory file: has_died() will
  // report the death.
  if (read_directly(live_thread_, 0, {&probe, 1}) < 0 && errno != EFAULT && errno != ESRCH) {
    memory_file_ = FileDescriptor(
        open(fmt::format("/proc/{}/mem", live_thread_).c_str(), O_RDONLY | O_CLOEXEC));
    if (!memory_file_) {
      throw Error(fmt::format("cannot read process {}: {}", pid, explain_refusal(pid)));
    }
  }
  sysroot_ = find_sysroot(live_thread_);
  read_mappings();
}

void LocalProcess::read_mappings() {
  const auto maps = read_text_file(fmt::format("/proc/{}/maps", live_thread_));
  if (!maps) throw Error(fmt::format("cannot read process {}: {}", pid_, explain_refusal(pid_)));
  std::vector<FileMapping> files;
  for (std::string_view rest = *maps; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    Region region;
    region.range.begin = to_number<Address>(take_until(line, '-'), 16);
    region.range.end = to_number<Address>(take_until(line, ' '), 16);
    const std::string_view rights = take_until(line, ' ');
    region.readable = rights.find('r') != std::string_view::npos;
    region.writable = rights.find('w') != std::string_view::npos;
    region.executable = rights.find('x') != std::string_view::npos;
    region.is_shared = rights.ends_with('s');
    const auto offset = to_number<std::uint64_t>(take_until(line, ' '), 16);
    take_until(line, ' ');  // Device.
    take_until(line, ' ');  // Inode.
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
    region.name = without_deleted_mark(std::string(line));
    // A device is left alone: reading it may have effects.
    const bool is_device = line.starts_with("/dev/") && !line.starts_with("/dev/shm/");
    if (line.starts_with('/') && !is_device) files.push_back({region.range, offset, region.name});
    regions_.push_back(std::move(region));
  }

  const std::string program_link = fmt::format("/proc/{}/exe", live_thread_);
  const std::string program = without_deleted_mark(read_link(program_link));
  const auto read_headers = [this](const FileMapping& mapping) {
    std::vector<std::byte> page(kTargetPageBytes);
    page.resize(LocalProcess::read(mapping.range.begin, page));
    return ElfImage::parse(page);
  };
  for (const LoadedImage& image : find_loaded_images(files, read_headers)) {
    Module module{sysroot_ + image.path, image.range.begin, image.path == program};
    // The kernel writes the paths of a process in a chroot from the root that is outside it.
    if (!sysroot_.empty() && !was_loaded_from(image, module.path) &&
        was_loaded_from(image, image.path)) {
      module.path = image.path;
    }
    if (!was_loaded_from(image, module.path)) {
      // The kernel still has a file that was removed or replaced.
      const auto first = std::ranges::find_if(files, [&](const FileMapping& mapping) {
        return mapping.range.begin == image.range.begin;
      });
      const std::string kept = module.is_program
                                   ? program_link
                                   : fmt::format("/proc/{}/map_files/{:x}-{:x}", live_thread_,
                                                 first->range.begin, first->range.end);
      module.file_matches = was_loaded_from(image, kept);
      if (module.file_matches) {
        module.path = kept;
        module.name = file_name_of(image.path);
      } else {
        warnings_.push_back(
            image.path + " was removed or replaced after it was loaded, so its names are missing");
      }
    }
    modules_.push_back(std::move(module));
  }
}

std::string LocalProcess::description() const { return fmt::format("process {}", pid_); }

std::size_t LocalProcess::read(Address address, std::span<std::byte> into) const {
  std::size_t done = 0;
  // One call moves at most 2 GiB, and stops at the first page that is not there.
  while (done < into.size()) {
    const std::span<std::byte> rest = into.subspan(done);
    const ssize_t count = memory_file_ ? pread(memory_file_.get(), rest.data(), rest.size(),
                                               static_cast<off_t>(address + done))
                                       : read_directly(live_thread_, address + done, rest);
    if (count <= 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

// Address 0 is never mapped, so only the way in which this read fails is of interest.
bool LocalProcess::has_died() const {
  std::byte probe{};
  if (memory_file_) return pread(memory_file_.get(), &probe, 1, 0) == 0;
  return read_directly(live_thread_, 0, {&probe, 1}) < 0 && errno == ESRCH;
}

void LocalProcess::write(Address address, std::span<const std::byte> bytes) {
  const FileDescriptor memory(
      open(fmt::format("/proc/{}/mem", live_thread_).c_str(), O_WRONLY | O_CLOEXEC));
  if (!memory || pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) !=
                     static_cast<ssize_t>(bytes.size())) {
    throw Error(fmt::format("cannot write to {} in process {}: {}", hex(address), pid_,
                            std::strerror(errno)));
  }
}

std::vector<Thread> read_threads(pid_t pid) {
  std::vector<Thread> threads;
  for (const pid_t id : list_thread_ids(pid)) {
    std::optional<Thread> thread = read_thread(pid, id);
    if (!thread) continue;
    thread->number = static_cast<std::uint32_t>(threads.size() + 1);
    threads.push_back(std::move(*thread));
  }
  return threads;
}

std::string read_status_field(pid_t id, const std::string& field) {
  const std::string status = read_text_file(fmt::format("/proc/{}/status", id)).value_or("");
  for (std::string_view rest = status; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (take_until(line, '\t') == field + ":") return std::string(line);
  }
  return {};
}

std::string explain_refusal(pid_t pid) {
  const std::string state = read_status_field(pid, "State");
  if (state.empty()) return fmt::format("there is no process {}", pid);
  const std::vector<Thread> threads = read_threads(pid);
  if (threads.empty()) return fmt::format("process {} has ended", pid);
  const auto id = static_cast<pid_t>(threads[0].os_id);
  if (read_status_field(id, "VmSize").empty()) return "it is a kernel thread";
  if (const auto tracer = to_number<pid_t>(read_status_field(id, "TracerPid"))) {
    return fmt::format(
        "process {} ({}) is already tracing it; use the gc commands there, or detach",
        read_status_field(tracer, "Tgid"), read_status_field(tracer, "Name"));
  }
  const auto owner = to_number<uid_t>(read_status_field(id, "Uid"));
  if (geteuid() != 0 && owner != geteuid()) {
    return fmt::format("it belongs to user {}; run as that user, or with sudo", owner);
  }
  const int scope =
      to_number<int>(read_text_file("/proc/sys/kernel/yama/ptrace_scope").value_or(""));
  if (scope == 3) {
    return "kernel.yama.ptrace_scope is 3, which forbids it until a reboot; use a core file";
  }
  if (scope != 0 && geteuid() != 0) {
    return fmt::format(
        "kernel.yama.ptrace_scope is {}; run with sudo, or allow it with "
        "`sudo sysctl kernel.yama.ptrace_scope=0`",
        scope);
  }
  if (geteuid() != 0) {
    return "it is setuid or has made itself undumpable, or a sandbox forbids it; run with sudo";
  }
  return "ptrace is forbidden here; in a container, start it with --cap-add=SYS_PTRACE";
}

}  // namespace inspector
