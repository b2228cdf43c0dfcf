// A map whose entries go when their keys die.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>

#include "autogc/hash_map.h"
#include "autogc/weak.h"

namespace autogc {

// Maps objects of type `Key`, by their addresses, to values. It keeps no key alive, and a value
// lives only while its key does, even if the value refers to that key. It belongs in a block or on
// the stack, and its values hold their pointers as Members.
//
// Each entry is a block in its key's zone, which an association ties to the key. The map only has
// an index of Weak pointers to the entries, and unties them when it is destroyed. So a value that
// leads back to the map keeps the map alive for as long as its key lives.
template <class Key, class Mapped>
class WeakMap {
  static_assert(!std::is_pointer_v<Key>, "name the keys' own type: WeakMap<Node, V> takes Node*");
  static_assert(!detail::is_plain_pointer<Mapped>,
                "a store to a plain pointer skips the barrier: use WeakMap<K, Member<T>>");

 public:
  using key_type = Key*;
  using mapped_type = Mapped;
  using value_type = std::pair<const Member<Key>, Mapped>;
  using size_type = std::size_t;

 private:
  // By the key's address, which is inverted so that it holds nothing.
  using Index = HashMap<std::uintptr_t, Weak<value_type>>;

  // An iterator keeps its entry alive, and so that entry's key. It belongs on the stack.
  template <class Element>
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = std::remove_const_t<Element>;
    using difference_type = std::ptrdiff_t;
    using pointer = Element*;
    using reference = Element&;

    Iterator() noexcept = default;
    template <class Other, class = std::enable_if_t<std::is_convertible_v<Other*, Element*>>>
    Iterator(const Iterator<Other>& other) noexcept : at_(other.at_), entry_(other.entry_) {}

    Element& operator*() const noexcept { return *entry_; }
    Element* operator->() const noexcept { return entry_; }
    Iterator& operator++() noexcept { return *this = first_alive_from(std::next(at_)); }
    Iterator operator++(int) noexcept {
      return std::exchange(*this, first_alive_from(std::next(at_)));
    }
    friend bool operator==(Iterator left, Iterator right) noexcept {
      return left.entry_ == right.entry_;
    }
    friend bool operator!=(Iterator left, Iterator right) noexcept {
      return left.entry_ != right.entry_;
    }

   private:
    friend class WeakMap;
    template <class>
    friend class Iterator;
    using Place = typename Index::const_iterator;

    explicit Iterator(Place at) noexcept
        : at_(at), entry_(at != Place() ? at->second.get() : nullptr) {}
    static Iterator first_alive_from(Place at) noexcept {
      Iterator found(at);
      while (found.entry_ == nullptr && found.at_ != Place())
        found = Iterator(std::next(found.at_));
      return found;
    }

    Place at_;
    value_type* entry_ = nullptr;
  };

 public:
  using iterator = Iterator<value_type>;
  using const_iterator = Iterator<const value_type>;

  WeakMap() = default;
  WeakMap(const WeakMap& other) : WeakMap() {
    for (const value_type& entry : other) insert(entry);
  }
  WeakMap(WeakMap&& other) : index_(std::move(other.index_)) {}
  WeakMap& operator=(WeakMap other) {
    swap(other);
    return *this;
  }
  ~WeakMap() { clear(); }

  void swap(WeakMap& other) {
    index_.swap(other.index_);
    std::swap(size_to_purge_at_, other.size_to_purge_at_);
  }
  friend void swap(WeakMap& left, WeakMap& right) { left.swap(right); }

  iterator begin() noexcept { return iterator::first_alive_from(index_.cbegin()); }
  const_iterator begin() const noexcept { return iterator::first_alive_from(index_.cbegin()); }
  const_iterator cbegin() const noexcept { return begin(); }
  iterator end() noexcept { return {}; }
  const_iterator end() const noexcept { return {}; }
  const_iterator cend() const noexcept { return {}; }

  // Any collection may remove entries, so these two have to look, in time proportional to the size.
  bool empty() const noexcept { return begin() == end(); }
  std::size_t size() const noexcept {
    std::size_t alive = 0;
    for (const auto& place : index_) alive += place.second.expired() ? 0 : 1;
    return alive;
  }

