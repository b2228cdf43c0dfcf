#include "debugger/target/x86_64/registers.h"

#include <cpuid.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <string>

namespace inspector {
namespace {

enum Component : std::uint32_t {
  kX87 = 0,
  kSse = 1,
  kYmmHigh = 2,
  kMasks = 5,
  kZmmHigh = 6,
  kZmm16To31 = 7,
  kApx = 19,
};

constexpr std::size_t kMmxOffset = 32;
constexpr std::size_t kXmmOffset = 160;
constexpr std::size_t kSoftwareBytesOffset = 464;
constexpr std::size_t kLegacyBytes = 512;
constexpr std::size_t kHeaderEnd = 576;
// AMD leaves out the 256 bytes that Intel keeps for MPX, so its image ends before Intel's last
// vector register would.
constexpr std::size_t kIntelAvx512End = 2688;
constexpr std::size_t kAmdAvx512End = 2432;

struct GeneralRegister {
  const char* name;
  unsigned long long user_regs_struct::*field;
  int context_index;  // Negative if a signal context lacks it.
};

constexpr std::array<GeneralRegister, 20> kGeneralRegisters{{
    {"rax", &user_regs_struct::rax, REG_RAX},    {"rbx", &user_regs_struct::rbx, REG_RBX},
    {"rcx", &user_regs_struct::rcx, REG_RCX},    {"rdx", &user_regs_struct::rdx, REG_RDX},
    {"rsi", &user_regs_struct::rsi, REG_RSI},    {"rdi", &user_regs_struct::rdi, REG_RDI},
    {"rbp", &user_regs_struct::rbp, REG_RBP},    {"rsp", &user_regs_struct::rsp, REG_RSP},
    {"r8", &user_regs_struct::r8, REG_R8},       {"r9", &user_regs_struct::r9, REG_R9},
    {"r10", &user_regs_struct::r10, REG_R10},    {"r11", &user_regs_struct::r11, REG_R11},
    {"r12", &user_regs_struct::r12, REG_R12},    {"r13", &user_regs_struct::r13, REG_R13},
    {"r14", &user_regs_struct::r14, REG_R14},    {"r15", &user_regs_struct::r15, REG_R15},
    {"rip", &user_regs_struct::rip, REG_RIP},    {"eflags", &user_regs_struct::eflags, REG_EFL},
    {"fs_base", &user_regs_struct::fs_base, -1}, {"gs_base", &user_regs_struct::gs_base, -1},
}};

std::uint64_t word_at(std::span<const std::byte> image, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, image.data() + offset, sizeof word);
  return word;
}

class XsaveImage {
 public:
  explicit XsaveImage(std::span<const std::byte> bytes)
      : bytes_(bytes),
        in_use_(bytes.size() >= kHeaderEnd ? word_at(bytes, kLegacyBytes)
                                           : (1U << kX87) | (1U << kSse)) {}

  bool holds(std::size_t offset, std::size_t bytes) const {
    return offset != 0 && offset + bytes <= bytes_.size();
  }

  // XSAVE does not write a component that is all zero, so the image may hold stale bytes there.
  void append(Component component, std::size_t offset, std::size_t word_count, Register& to) const {
    const bool written = ((in_use_ >> component) & 1) != 0;
    for (std::size_t i = 0; i < word_count; ++i) {
      to.words.push_back(written ? word_at(bytes_, offset + i * kWordBytes) : 0);
    }
  }

 private:
  std::span<const std::byte> bytes_;
  std::uint64_t in_use_;
};

// ptrace and cores keep XCR0 in the bytes set aside for software; a signal frame puts a magic
// number and a size there first.
std::uint64_t enabled_components(std::span<const std::byte> image) {
  const std::uint64_t first = word_at(image, kSoftwareBytesOffset);
  if (static_cast<std::uint32_t>(first) != FP_XSTATE_MAGIC1) return first;
  return word_at(image, kSoftwareBytesOffset + kWordBytes);
}

}  // namespace

