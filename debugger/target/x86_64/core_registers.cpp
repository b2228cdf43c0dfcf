#include "debugger/target/x86_64/core_registers.h"

#include <cstring>

#include "debugger/target/x86_64/processor_maker.h"

namespace inspector {
namespace {

constexpr std::uint32_t kXsaveLayoutNote = 0x205;  // NT_X86_XSAVE_LAYOUT, since Linux 6.12.

XsaveLayout read_layout(std::span<const std::byte> contents) {
  struct Component {
    std::uint32_t number, size, offset, flags;
  };
  XsaveLayout layout;
  for (std::size_t at = 0; const auto entry = value_at<Component>(contents, at);
       at += sizeof(Component)) {
    layout.place(entry->number, entry->offset);
  }
  return layout;
}

}  // namespace

std::vector<Register> CoreRegisters::add_thread(const elf_prstatus& status) {
  images_.emplace_back();
  user_regs_struct general{};
  static_assert(sizeof general == sizeof status.pr_reg);
  std::memcpy(&general, &status.pr_reg, sizeof general);
  return general_registers(general);
}

void CoreRegisters::add_note(const ElfNote& note) {
  is_from_gdb_ |= note.owner == "GDB";
  if (note.owner != "CORE" && note.owner != "LINUX") return;
  if (note.type == kXsaveLayoutNote) layout_ = read_layout(note.contents);
  if (images_.empty()) return;
  if (note.type == NT_FPREGSET) images_.back().legacy = note.contents;
  if (note.type == NT_X86_XSTATE) images_.back().extended = note.contents;
}

std::vector<std::string> CoreRegisters::complete(std::span<Thread> threads,
                                                 const Target& core) const {
  bool lacks_legacy = false;
  bool lacks_extended = false;
  std::optional<ProcessorMaker> maker;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const Images& images = images_.at(i);
    std::span<const std::byte> image = images.extended.empty() ? images.legacy : images.extended;
    lacks_legacy |= image.empty();
    lacks_extended |= images.extended.empty();
    // gcore writes an image of Intel's size on an Intel processor, and GDB 13 on AMD's as well.
    std::vector<std::byte> salvaged;
    if (is_from_gdb_ && !layout_ && has_avx512_in_intels_size(image)) {
      if (!maker) maker = find_processor_maker(core);
      if (maker == ProcessorMaker::kAmd) image = salvaged = salvage_amd_image(image);
    }
    append_vector_registers(image, layout_.value_or(XsaveLayout::guess(image)),
                            threads[i].registers);
  }
  std::vector<std::string> missing;
  if (lacks_legacy) missing.emplace_back("SSE");
  if (lacks_extended) missing.emplace_back("AVX");
  if (lacks_extended || (maker && maker != ProcessorMaker::kIntel)) missing.emplace_back("AVX-512");
  return missing;
}

}  // namespace inspector
