/* How a test program, in C or C++, talks to the test that inspects it. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Tests put their breakpoint here. */
__attribute__((noinline, unused)) static void stop_here(void) { __asm__ volatile("" ::: "memory"); }

/* Prints "NAME=0x..." for the test to read. */
static inline void tell(const char* name, const void* address) {
  printf("%s=%p\n", name, address);
  fflush(stdout);
}

/* An address in a form that no conservative scan takes for a pointer. */
static inline uintptr_t hide(const void* address) { return ~(uintptr_t)address; }
static inline void* unhide(uintptr_t hidden) { return (void*)~hidden; }

/* Wipes the copies of pointers that finished calls left below the caller's frame and in the
   registers that calls may clobber. ASan would leave gaps around the array. */
__attribute__((noinline, unused, no_sanitize_address)) static void scrub_stack(void) {
  volatile uintptr_t words[8192];
  for (unsigned i = 0; i < 8192; ++i) words[i] = 0;
  (void)words[0];
  if (__builtin_cpu_supports("avx512f")) {
    __asm__ volatile(
        ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
        ".endr");
  }
  __asm__ volatile(
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
      "pxor %%xmm\\n, %%xmm\\n\n"
      ".endr\n"
      ".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n"
      "xor %%\\r, %%\\r\n"
      ".endr" ::
          : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc");
  if (__builtin_cpu_supports("avx")) __asm__ volatile("vzeroall");
}
