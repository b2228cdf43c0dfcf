// Lets a coroutine keep plain pointers across co_await.
#pragma once

#include <cstddef>

#include "autogc/type_record.h"

namespace autogc {

// A base for a promise type. The coroutine's frame is then a block of default_zone(), so its
// parameters and variables keep objects alive while it is suspended.
//
// The frame is retained until the coroutine ends or is destroyed, so its handle may be kept
// anywhere. Like a Root, it therefore keeps alive an object that would destroy the coroutine. The
// compiler stores into a frame without barriers, at the cost that auto_zone_allocate_unbarriered
// describes. A thread must be registered before it resumes the coroutine.
struct CollectedFrame {
  AUTOGC_INLINE static void* operator new(std::size_t bytes) {
    void* frame =
        auto_zone_allocate_unbarriered(default_zone(), bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__,
                                       AUTO_MEMORY_SCANNED, &type_of_frames, true);
    if (frame == nullptr) detail::fail_out_of_memory();
    return frame;
  }
  static void operator delete(void* frame) noexcept { auto_zone_free(default_zone(), frame); }

 private:
  static inline auto_type_t type_of_frames = {"coroutine frame", nullptr, 0, 0};
};

}  // namespace autogc