void XsaveLayout::place(std::uint32_t number, std::uint32_t offset) {
  if (number == kYmmHigh) ymm_high = offset;
  if (number == kMasks) masks = offset;
  if (number == kZmmHigh) zmm_high = offset;
  if (number == kZmm16To31) zmm_16_to_31 = offset;
  if (number == kApx) r16_to_r31 = offset;
}

XsaveLayout XsaveLayout::of_this_machine() {
  // CPUID traps to the hypervisor in a virtual machine, so it is asked once.
  static const XsaveLayout layout = [] {
    XsaveLayout found;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 || (ecx & bit_OSXSAVE) == 0) return found;
    unsigned enabled = 0;
    __asm__("xgetbv" : "=a"(enabled), "=d"(edx) : "c"(0));
    for (const Component component : {kYmmHigh, kMasks, kZmmHigh, kZmm16To31, kApx}) {
      if (((enabled >> component) & 1) == 0) continue;
      __cpuid_count(0xd, component, eax, ebx, ecx, edx);
      found.place(component, ebx);
    }
    return found;
  }();
  return layout;
}

XsaveLayout XsaveLayout::guess(std::span<const std::byte> image) {
  XsaveLayout layout;
  if (image.size() < kHeaderEnd) return layout;
  const std::uint64_t enabled = enabled_components(image);
  const std::uint32_t masks_offset = image.size() < kIntelAvx512End ? 832 : 1088;
  const auto place_if_enabled = [&](Component component, std::uint32_t offset) {
    if (((enabled >> component) & 1) != 0) layout.place(component, offset);
  };
  place_if_enabled(kYmmHigh, kHeaderEnd);
  place_if_enabled(kMasks, masks_offset);
  place_if_enabled(kZmmHigh, masks_offset + 64);
  place_if_enabled(kZmm16To31, masks_offset + 64 + 512);
  place_if_enabled(kApx, 960);
  return layout;
}

bool is_vector(const Register& one) { return one.name.find("mm") == 1; }

const Register* find_same_register(const std::vector<Register>& registers, const Register& wanted) {
  const auto found = std::ranges::find_if(registers, [&](const Register& one) {
    return is_vector(one) && is_vector(wanted) ? one.name.substr(1) == wanted.name.substr(1)
                                               : one.name == wanted.name;
  });
  return found == registers.end() ? nullptr : &*found;
}

bool have_same_values(const std::vector<Register>& some, const std::vector<Register>& others) {
  return std::ranges::equal(
      some, others, [](const Register& a, const Register& b) { return a.words == b.words; });
}

std::vector<Register> general_registers(const user_regs_struct& saved) {
  std::vector<Register> registers;
  for (const GeneralRegister& general : kGeneralRegisters) {
    registers.push_back({general.name, {saved.*general.field}});
  }
  return registers;
}

std::vector<Register> general_registers(std::span<const std::uint64_t> gregs) {
  std::vector<Register> registers;
  for (const GeneralRegister& general : kGeneralRegisters) {
    const auto index = static_cast<std::size_t>(general.context_index);
    if (index < gregs.size()) registers.push_back({general.name, {gregs[index]}});
  }
  return registers;
}

