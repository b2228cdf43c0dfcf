// Hand-made cores: other processors' register layouts, damage, and limits.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "debugger/target/core_file.h"
#include "debugger/target/x86_64/registers.h"
#include "tests/debugger/target/core_writer.h"

namespace inspector {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::unique_ptr<Target> open(const std::string& image) {
  return open_core_image(std::as_bytes(std::span(image)), {.path = "x.core"});
}

std::string refusal(const std::string& image) {
  try {
    open(image);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::vector<std::uint64_t> words_of(const std::vector<Register>& registers, const char* name) {
  for (const Register& candidate : registers) {
    if (candidate.name == name) return candidate.words;
  }
  return {};
}

CoreWriter core_with_a_stack() {
  CoreWriter core;
  core.add_thread(77, 0x1010);
  core.add_segment(0x1000, 64, std::string(64, 's'));
  return core;
}

// Each word holds its own offset, so a register shows where it was read from.
std::string xsave_image(std::size_t size, std::uint64_t enabled, std::uint64_t in_use) {
  std::string image;
  for (std::uint64_t offset = 0; offset < size; offset += 8) {
    image += bytes_of(offset == 464 ? enabled : offset == 512 ? in_use : offset);
  }
  return image;
}

std::vector<Register> registers_from(const std::string& xsave, const std::string& layout = "") {
  CoreWriter core = core_with_a_stack();
  core.add_note(NT_X86_XSTATE, xsave);
  if (!layout.empty()) core.add_note(0x205, layout);
  return open(core.image())->threads().at(0).registers;
}

TEST(CoreRegisters, IntelAvx512) {
  const auto registers = registers_from(xsave_image(2696, 0x2ff, 0x2ff));
  EXPECT_THAT(words_of(registers, "zmm1"), ElementsAre(176, 184, 592, 600, 1184, 1192, 1200, 1208));
  EXPECT_EQ(words_of(registers, "zmm16").at(0), 1664U);
  EXPECT_EQ(words_of(registers, "zmm31").at(7), 2680U);
  EXPECT_THAT(words_of(registers, "k1"), ElementsAre(1096));
}

TEST(CoreRegisters, AmdAvx512) {
  const auto registers = registers_from(xsave_image(2440, 0x2e7, 0x2e7));
  EXPECT_THAT(words_of(registers, "zmm1"), ElementsAre(176, 184, 592, 600, 928, 936, 944, 952));
  EXPECT_EQ(words_of(registers, "zmm16").at(0), 1408U);
  EXPECT_EQ(words_of(registers, "zmm31").at(7), 2424U);
  EXPECT_THAT(words_of(registers, "k1"), ElementsAre(840));
}

TEST(CoreRegisters, ProtectionKeysAreNotAvx512) {
  const auto registers = registers_from(xsave_image(2440, 0x207, 0x207));
  EXPECT_THAT(words_of(registers, "ymm15"), ElementsAre(400, 408, 816, 824));
  EXPECT_THAT(words_of(registers, "zmm16"), IsEmpty());
}

TEST(CoreRegisters, TheKernelsOwnLayoutNoteWins) {
  const std::uint32_t layout[] = {2, 256, 576, 0, 6, 512, 1024, 0, 7, 1024, 2048, 0};
  const auto registers = registers_from(xsave_image(3072, 0xe7, 0xe7), bytes_of(layout));
  EXPECT_EQ(words_of(registers, "zmm0").at(4), 1024U);
  EXPECT_EQ(words_of(registers, "zmm16").at(0), 2048U);
}

TEST(CoreRegisters, StaleBytesOfAnUnusedComponentAreNotShown) {
  const auto registers = registers_from(xsave_image(2696, 0x2e7, 0x2));
  EXPECT_THAT(words_of(registers, "zmm0"), ElementsAre(160, 168, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(words_of(registers, "zmm20"), ElementsAre(0, 0, 0, 0, 0, 0, 0, 0));
}

TEST(CoreRegisters, WithoutXsaveSaysWhatIsUnreadable) {
  CoreWriter core = core_with_a_stack();
  core.add_note(NT_FPREGSET, xsave_image(512, 0, 0));
  const std::string image = core.image();
  const auto target = open(image);
  EXPECT_THAT(words_of(target->threads().at(0).registers, "xmm2"), ElementsAre(192, 200));
  EXPECT_THAT(target->unreadable_registers(), ElementsAre("AVX", "AVX-512"));
}

// A core from gcore, whose loader has recorded `processor`: its maker, highest CPUID leaf, family,
// model, stepping and signature.
std::string gcore_with(const std::string& xsave, const std::array<std::uint32_t, 6>& processor) {
  CoreWriter core = core_with_a_stack();
  core.add_note(NT_X86_XSTATE, xsave);
  core.add_note(0xff000000, "<target/>", "GDB");
  const std::uint64_t one_file[] = {1, 4096, 0x8000, 0x8040, 0x30};
  std::string files = bytes_of(one_file);
  files.append("/nowhere/ld-linux-x86-64.so.2").push_back('\0');
  core.add_note(NT_FILE, files);
  core.add_segment(0x8000, 64, std::string(40, '\1') + bytes_of(processor), PF_R);
  return core.image();
}

constexpr std::array<std::uint32_t, 6> kZen5{2, 0x10, 0x1a, 0x02, 1, 0xb00f21};
constexpr std::array<std::uint32_t, 6> kIceLake{1, 0x1b, 6, 0x6a, 6, 0x606a6};

TEST(CoreRegisters, WhatGdb13WritesOnAmdIsSalvagedAndDistrusted) {
  // GDB 13 assumes Intel's layout, so it writes zeros where that layout has a gap. In this image it
  // has marked only Intel's zmm0 to zmm15 as in use.
  std::string xsave = xsave_image(2440, 0x2e7, 0x47).replace(832, 256, 256, '\0');
  xsave.resize(2696);
  const std::string image = gcore_with(xsave, kZen5);
  const auto target = open(image);
  EXPECT_THAT(target->unreadable_registers(), ElementsAre("AVX-512"));
  const std::vector<Register>& registers = target->threads().at(0).registers;
  EXPECT_THAT(words_of(registers, "zmm1"), ElementsAre(176, 184, 592, 600, 0, 0, 0, 0));
  EXPECT_EQ(words_of(registers, "zmm6").at(4), 1088U);
  EXPECT_EQ(words_of(registers, "zmm16").at(0), 1408U);
  EXPECT_EQ(words_of(registers, "zmm31").at(7), 2424U);
}

TEST(CoreRegisters, GcoreIsTrustedOnIntelAndWhenItKnowsAmdsLayout) {
  for (const auto& [image, zmm16] :
       {std::pair(gcore_with(xsave_image(2696, 0x2e7, 0x2e7), kIceLake), 1664U),
        std::pair(gcore_with(xsave_image(2440, 0x2e7, 0x2e7), kZen5), 1408U)}) {
    const auto target = open(image);
    EXPECT_THAT(target->unreadable_registers(), IsEmpty());
    EXPECT_EQ(words_of(target->threads().at(0).registers, "zmm16").at(0), zmm16);
  }
}

TEST(CoreRegisters, GcoreIsDistrustedIfTheProcessorIsUnknown) {
  const std::string image = gcore_with(xsave_image(2696, 0x2e7, 0x2e7), {1, 0x1b, 6, 0x6a, 6, 0});
  EXPECT_THAT(open(image)->unreadable_registers(), ElementsAre("AVX-512"));
}

TEST(CoreMemory, AStackOfZerosIsMissing) {
  CoreWriter core = core_with_a_stack();
  core.add_thread(78, 0x2010, 0x2030);
  core.add_segment(0x2000, 64, std::string(48, '\0') + bytes_of(0x2030ULL) + std::string(8, '\0'));
  core.add_thread(79, 0x3010, 0x3030);
  core.add_segment(0x3000, 64, std::string(64, '\0'));
  const std::string image = core.image();
  const auto target = open(image);
  EXPECT_EQ(target->read_value<char>(0x2010), 0);
  EXPECT_FALSE(target->read_value<char>(0x3010));
  EXPECT_THAT(target->warnings(), Contains(HasSubstr("zeros in place of the stack of 1 thread")));
}

TEST(CoreMemory, ReadsCrossSegmentsAndStopAtHoles) {
  CoreWriter core = core_with_a_stack();
  core.add_segment(0x1040, 16, "");  // Never touched.
  core.add_segment(0x1050, 8, "abcdefgh");
  core.add_segment(0x1058, 8, "", 0);  // Reserved.
  const std::string image = core.image();
  const auto target = open(image);
  std::string bytes(64, '?');
  bytes.resize(target->read(0x1038, std::as_writable_bytes(std::span(bytes))));
  EXPECT_EQ(bytes, std::string(8, 's') + std::string(16, '\0') + "abcdefgh");
  EXPECT_EQ(static_cast<const void*>(target->view({0x1050, 0x1058})), &image[image.size() - 8]);
  EXPECT_EQ(target->view({0x1050, 0x1059}), nullptr);
  EXPECT_FALSE(target->read_value<char>(0xfff));
}

TEST(CoreMemory, AFilteredCoreIsNotTakenForZeroes) {
  CoreWriter core;
  core.add_thread(77, 0x1010);
  core.add_segment(0x1000, 64, "");
  const std::string image = core.image();
  const auto target = open(image);
  EXPECT_FALSE(target->read_value<char>(0x1010));
  EXPECT_THAT(target->warnings(), Contains(HasSubstr("coredump_filter")));
}

TEST(CoreDamage, EveryCutIsRefusedOrReportedAndInventsNoBytes) {
  const std::string whole = core_with_a_stack().image();
  for (std::size_t size = SELFMAG; size < whole.size(); ++size) {
    const std::string image = whole.substr(0, size);
    if (refusal(image) != "accepted") {
      EXPECT_THAT(refusal(image), HasSubstr("cut off")) << size;
      continue;
    }
    const auto target = open(image);
    EXPECT_THAT(target->warnings(), Contains(HasSubstr("cut off"))) << size;
    std::byte stack[64];
    EXPECT_EQ(target->read(0x1000, stack), 64 - std::min<std::size_t>(64, whole.size() - size));
  }
}

TEST(CoreDamage, IsNamed) {
  CoreWriter overlapping = core_with_a_stack();
  overlapping.add_segment(0x1020, 64, "");
  EXPECT_THAT(refusal(overlapping.image()), HasSubstr("overlap"));
  CoreWriter wrapping = core_with_a_stack();
  wrapping.add_segment(~0ULL - 8, 64, "");
  EXPECT_THAT(refusal(wrapping.image()), HasSubstr("a segment's size"));
  EXPECT_THAT(refusal(CoreWriter().image()), HasSubstr("list of threads"));
  CoreWriter short_thread = core_with_a_stack();
  short_thread.add_note(NT_PRSTATUS, "tiny");
  EXPECT_THAT(refusal(short_thread.image()), HasSubstr("a thread's registers"));
}

TEST(CoreLimits, HugeCountsAreRefused) {
  CoreWriter core = core_with_a_stack();
  core.add_note(NT_FILE, bytes_of(1ULL << 60) + bytes_of(4096ULL));
  EXPECT_THAT(refusal(core.image()), HasSubstr("mapped files; the limit is 4194304"));

  std::string image = core_with_a_stack().image();
  image.replace(offsetof(Elf64_Ehdr, e_phnum), 2, bytes_of(std::uint16_t{PN_XNUM}));
  image.replace(offsetof(Elf64_Ehdr, e_shoff), 8, bytes_of(image.size()));
  EXPECT_THAT(refusal(image + bytes_of(Elf64_Shdr{.sh_info = ~0U})), HasSubstr("the limit is"));
  EXPECT_EQ(refusal(image + bytes_of(Elf64_Shdr{.sh_info = 2})), "accepted");
}

TEST(CoreLimits, TooManyThreadsAreRefused) {
  CoreWriter core;
  for (int id = 1; id <= 131'073; ++id) core.add_thread(id, 0x1010);
  EXPECT_THAT(refusal(core.image()), HasSubstr("131073 threads; the limit is 131072"));
}

TEST(CoreDamage, OtherFilesAreToldApart) {
  EXPECT_THAT(refusal(""), HasSubstr("x.core is not a core file: it is empty"));
  EXPECT_EQ(refusal("hello"), "x.core is not a core file");
  EXPECT_THAT(refusal("MDMP...."), HasSubstr("minidump"));
  EXPECT_THAT(refusal("\3757zXZ"), HasSubstr("xz"));
  std::string image = core_with_a_stack().image();
  image[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_AARCH64);
  EXPECT_THAT(refusal(image), HasSubstr("x86-64"));
}

}  // namespace
}  // namespace inspector
