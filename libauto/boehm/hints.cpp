// The parts of Boehm GC's interface that only tune its own policy, or feed its incremental mode.
// Here they are hints: a setting is remembered for its getter, and nothing changes.
#include "libauto/boehm/drop_in.h"

// Defines a setting's two functions, for a variable that is declared already.
#define ACCESSORS(name, variable)                                         \
  void GC_set_##name(decltype(variable) value) { poke(variable, value); } \
  decltype(variable) GC_get_##name() { return peek(variable); }

namespace libauto::boehm {
namespace {

constexpr unsigned long kUnlimitedTime = 999999;

struct TimeLimit {
  unsigned long milliseconds;
  unsigned long nanoseconds;
};

unsigned long g_time_limit_nanoseconds = 0;
Word g_allocated_bytes_per_finalizer = 10000;
std::size_t g_fewest_allocated_bytes = 1;
int g_rate = 10;
int g_most_prior_attempts = 1;
int g_allows_manual_dirty_bits = 0;

}  // namespace

extern "C" {

Word GC_free_space_divisor = 3;
int GC_dont_expand = 0;
int GC_dont_precollect = 0;
int GC_use_entire_heap = 0;
int GC_full_freq = 19;
Word GC_max_retries = 0;
Word GC_non_gc_bytes = 0;
unsigned long GC_time_limit = kUnlimitedTime;

ACCESSORS(free_space_divisor, GC_free_space_divisor)
ACCESSORS(dont_expand, GC_dont_expand)
ACCESSORS(dont_precollect, GC_dont_precollect)
ACCESSORS(full_freq, GC_full_freq)
ACCESSORS(max_retries, GC_max_retries)
ACCESSORS(non_gc_bytes, GC_non_gc_bytes)
ACCESSORS(time_limit, GC_time_limit)
ACCESSORS(allocd_bytes_per_finalizer, g_allocated_bytes_per_finalizer)
ACCESSORS(min_bytes_allocd, g_fewest_allocated_bytes)
ACCESSORS(rate, g_rate)
ACCESSORS(max_prior_attempts, g_most_prior_attempts)
ACCESSORS(manual_vdb_allowed, g_allows_manual_dirty_bits)

void GC_set_time_limit_tv(TimeLimit limit) {
  GC_set_time_limit(limit.milliseconds);
  poke(g_time_limit_nanoseconds, limit.nanoseconds);
}
TimeLimit GC_get_time_limit_tv() { return {GC_get_time_limit(), peek(g_time_limit_nanoseconds)}; }

void GC_incr_bytes_allocd(std::size_t /*bytes*/) {}
void GC_incr_bytes_freed(std::size_t /*bytes*/) {}

// libgc too may refuse this mode.
void GC_enable_incremental() {}
int GC_is_incremental_mode() { return 0; }
int GC_incremental_protection_needs() { return 0; }
void GC_start_incremental_collection() {}
void GC_change_stubborn(const void* /*block*/) {}
void GC_end_stubborn_change(const void* /*block*/) {}
void GC_debug_change_stubborn(const void* /*block*/) {}
void GC_debug_end_stubborn_change(const void* /*block*/) {}

// A pointer to anywhere in a block keeps it alive, so every displacement is valid already.
void GC_register_displacement(std::size_t /*offset*/) {}
void GC_debug_register_displacement(std::size_t /*offset*/) {}

// The collector finds a thread's alternate signal stack by itself, and resumes it without a signal.
void GC_register_altstack(void* /*stack*/, Word /*bytes*/, void* /*other*/, Word /*other_bytes*/) {}
void GC_set_thr_restart_signal(int /*signal*/) {}

// The child of a fork can always allocate and collect.
void GC_set_handle_fork(int /*mode*/) {}
void GC_atfork_prepare() {}
void GC_atfork_parent() {}
void GC_atfork_child() {}

}  // extern "C"
}  // namespace libauto::boehm
