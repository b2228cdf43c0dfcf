// A hash set that is safe in either kind of zone.
#pragma once

#include <functional>

#include "autogc/hash_table.h"

namespace autogc {

// Like a std::unordered_set. See HashMap for where it belongs, and what it lacks.
template <class Key, class Hash = std::hash<Key>, class Equal = std::equal_to<Key>>
class HashSet : public detail::HashTable<Key, Key, Hash, Equal> {
  static_assert(!detail::is_plain_pointer<Key>,
                "a store to a plain pointer skips the barrier: use HashSet<Member<T>>");

 public:
  using detail::HashTable<Key, Key, Hash, Equal>::HashTable;

  // An empty set for the stack, whose elements will be in `zone`.
  static HashSet in_zone(auto_zone_t* zone) {
    HashSet set;
    set.rehash_in(zone, 0);
    return set;
  }

  friend void swap(HashSet& left, HashSet& right) { left.swap(right); }
};

}  // namespace autogc
