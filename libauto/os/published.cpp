#include "libauto/os/published.h"

using libauto::format::PublishedHeap;

extern "C" {

constinit PublishedHeap libauto_published{
    .magic = libauto::format::kMagic,
    .version = libauto::format::kVersion,
    .stop_signal = libauto::format::kDefaultStopSignal,
    .log_switch = {libauto::format::kFastPathLimit, 0},
};

[[gnu::alias("libauto_published"),
  gnu::visibility("default")]] extern PublishedHeap auto_published_heap;
}
