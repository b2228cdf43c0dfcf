// A hash map that is safe in either kind of zone.
#pragma once

#include <functional>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "autogc/hash_table.h"

namespace autogc {

// Like a std::unordered_map, but without allocators, node handles, or access to single buckets. An
// element stays where it is until it is erased, and is destroyed then.
//
// Like an Array it belongs in a block or on the stack, its keys and values hold their pointers as
// Members, and its elements are in the zone of the block that holds it. If inserting runs out of
// memory it throws std::bad_alloc and changes nothing.
template <class Key, class Mapped, class Hash = std::hash<Key>, class Equal = std::equal_to<Key>>
class HashMap : public detail::HashTable<Key, std::pair<const Key, Mapped>, Hash, Equal> {
  static_assert(!detail::is_plain_pointer<Key> && !detail::is_plain_pointer<Mapped>,
                "a store to a plain pointer skips the barrier: use Member<T> in a HashMap");

  using Table = detail::HashTable<Key, std::pair<const Key, Mapped>, Hash, Equal>;

 public:
  using mapped_type = Mapped;
  using typename Table::iterator;

  using Table::Table;

  // An empty map for the stack, whose elements will be in `zone`.
  static HashMap in_zone(auto_zone_t* zone) {
    HashMap map;
    map.rehash_in(zone, 0);
    return map;
  }

  Mapped& operator[](const Key& key) { return try_emplace(key).first->second; }
  Mapped& operator[](Key&& key) { return try_emplace(std::move(key)).first->second; }
  Mapped& at(const Key& key) { return checked(this->find(key))->second; }
  const Mapped& at(const Key& key) const { return checked(this->find(key))->second; }

  template <class... Arguments>
  std::pair<iterator, bool> try_emplace(const Key& key, Arguments&&... arguments) {
    return add_pair(key, std::forward<Arguments>(arguments)...);
  }
  template <class... Arguments>
  std::pair<iterator, bool> try_emplace(Key&& key, Arguments&&... arguments) {
    return add_pair(std::move(key), std::forward<Arguments>(arguments)...);
  }

  template <class Argument>
  std::pair<iterator, bool> insert_or_assign(Key key, Argument&& value) {
    const std::pair<iterator, bool> result =
        add_pair(std::move(key), std::forward<Argument>(value));
    // NOLINTNEXTLINE(bugprone-use-after-move): the value was used only if a pair was added.
    if (!result.second) result.first->second = std::forward<Argument>(value);
    return result;
  }

  friend void swap(HashMap& left, HashMap& right) { left.swap(right); }

 private:
  template <class KeyArgument, class... Arguments>
  std::pair<iterator, bool> add_pair(KeyArgument&& key, Arguments&&... arguments) {
    const Key& wanted = key;
    return this->find_or_add(wanted, std::piecewise_construct,
                             std::forward_as_tuple(std::forward<KeyArgument>(key)),
                             std::forward_as_tuple(std::forward<Arguments>(arguments)...));
  }

  template <class Iterator>
  static Iterator checked(Iterator found) {
    if (found == Iterator()) detail::fail<std::out_of_range>("autogc::HashMap::at: no such key");
    return found;
  }
};

}  // namespace autogc
