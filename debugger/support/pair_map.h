// A table from two numbers to a small value, for loops that ask it about every block of a heap.
// std::unordered_map would spend a division and two pointer hops on each question.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace inspector {

// A value of Value() means that there is none.
template <typename Value>
class PairMap {
 public:
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  std::size_t size() const { return size_; }
  Value find(Key key) const { return entries_[place_of(key)].value; }
  // Adds the key if it is new. The result is valid until another key is added.
  Value& operator[](Key key) {
    Entry& entry = entries_[place_of(key)];
    return entry.is_used ? entry.value : add(key);
  }

 private:
  struct Entry {
    Key key;
    Value value{};
    bool is_used = false;
  };

  // The key's entry, or the free one that it would get.
  std::size_t place_of(Key key) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const std::uint64_t first = key.first * kGoldenRatio;
    const std::size_t last = entries_.size() - 1;
    std::size_t place = ((first ^ first >> 32) + key.second) * kGoldenRatio >> 32 & last;
    while (entries_[place].is_used && entries_[place].key != key) place = (place + 1) & last;
    return place;
  }

  Value& add(Key key) {
    if (++size_ > entries_.size() / 2) {
      for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
        if (entry.is_used) entries_[place_of(entry.key)] = entry;
      }
    }
    return (entries_[place_of(key)] = {key, Value(), true}).value;
  }

  std::vector<Entry> entries_ = std::vector<Entry>(16);  // Their number is a power of two.
  std::size_t size_ = 0;
};

}  // namespace inspector
