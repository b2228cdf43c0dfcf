// Clears the registers that a call may change. Compiled code leaves stale pointers in them, and
// the upper vector registers may keep one for the life of a thread. They count as roots while the
// thread is stopped, and the loader copies them to the stack whenever it binds a function.
#pragma once

namespace libauto {

// It is never inlined, so the caller has nothing in these registers.
[[gnu::noinline]] inline void clear_scratch_registers() {
  if (__builtin_cpu_supports("avx512f")) {
    asm volatile(
        ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
        ".endr");
  }
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
  asm volatile(
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
      "pxor %%xmm\\n, %%xmm\\n\n"
      ".endr\n"
      ".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n"
      "xor %%\\r, %%\\r\n"
      ".endr" ::
          : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2",
            "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
            "xmm13", "xmm14", "xmm15", "cc");
}

}  // namespace libauto
