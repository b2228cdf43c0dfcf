// churn barriered|plain SECONDS: replaces blocks of mixed sizes, and fails unless memory levels
// off.
//
// About 16 MiB is alive. The favoured size changes from phase to phase while a few blocks of each
// phase linger, which is what fragments a heap whose blocks never move.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>
#include <vector>

#include "auto_zone.h"

namespace {

constexpr std::size_t kLiveBytes = 16 << 20;
constexpr std::size_t kSlots = 1 << 16;
constexpr int kSizeShifts = 13;  // Sizes from 32 bytes to 256 KiB.
constexpr std::size_t kLeastLaps = 4;

double resident_mebibytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return static_cast<double>(pages) * getpagesize() / (1 << 20);
}

class Churn {
 public:
  explicit Churn(auto_zone_t* zone) : zone_(zone) {}

  // One phase for each size. Returns the most memory that it saw in use.
  double run_lap() {
    double peak = 0;
    for (int shift = 0; shift < kSizeShifts; ++shift) {
      const std::size_t least = std::size_t{32} << (shift * 5 % kSizeShifts);
      for (std::size_t made = 0; made < kLiveBytes / 2;) made += replace(least + random_() % least);
      peak = std::max(peak, resident_mebibytes());
    }
    return peak;
  }

 private:
  std::size_t replace(std::size_t bytes) {
    void* block = auto_zone_allocate_object(zone_, bytes, random_() % 2, false, false);
    if (block == nullptr) auto_fatal("out of memory");
    put(random_() % kSlots, std::memset(block, 1, bytes), bytes);
    while (live_bytes_ > kLiveBytes) put(random_() % kSlots, nullptr, 0);
    return bytes;
  }

  void put(std::size_t slot, void* block, std::size_t bytes) {
    auto_store(&slots_[slot], block);
    live_bytes_ += bytes - sizes_[slot];
    sizes_[slot] = bytes;
  }

  auto_zone_t* zone_;
  void** slots_ = static_cast<void**>(
      auto_zone_allocate_object(zone_, kSlots * sizeof(void*), AUTO_MEMORY_SCANNED, true, true));
  std::vector<std::size_t> sizes_ = std::vector<std::size_t>(kSlots);
  std::size_t live_bytes_ = 0;
  std::mt19937_64 random_;
};

}  // namespace

int main(int argc, char** argv) {
  const bool plain = argc == 3 && std::strcmp(argv[1], "plain") == 0;
  if (argc != 3 || (!plain && std::strcmp(argv[1], "barriered") != 0)) {
    std::fputs("usage: churn barriered|plain SECONDS\n", stderr);
    return 2;
  }
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(std::atoi(argv[2]));
  Churn churn(auto_zone_create_with_flags("churn", plain ? AUTO_ZONE_PLAIN_STORES : 0));
  std::vector<double> peaks;
  while (peaks.size() < kLeastLaps || std::chrono::steady_clock::now() < end) {
    peaks.push_back(churn.run_lap());
  }
  const auto middle = peaks.begin() + static_cast<std::ptrdiff_t>(peaks.size() / 2);
  const double early = *std::max_element(peaks.begin(), middle);
  const double late = *std::max_element(middle, peaks.end());
  std::printf("%zu laps; at most %.1f MiB resident in the first half, %.1f MiB in the second\n",
              peaks.size(), early, late);
  return late <= 1.25 * early && late <= 8 * (kLiveBytes >> 20) ? 0 : 1;
}
