// How to step from one call frame to its caller's, worked out from a module's unwinding tables.
//
// libgcc works this out afresh for every frame of every walk, which takes about a microsecond. The
// frames that compilers usually make need only two offsets, which a caller can keep.
#pragma once

#include "libauto/os/memory.h"
#include "libauto/os/x86_64/processor.h"

namespace libauto {

// The caller's stack pointer is a base register plus an offset. The return address is just below.
struct FrameRule {
  enum Kind : std::uint8_t {
    kFromStackPointer,
    kFromFramePointer,
    kOutermost,  // The frame has no caller, or its code has no tables.
    kUnusual,    // Only libgcc can step from it: a signal's frame, or a realigned stack.
  };

  // Only for kFromStackPointer and kFromFramePointer.
  Frame caller_of(const Frame& frame) const {
    const Address top =
        (kind == kFromFramePointer ? frame.frame_pointer : frame.stack_pointer) + offset;
    return {read_word(top - kReturnAddressDepth), top,
            frame_pointer_depth != 0 ? read_word(top - frame_pointer_depth) : frame.frame_pointer};
  }

  std::uint32_t offset = 0;
  // How far below the caller's stack pointer its frame pointer is saved; 0 if it is unchanged.
  std::uint16_t frame_pointer_depth = 0;
  Kind kind = kUnusual;
};

FrameRule find_frame_rule(Address return_address);

}  // namespace libauto