void append_vector_registers(std::span<const std::byte> bytes, const XsaveLayout& layout,
                             std::vector<Register>& registers) {
  if (bytes.size() < kLegacyBytes) return;
  const XsaveImage image(bytes);
  const auto add = [&](const char* prefix, std::size_t number) -> Register& {
    return registers.emplace_back(Register{prefix + std::to_string(number), {}});
  };

  if (image.holds(layout.r16_to_r31, 128)) {
    for (std::size_t i = 0; i < 16; ++i) {
      image.append(kApx, layout.r16_to_r31 + i * 8, 1, add("r", 16 + i));
    }
  }
  const bool has_ymm = image.holds(layout.ymm_high, 256);
  const bool has_zmm = has_ymm && image.holds(layout.zmm_high, 512);
  const char* widest = has_zmm ? "zmm" : has_ymm ? "ymm" : "xmm";
  for (std::size_t i = 0; i < 16; ++i) {
    Register& vector = add(widest, i);
    image.append(kSse, kXmmOffset + i * 16, 2, vector);
    if (has_ymm) image.append(kYmmHigh, layout.ymm_high + i * 16, 2, vector);
    if (has_zmm) image.append(kZmmHigh, layout.zmm_high + i * 32, 4, vector);
  }
  if (image.holds(layout.zmm_16_to_31, 1024)) {
    for (std::size_t i = 0; i < 16; ++i) {
      image.append(kZmm16To31, layout.zmm_16_to_31 + i * 64, 8, add("zmm", 16 + i));
    }
  }
  if (image.holds(layout.masks, 64)) {
    for (std::size_t i = 0; i < 8; ++i) image.append(kMasks, layout.masks + i * 8, 1, add("k", i));
  }
  for (std::size_t i = 0; i < 8; ++i) {
    image.append(kX87, kMmxOffset + i * 16, 1, add("mm", i));
    if (registers.back().words[0] == 0) registers.pop_back();
  }
}

std::vector<Register> read_traced_registers(pid_t id) {
  user_regs_struct general{};
  if (ptrace(PTRACE_GETREGS, id, nullptr, &general) != 0) return {};
  std::vector<Register> registers = general_registers(general);
  std::vector<std::byte> image(16 << 10);
  for (const long kind : {NT_X86_XSTATE, NT_PRFPREG}) {
    iovec buffer{image.data(), image.size()};
    if (ptrace(PTRACE_GETREGSET, id, kind, &buffer) != 0) continue;
    append_vector_registers({image.data(), buffer.iov_len}, XsaveLayout::of_this_machine(),
                            registers);
    break;
  }
  return registers;
}

// A program that runs elsewhere may have any class but APX, which hardly any processor has.
std::vector<std::string> missing_register_classes(const std::vector<Thread>& threads,
                                                  bool runs_here) {
  const auto one_lacks = [&](std::initializer_list<const char*> widths) {
    return std::ranges::any_of(threads, [&](const Thread& thread) {
      return std::ranges::none_of(
          widths, [&](const char* name) { return thread.find_register(name).has_value(); });
    });
  };
  const XsaveLayout here = XsaveLayout::of_this_machine();
  std::vector<std::string> missing;
  if (one_lacks({"rsp"})) missing.emplace_back("general");
  if (one_lacks({"xmm0", "ymm0", "zmm0"})) missing.emplace_back("SSE");
  if (one_lacks({"ymm0", "zmm0"}) && (!runs_here || here.ymm_high != 0))
    missing.emplace_back("AVX");
  if (one_lacks({"zmm0"}) && (!runs_here || here.zmm_high != 0)) missing.emplace_back("AVX-512");
  if (one_lacks({"r16"}) && runs_here && here.r16_to_r31 != 0) missing.emplace_back("APX");
  return missing;
}

bool has_avx512(const Thread& thread) { return thread.find_register("zmm0").has_value(); }

bool has_avx512_in_intels_size(std::span<const std::byte> image) {
  return image.size() >= kIntelAvx512End && ((enabled_components(image) >> kZmmHigh) & 1) != 0;
}

std::vector<std::byte> salvage_amd_image(std::span<const std::byte> written_by_gdb_13) {
  std::vector<std::byte> image(written_by_gdb_13.begin(),
                               written_by_gdb_13.begin() + kAmdAvx512End);
  // GDB has marked as in use the components in whose place it found something, by Intel's layout.
  // What it did not write is zero, so all of it can be read.
  image[kLegacyBytes] |= std::byte{1U << kMasks | 1U << kZmmHigh | 1U << kZmm16To31};
  return image;
}

}  // namespace inspector