  iterator find(const Key* key) { return iterator(index_.find(hidden(key))); }
  const_iterator find(const Key* key) const { return const_iterator(index_.find(hidden(key))); }
  bool contains(const Key* key) const { return find(key) != end(); }
  std::size_t count(const Key* key) const { return contains(key) ? 1 : 0; }
  Mapped& at(const Key* key) { return checked(find(key))->second; }
  const Mapped& at(const Key* key) const { return checked(find(key))->second; }
  Mapped& operator[](Key* key) { return try_emplace(key).first->second; }

  // All that insert throw std::invalid_argument if the key is not in a block.
  template <class... Arguments>
  std::pair<iterator, bool> try_emplace(Key* key, Arguments&&... arguments) {
    if (const iterator found = find(key); found != end()) return {found, false};
    auto_zone_t* const zone = detail::zone_of(key);
    if (zone == nullptr) {
      detail::fail<std::invalid_argument>("autogc::WeakMap: the key is not a collected object");
    }
    if (index_.size() >= size_to_purge_at_) purge();
    value_type* const entry =
        make_in<value_type>(zone, std::piecewise_construct, std::forward_as_tuple(key),
                            std::forward_as_tuple(std::forward<Arguments>(arguments)...));
    const auto place = index_.insert_or_assign(hidden(key), entry).first;
    tie_to_key(entry, entry);
    return {iterator(place), true};
  }
  template <class Argument>
  std::pair<iterator, bool> emplace(Key* key, Argument&& value) {
    return try_emplace(key, std::forward<Argument>(value));
  }
  std::pair<iterator, bool> insert(const value_type& entry) {
    return try_emplace(entry.first, entry.second);
  }
  template <class Argument>
  std::pair<iterator, bool> insert_or_assign(Key* key, Argument&& value) {
    const iterator found = find(key);
    if (found == end()) return try_emplace(key, std::forward<Argument>(value));
    found->second = std::forward<Argument>(value);
    return {found, false};
  }

  iterator erase(const_iterator position) {
    const auto next = index_.erase(position.at_);
    discard(position.entry_);
    return iterator::first_alive_from(next);
  }
  std::size_t erase(const Key* key) {
    const iterator found = find(key);
    if (found == end()) return 0;
    index_.erase(hidden(key));
    discard(found.entry_);
    return 1;
  }
  void clear() noexcept {
    for (const auto& place : index_) {
      if (value_type* entry = place.second.get()) discard(entry);
    }
    index_.clear();
  }

 private:
  static std::uintptr_t hidden(const Key* key) noexcept {
    return ~reinterpret_cast<std::uintptr_t>(key);
  }

  template <class Found>
  static Found checked(Found found) {
    if (found == Found()) detail::fail<std::out_of_range>("autogc::WeakMap::at: no such key");
    return found;
  }

  // The entry's own address tells its association from the key's others. A null `value` unties it.
  static void tie_to_key(value_type* entry, value_type* value) noexcept {
    auto_zone_t* const zone = detail::zone_of(entry);
    const void* const owner = auto_zone_base_pointer(zone, entry->first.get());
    auto_zone_set_associative_ref(zone, const_cast<void*>(owner), entry, value);
  }

  // Destroys the entry now, and not when a collection finds it dead.
  static void discard(value_type* entry) noexcept {
    tie_to_key(entry, nullptr);
    auto_zone_set_nofinalize(detail::zone_of(entry), entry);
    detail::destroy_and_wipe(entry);
  }

  // Drops the dead entries from the index. Doing so whenever it has doubled costs each insertion a
  // constant time.
  void purge() {
    erase_if(index_, [](const auto& place) { return place.second.expired(); });
    size_to_purge_at_ = 2 * index_.size() + kFewestToPurge;
    if (index_.bucket_count() > 4 * size_to_purge_at_) index_.rehash(size_to_purge_at_);
  }

  static constexpr std::size_t kFewestToPurge = 16;

  Index index_;
  std::size_t size_to_purge_at_ = kFewestToPurge;
};

}  // namespace autogc
