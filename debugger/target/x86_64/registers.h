// Turns the x86-64 register images that Linux hands out (ptrace, core notes, signal frames) into
// named registers.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "debugger/target/target.h"

namespace inspector {

// Where each component lies in an uncompacted XSAVE image; 0 for one that the processor lacks.
// Intel and AMD place them differently.
struct XsaveLayout {
  std::uint32_t ymm_high = 0;
  std::uint32_t masks = 0;
  std::uint32_t zmm_high = 0;
  std::uint32_t zmm_16_to_31 = 0;
  std::uint32_t r16_to_r31 = 0;

  // Records component `number` of the processor's manual, if it is one that can hold a pointer.
  void place(std::uint32_t number, std::uint32_t offset);

  static XsaveLayout of_this_machine();
  // For an image from ptrace, a core or a signal frame, made on a machine that is not known.
  static XsaveLayout guess(std::span<const std::byte> image);
};

bool is_vector(const Register& one);
// The one in `registers` that is `wanted`, or null. "xmm3" and "zmm3" are one register.
const Register* find_same_register(const std::vector<Register>& registers, const Register& wanted);

bool have_same_values(const std::vector<Register>& some, const std::vector<Register>& others);

// From ptrace or NT_PRSTATUS; with fs_base and gs_base.
std::vector<Register> general_registers(const user_regs_struct& saved);
// From a signal context's `gregs`, which have no fs_base.
std::vector<Register> general_registers(std::span<const std::uint64_t> gregs);

// Appends vector, mask and APX registers, and the MMX ones that are not zero. `image` is an XSAVE
// image or a 512-byte FXSAVE one; components that lie past its end are left out.
void append_vector_registers(std::span<const std::byte> image, const XsaveLayout& layout,
                             std::vector<Register>& registers);

// Of a stopped thread that the calling thread traces; empty for any other.
std::vector<Register> read_traced_registers(pid_t id);

// The classes of registers, such as "AVX-512", that the program may use and a thread does not show.
std::vector<std::string> missing_register_classes(const std::vector<Thread>& threads,
                                                  bool runs_here);
bool has_avx512(const Thread& thread);

// Whether an XSAVE image has AVX-512 registers, and the size that it has on an Intel processor.
bool has_avx512_in_intels_size(std::span<const std::byte> image);

// GDB 13 takes every XSAVE image for Intel's, and its gcore writes back only the bytes where Intel
// has registers. Of AMD's image that loses the masks and the upper halves of zmm0 to zmm5, and at
// times more. This gives an image in which the registers that are left have their true names.
std::vector<std::byte> salvage_amd_image(std::span<const std::byte> written_by_gdb_13);

}  // namespace inspector
