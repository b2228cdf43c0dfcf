// Entry points that record their caller's registers and stack pointer before any compiled code can
// move them, so that a scan sees exactly what the caller holds and none of our own frames.
#pragma once

#include "libauto/format/threads.h"

// Defines the function `name`, which calls the extern "C" function `body` with a
// `const SavedRegisters*` followed by its own integer arguments, at most five.
#define LIBAUTO_ENTRY_SAVING_REGISTERS(name, body) \
  asm(".pushsection .text\n"                       \
      ".globl " #name                              \
      "\n"                                         \
      ".type " #name ", @function\n" #name         \
      ":\n"                                        \
      ".cfi_startproc\n"                           \
      "sub $72, %rsp\n"                            \
      ".cfi_adjust_cfa_offset 72\n"                \
      "mov %rbx, 0(%rsp)\n"                        \
      "mov %rbp, 8(%rsp)\n"                        \
      "mov %r12, 16(%rsp)\n"                       \
      "mov %r13, 24(%rsp)\n"                       \
      "mov %r14, 32(%rsp)\n"                       \
      "mov %r15, 40(%rsp)\n"                       \
      "lea 80(%rsp), %rax\n"                       \
      "mov %rax, 48(%rsp)\n"                       \
      "mov 72(%rsp), %rax\n"                       \
      "mov %rax, 56(%rsp)\n"                       \
      "mov %r8, %r9\n"                             \
      "mov %rcx, %r8\n"                            \
      "mov %rdx, %rcx\n"                           \
      "mov %rsi, %rdx\n"                           \
      "mov %rdi, %rsi\n"                           \
      "mov %rsp, %rdi\n"                           \
      "call " #body                                \
      "\n"                                         \
      "add $72, %rsp\n"                            \
      ".cfi_adjust_cfa_offset -72\n"               \
      "ret\n"                                      \
      ".cfi_endproc\n"                             \
      ".size " #name ", .-" #name                  \
      "\n"                                         \
      ".popsection")
