// A hash table from a word to a small value, whose lookups take no lock.
#pragma once

#include "libauto/heap/metadata.h"
#include "libauto/os/assertions.h"

namespace libauto {

// An entry is never changed or removed. Outgrown arrays of buckets are never freed, because a
// lookup may still be reading them. The caller of add() holds a lock of its own.
template <typename Value>
class WordMap {
 public:
  // Null if the key is absent, or is being added just now.
  [[gnu::always_inline]] const Value* find(Address key) const {
    // Pairs with the publish in grow(): the buckets are filled by then.
    const Buckets* buckets = load(buckets_);
    if (buckets == nullptr) return nullptr;
    for (std::size_t probe = first_probe(key);; ++probe) {
      const Bucket& bucket = buckets->first[probe & buckets->mask];
      // Pairs with the publish in insert(): the value is written by then.
      const Address found = load(bucket.key);
      if (found == 0) return nullptr;
      if (found == key) return &bucket.value;
    }
  }

  // The key must be absent, and not 0.
  void add(Address key, const Value& value) {
    LIBAUTO_ASSERT(key != 0 && find(key) == nullptr);
    if (buckets_ == nullptr || 4 * count_ > buckets_->mask) grow();
    insert(*buckets_, {key, value});
    ++count_;
  }

 private:
  struct Bucket {
    Address key;
    Value value;
  };
  struct Buckets {
    std::size_t mask;
    Bucket* first;
  };

  static std::size_t first_probe(Address key) { return key * 0x9e3779b97f4a7c15 >> 32; }

  static void insert(const Buckets& buckets, const Bucket& entry) {
    std::size_t probe = first_probe(entry.key);
    while (buckets.first[probe & buckets.mask].key != 0) ++probe;
    Bucket& bucket = buckets.first[probe & buckets.mask];
    bucket.value = entry.value;
    publish(bucket.key, entry.key);
  }

  void grow() {
    const std::size_t old_size = buckets_ != nullptr ? buckets_->mask + 1 : 0;
    const std::size_t size = old_size != 0 ? 2 * old_size : 64;
    auto* grown = make_metadata<Buckets>(
        Buckets{size - 1, static_cast<Bucket*>(allocate_metadata(size * sizeof(Bucket)))});
    for (std::size_t index = 0; index < old_size; ++index) {
      if (buckets_->first[index].key != 0) insert(*grown, buckets_->first[index]);
    }
    publish(buckets_, grown);
  }

  Buckets* buckets_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace libauto
