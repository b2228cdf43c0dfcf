// The pauses that the machine causes by itself. Two threads only read the clock, about as long as
// a large heap's benchmark runs, and the first finds its longest gap.
#include "benchmark.h"

namespace bench {

Result run_no_collector(const Options& options) {
  const double end = seconds_now() + (options.quick ? 0.05 : 15);
  Result result;
  sum_over_threads(2, [&](int thread) -> std::uint64_t {
    PauseWatch pauses;
    for (std::uint64_t step = 0; seconds_now() < end;) pauses.step(++step);
    if (thread == 0) result.longest_pause_seconds = pauses.longest_seconds();
    return 0;
  });
  return result;
}

}  // namespace bench
