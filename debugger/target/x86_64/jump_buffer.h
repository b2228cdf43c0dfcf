// Recognises glibc's jmp_buf by its contents, for programs that have no debug info. A jmp_buf keeps
// the registers of a call that may have returned long ago.
#pragma once

#include "debugger/target/target.h"

namespace inspector {

// Whether the word at `slot` is one of the registers that setjmp() has saved in a jmp_buf.
bool is_in_jump_buffer(const Target& target, Address slot);

}  // namespace inspector
