// A stopped program, as the rest of the inspector sees it. A Target stands for one stop: when the
// program runs or is written to, its front end makes a new one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/support/address.h"
#include "debugger/support/error.h"

namespace inspector {

struct Region {
  AddressRange range;
  bool readable = false;
  bool writable = false;
  bool executable = false;
  std::string name;        // A file's path, "[heap]", "[stack]", or empty.
  bool is_shared = false;  // With other mappings. Only a live process tells.

  // The kernel's clock pages and a device's registers look readable, but only to the program
  // itself.
  bool is_ordinary_memory() const {
    const bool is_device = name.starts_with("/dev/") && !name.starts_with("/dev/shm/") &&
                           !name.starts_with("/dev/hugepages/") && name != "/dev/zero";
    return readable && !is_device && !name.starts_with("[v");
  }
};

struct Module {
  std::string path;  // Where to open it on this machine.
  Address base = 0;  // Where its ELF header is mapped.
  bool is_program = false;
  bool file_matches = true;  // False if `path` is missing or another build: do not use that file.
  std::string name;          // The file's name in the process, if `path` does not end in that.
};

// Where a debugger has found debug info, or has been told to look for it.
struct DebugFileHints {
  struct SymbolFile {
    std::string module_path;  // As the debugger knows the module; empty if it does not say.
    std::string path;
  };
  std::vector<SymbolFile> symbol_files;
  std::vector<std::string> folders;  // Each is laid out like /usr/lib/debug.
  bool may_download = true;          // From the servers in DEBUGINFOD_URLS, if that is set.
};

struct Residency;

struct Register {
  std::string name;                  // A vector register goes by its widest name.
  std::vector<std::uint64_t> words;  // Low word first.
};

// The low word of the register with this name.
inline std::optional<std::uint64_t> find_register(std::span<const Register> registers,
                                                  std::string_view name) {
  for (const Register& candidate : registers) {
    if (candidate.name == name && !candidate.words.empty()) return candidate.words[0];
  }
  return std::nullopt;
}

struct Thread {
  std::uint32_t number = 0;  // As the debugger numbers it; from 1 in the shell.
  std::uint64_t os_id = 0;
  std::string name;
  std::optional<int> priority;  // The nice value.
  std::vector<Register> registers;

  std::optional<std::uint64_t> find_register(std::string_view wanted) const {
    return inspector::find_register(registers, wanted);
  }
};

// ForwardingTarget passes on each of these calls, so a new one needs a line there too.
class Target {
 public:
  virtual ~Target() = default;

  // "core file app.core", "process 4242".
  virtual std::string description() const = 0;

  // Copies as many leading bytes as can be read, and returns their count. Read regions, not words.
  virtual std::size_t read(Address address, std::span<std::byte> into) const = 0;
  // The same, for bytes that the caller can do without, as when it reads ahead. A shortfall here is
  // no blind spot.
  virtual std::size_t read_optional(Address address, std::span<std::byte> into) const {
    return read(address, into);
  }
  // The bytes in place, valid as long as the target; null where they would have to be copied.
  virtual const std::byte* view(AddressRange /*range*/) const { return nullptr; }
  // Whether read() and view() may be called from several threads at once.
  virtual bool reads_in_parallel() const { return false; }

  virtual const std::vector<Region>& regions() const = 0;  // Sorted by address.
  virtual const std::vector<Module>& modules() const = 0;
  virtual const std::vector<Thread>& threads() const = 0;

  // Classes of registers that the program may use and this target cannot read, such as "AVX-512".
  virtual std::vector<std::string> unreadable_registers() const { return {}; }
  // What is known to be missing or mismatched: a cut-off core, a rebuilt program.
  virtual std::vector<std::string> warnings() const { return {}; }
  // Whether a process has ended since it was stopped, so that its memory is gone.
  virtual bool has_died() const { return false; }
  // The reads that have failed so far. Only a WatchedTarget keeps track of them.
  virtual std::vector<std::string> blind_spots() const { return {}; }
  // For a live process on this machine: the id under which /proc describes it.
  virtual std::optional<int> local_id() const { return std::nullopt; }
  // For a copy of a process that has gone on: which pages were in memory when it was copied.
  virtual const Residency* residency_when_copied() const { return nullptr; }
  // The folder that stands for "/" when looking for debug files; empty for this machine's own.
  virtual std::string sysroot() const { return {}; }
  virtual DebugFileHints debug_file_hints() const { return {}; }

  // The address that a debugger expression means; throws Error if it does not evaluate. Without a
  // debugger, nothing: the caller then takes a number or a global's name.
  virtual std::optional<Address> evaluate(const std::string& /*expression*/) const {
    return std::nullopt;
  }
  // The debugger's own number for the machine frame with this canonical frame address. Debuggers
  // differ in which tail calls they count as frames; without an answer, GDB's way is used.
  virtual std::optional<std::uint32_t> frame_number(std::uint64_t /*os_id*/,
                                                    Address /*frame_address*/) const {
    return std::nullopt;
  }
  // Only the commands that switch a log or set a watch write.
  virtual void write(Address /*address*/, std::span<const std::byte> /*bytes*/) {
    throw Error(description() + " cannot be changed: this needs a live process");
  }

  template <typename T>
  std::optional<T> read_value(Address address) const {
    T value;
    if (read(address, std::as_writable_bytes(std::span(&value, 1))) != sizeof(T)) return {};
    return value;
  }
};

}  // namespace inspector
