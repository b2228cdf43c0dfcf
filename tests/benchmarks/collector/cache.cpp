// A cache with 1 GiB live and steady replacement: a chained hash table of 4 Mi entries, each with a
// pointer-free value of 96, 192 or 384 bytes. Once it is full, each step reads one random entry and
// replaces another, until three times its size has been replaced. The longest pause is the longest
// time that any 16 steps took, filling included.
#include <algorithm>

#include "benchmark.h"

namespace bench {
namespace {

constexpr std::uint64_t kFullEntries = 1 << 22;
constexpr std::uint64_t kQuickEntries = 1 << 14;
constexpr std::uint64_t kTurnovers = 3;

template <std::size_t Words>
struct Payload {
  explicit Payload(std::uint64_t stamp) { std::fill(words, words + Words, stamp); }
  std::uint64_t words[Words];
};

}  // namespace
}  // namespace bench

template <std::size_t Words>
struct autogc::is_pointer_free<bench::Payload<Words>> : std::true_type {};

namespace bench {
namespace {

using autogc::make;
using autogc::Member;

struct Entry {
  Member<Entry> next;
  Member<std::uint64_t> value;
  std::uint64_t key;
  std::uint64_t stamp;
};

class Cache {
 public:
  explicit Cache(std::uint64_t entries) : buckets_(entries) {}

  void put(std::uint64_t key, std::uint64_t stamp) {
    Member<Entry>* link = find(key);
    if (*link != nullptr) *link = (*link)->next;
    Member<Entry>& bucket = bucket_of(key);
    bucket = make<Entry>(bucket, make_value(stamp), key, stamp);
  }

  std::uint64_t get(std::uint64_t key) {
    const Entry* entry = *find(key);
    require(entry != nullptr && *entry->value == entry->stamp, "an entry is intact");
    return entry->stamp;
  }

 private:
  static std::uint64_t* make_value(std::uint64_t stamp) {
    if (stamp % 3 == 0) return make<Payload<12>>(stamp)->words;
    if (stamp % 3 == 1) return make<Payload<24>>(stamp)->words;
    return make<Payload<48>>(stamp)->words;
  }

  Member<Entry>& bucket_of(std::uint64_t key) {
    const std::uint64_t mixed = (key ^ (key << 17)) * 0x9e3779b97f4a7c15;
    return buckets_[(mixed >> 32) & (buckets_.size() - 1)];
  }

  Member<Entry>* find(std::uint64_t key) {
    Member<Entry>* link = &bucket_of(key);
    while (*link != nullptr && (*link)->key != key) link = &(*link)->next;
    return link;
  }

  autogc::Array<Member<Entry>> buckets_;
};

}  // namespace

Result run_cache(const Options& options) {
  const std::uint64_t entries = options.quick ? kQuickEntries : kFullEntries;
  Cache* cache = make<Cache>(entries);
  Random random;
  PauseWatch pauses;
  std::uint64_t answer = 0;
  std::uint64_t step = 0;
  for (; step < entries; pauses.step(++step)) cache->put(step, step);
  for (; step < entries * (1 + kTurnovers); pauses.step(++step)) {
    answer += cache->get(random.next() & (entries - 1));
    cache->put(random.next() & (entries - 1), step);
  }
  return {.answer = answer, .longest_pause_seconds = pauses.longest_seconds()};
}

}  // namespace bench
