/* What stop_anywhere_subject.c tells its tracer. It raises SIGUSR1 as each scene begins, and with
   an empty name when it ends. */
#pragma once

#include <stdint.h>

enum { kLiveBytes = 1200, kDeadBytes = 2500 }; /* No other block is near either size. */

struct Scene {
  char name[40];
  uintptr_t hidden_live; /* Complemented. It is reachable for as long as it is named here. */
  uintptr_t hidden_dead; /* Unreachable, or freed. */
};
