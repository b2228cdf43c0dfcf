// bench_application BLOCKS [wait]: builds a heap like a real program's, and stops. Of each 100
// blocks, 18 are Records, 18 strings, 9 vectors, 27 the nodes of a hash map, a tree and a list, and
// 28 are objects of 300 polymorphic types. Records and objects also point at random others.
//
// With `wait`, it goes on to read the clock until its input ends, and prints the longest gap.
#include <poll.h>
#include <sys/prctl.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <list>
#include <map>
#include <random>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "autogc/allocator.h"
#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

struct Part {
  virtual long weight() const = 0;
  Part* peer = nullptr;

 protected:
  ~Part() = default;
};

template <std::size_t Number>
struct Kind final : Part {
  long weight() const override { return figures[0]; }
  long figures[1 + Number % 7] = {Number};
};

struct Record {
  std::basic_string<char, std::char_traits<char>, autogc::Allocator<char>> name;
  std::vector<Part*, autogc::Allocator<Part*>> parts;
  Record* related = nullptr;
};

template <class Value>
using EntryAllocator = autogc::Allocator<std::pair<const std::uint64_t, Value>>;

struct Application {
  std::unordered_map<std::uint64_t, Record*, std::hash<std::uint64_t>, std::equal_to<>,
                     EntryAllocator<Record*>>
      by_id;
  std::map<std::uint64_t, Record*, std::less<>, EntryAllocator<Record*>> by_date;
  std::list<Part*, autogc::Allocator<Part*>> pending;
};

Application* g_application;

namespace {

template <std::size_t... Numbers>
constexpr auto part_makers(std::index_sequence<Numbers...>) {
  return std::array<Part* (*)(), sizeof...(Numbers)>{
      []() -> Part* { return autogc::make<Kind<Numbers>>(); }...};
}

[[gnu::noinline]] void fill(std::size_t blocks) {
  constexpr auto kMakers = part_makers(std::make_index_sequence<300>());
  std::mt19937_64 random(blocks);
  std::vector<Record*> records;
  std::vector<Part*> parts;
  const auto make_part = [&] { return parts.emplace_back(kMakers[random() % kMakers.size()]()); };
  const auto make_record = [&] {
    Record* record = records.emplace_back(autogc::make<Record>());
    record->name.assign(16 + random() % 48, 'n');
    return record;
  };
  Application& application = *(g_application = autogc::make<Application>());
  for (std::size_t round = 0; round < blocks * 9 / 100; ++round) {
    application.by_date[random()] = make_record();
    Record* record = application.by_id[random()] = make_record();
    record->parts.reserve(3);
    for (int count = round % 9 == 0 ? 3 : 2; count > 0; --count)
      record->parts.push_back(make_part());
    application.pending.push_back(make_part());
  }
  for (Record* record : records) record->related = records[random() % records.size()];
  for (Part* part : parts) part->peer = parts[random() % parts.size()];
  tell("far", records.back()->related);
}

void print_longest_gap() {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> longest{};
  pollfd input{.fd = 0, .events = POLLIN, .revents = 0};
  for (Clock::time_point last = Clock::now(); poll(&input, 1, 1) <= 0;) {
    const Clock::time_point before = std::exchange(last, Clock::now());
    longest = std::max<decltype(longest)>(longest, last - before);
  }
  std::printf("%f\n", longest.count());
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t blocks = argc >= 2 ? std::strtoul(argv[1], nullptr, 10) : 0;
  if (blocks < 100) {
    std::fputs("usage: bench_application BLOCKS (at least 100) [wait]\n", stderr);
    return 2;
  }
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  fill(blocks);
  autogc::collect();
  scrub_stack();
  tell("ready", g_application);
  stop_here();
  if (argc > 2) print_longest_gap();
}
