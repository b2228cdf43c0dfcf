// What HashMap and HashSet share: an array of buckets, each with a chain of nodes. The array and
// each node is a block, and every link is a Member, so the table is safe in either kind of zone.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "autogc/make.h"
#include "autogc/member.h"

namespace autogc {
namespace detail {

template <class Value>
struct HashNode;

// The inspector knows a table's own links by this type.
template <class Value>
struct HashLink {
  Member<HashNode<Value>> node;
};

template <class Value>
struct HashNode {
  template <class... Arguments>
  explicit HashNode(std::in_place_t, Arguments&&... arguments)
      : value(std::forward<Arguments>(arguments)...) {}

  HashLink<Value> next;
  std::size_t hash = 0;
  Value value;
};

// std::hash of a pointer or a number is that value itself. We spread it over the top bits, which
// choose the bucket. The result also no longer looks like a pointer.
constexpr std::size_t spread(std::size_t hash) noexcept { return hash * 0x9e3779b97f4a7c15; }

// `count` is a power of two, and at least 2.
inline std::size_t bucket_of(std::size_t spread_hash, std::size_t count) noexcept {
  return spread_hash >> (__builtin_clzl(count) + 1);
}

// The nodes of neighbouring buckets lie far apart. So a walk through the buckets asks early for the
// first node of one bucket, and for the second node of a nearer one.
template <class Value>
void prefetch_after(const HashLink<Value>* buckets, std::size_t count, std::size_t index) noexcept {
  constexpr std::size_t kAhead = 12;
  if (index + 2 * kAhead >= count) return;
  __builtin_prefetch(buckets[index + 2 * kAhead].node.get());
  if (const HashNode<Value>* first = buckets[index + kAhead].node) {
    __builtin_prefetch(first->next.node.get());
  }
}

// A table has a destructor only if its elements do, so that most holders need no finalizer.
template <class Value, bool = std::is_trivially_destructible_v<Value>>
struct HashFields {
  void destroy_elements() noexcept {
    for (std::size_t index = first_used_; size_ != 0; ++index) {
      for (HashNode<Value>* next = buckets_[index].node; next != nullptr; --size_) {
        destroy_and_wipe(std::exchange(next, next->next.node.get()));
      }
      buckets_[index].node = nullptr;
    }
  }

  Member<HashLink<Value>> buckets_;
  std::size_t bucket_count_ = 0;
  std::size_t size_ = 0;
  mutable std::size_t first_used_ = 0;  // All buckets before this one are empty.
};

template <class Value>
struct HashFields<Value, false> : HashFields<Value, true> {
  ~HashFields() { this->destroy_elements(); }
};

// `Element` is `Value`, perhaps const. It stays valid when its table is moved or swapped.
template <class Value, class Element>
class HashIterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = Value;
  using difference_type = std::ptrdiff_t;
  using pointer = Element*;
  using reference = Element&;

  HashIterator() noexcept = default;
  template <class Other, class = std::enable_if_t<std::is_convertible_v<Other*, Element*>>>
  HashIterator(const HashIterator<Value, Other>& other) noexcept
      : HashIterator(other.node_, other.buckets_, other.bucket_count_) {}

  Element& operator*() const noexcept { return node_->value; }
  Element* operator->() const noexcept { return std::addressof(node_->value); }

  HashIterator& operator++() noexcept {
    std::size_t index = bucket_of(node_->hash, bucket_count_);
    HashNode<Value>* next = node_->next.node;
    while (next == nullptr && ++index != bucket_count_) {
      prefetch_after(buckets_, bucket_count_, index);
      next = buckets_[index].node;
    }
    node_ = next;
    return *this;
  }
  HashIterator operator++(int) noexcept {
    const HashIterator before = *this;
    ++*this;
    return before;
  }

  friend bool operator==(const HashIterator& left, const HashIterator& right) noexcept {
    return left.node_ == right.node_;
  }
  friend bool operator!=(const HashIterator& left, const HashIterator& right) noexcept {
    return left.node_ != right.node_;
  }

 private:
  template <class, class>
  friend class HashIterator;
  template <class, class, class, class>
  friend class HashTable;

  HashIterator(HashNode<Value>* node, const HashLink<Value>* buckets, std::size_t count) noexcept
      : node_(node), buckets_(buckets), bucket_count_(count) {}

  // These are plain pointers, so an iterator belongs on the stack.
  HashNode<Value>* node_ = nullptr;
  const HashLink<Value>* buckets_ = nullptr;
  std::size_t bucket_count_ = 0;
};

// `Value` is `Key` in a set, and a pair in a map.
template <class Key, class Value, class Hash, class Equal>
class HashTable : private HashFields<Value> {
  static constexpr bool kIsSet = std::is_same_v<Key, Value>;
  static constexpr std::size_t kFewestBuckets = 4;

  using Node = HashNode<Value>;
  using Link = HashLink<Value>;
  using HashFields<Value>::buckets_;
  using HashFields<Value>::bucket_count_;
  using HashFields<Value>::size_;
  using HashFields<Value>::first_used_;

 public:
  using key_type = Key;
  using value_type = Value;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using hasher = Hash;
  using key_equal = Equal;
  using reference = Value&;
  using const_reference = const Value&;
  using pointer = Value*;
  using const_pointer = const Value*;
  using const_iterator = HashIterator<Value, const Value>;
  using iterator = std::conditional_t<kIsSet, const_iterator, HashIterator<Value, Value>>;

  HashTable() = default;
  explicit HashTable(std::size_t buckets, const Hash& hash = Hash(), const Equal& equal = Equal())
      : hash_(hash), equal_(equal) {
    if (buckets != 0) rehash(buckets);
  }
  template <class Iterator, class = typename std::iterator_traits<Iterator>::iterator_category>
  HashTable(Iterator first, Iterator last) {
    insert(first, last);
  }
  HashTable(std::initializer_list<Value> values) { insert(values); }

  HashTable(const HashTable& other)
      : HashFields<Value>(), hash_(other.hash_), equal_(other.equal_) {
    if (!other.empty()) fill_from(other, zone_of_first({this, other.buckets_.get()}));
  }
  HashTable(HashTable&& other) : HashFields<Value>(), hash_(other.hash_), equal_(other.equal_) {
    take(other);
  }
  // `other` may be inside one of our own elements, so those are destroyed last.
  HashTable& operator=(const HashTable& other) {
    if (this == &other) return *this;
    HashTable copy(0, other.hash_, other.equal_);
    copy.fill_from(other, zone_of_first({this, buckets_.get(), other.buckets_.get()}));
    return *this = std::move(copy);
  }
  HashTable& operator=(HashTable&& other) {
    if (this == &other) return *this;
    HashTable old(std::move(*this));
    take(other);
    if constexpr (!std::is_empty_v<Hash>) hash_ = other.hash_;
    if constexpr (!std::is_empty_v<Equal>) equal_ = other.equal_;
    old.clear();
    return *this;
  }
  void swap(HashTable& other) {
    HashTable held(std::move(other));
    other = std::move(*this);
    *this = std::move(held);
  }

  iterator begin() noexcept { return at_node(first_node()); }
  const_iterator begin() const noexcept { return at_node(first_node()); }
  const_iterator cbegin() const noexcept { return begin(); }
  iterator end() noexcept { return {}; }
  const_iterator end() const noexcept { return {}; }
  const_iterator cend() const noexcept { return {}; }

  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }
  std::size_t max_size() const noexcept { return largest_count<Node>(); }
  std::size_t bucket_count() const noexcept { return bucket_count_; }
  float load_factor() const noexcept {
    return empty() ? 0 : static_cast<float>(size_) / static_cast<float>(bucket_count_);
  }
  float max_load_factor() const noexcept { return 1; }
  Hash hash_function() const { return hash_; }
  Equal key_eq() const { return equal_; }

  iterator find(const Key& key) { return at_node(find_node(key, hash_of(key))); }
  const_iterator find(const Key& key) const { return at_node(find_node(key, hash_of(key))); }
  bool contains(const Key& key) const { return find(key) != end(); }
  std::size_t count(const Key& key) const { return contains(key) ? 1 : 0; }
  std::pair<iterator, iterator> equal_range(const Key& key) { return range_at(find(key)); }
  std::pair<const_iterator, const_iterator> equal_range(const Key& key) const {
    return range_at(find(key));
  }

  std::pair<iterator, bool> insert(const Value& value) { return find_or_add(key_of(value), value); }
  std::pair<iterator, bool> insert(Value&& value) {
    return find_or_add(key_of(value), std::move(value));
  }
  iterator insert(const_iterator /*hint*/, const Value& value) { return insert(value).first; }
  iterator insert(const_iterator /*hint*/, Value&& value) { return insert(std::move(value)).first; }
  template <class Iterator, class = typename std::iterator_traits<Iterator>::iterator_category>
  void insert(Iterator first, Iterator last) {
    for (; first != last; ++first) emplace(*first);
  }
  void insert(std::initializer_list<Value> values) { insert(values.begin(), values.end()); }

  template <class... Arguments>
  std::pair<iterator, bool> emplace(Arguments&&... arguments) {
    Unlinked made{make_node(std::forward<Arguments>(arguments)...)};
    const std::size_t hash = hash_of(key_of(made.node->value));
    if (Node* found = find_node(key_of(made.node->value), hash)) return {at_node(found), false};
    return {link(made, hash), true};
  }
  template <class... Arguments>
  iterator emplace_hint(const_iterator /*hint*/, Arguments&&... arguments) {
    return emplace(std::forward<Arguments>(arguments)...).first;
  }

  iterator erase(const_iterator position) {
    Node* const next = std::next(position).node_;
    remove(position.node_);
    return at_node(next);
  }
  iterator erase(const_iterator first, const_iterator last) {
    while (first != last) first = erase(first);
    return at_node(last.node_);
  }
  std::size_t erase(const Key& key) {
    Node* const found = find_node(key, hash_of(key));
    if (found != nullptr) remove(found);
    return found != nullptr ? 1 : 0;
  }
  void clear() noexcept { this->destroy_elements(); }

  // rehash(0) makes the array of buckets as small as the elements allow.
  void rehash(std::size_t buckets) { rehash_in(home(), buckets); }
  void reserve(std::size_t count) {
    if (count > bucket_count_) rehash(count);
  }

  friend bool operator==(const HashTable& left, const HashTable& right) {
    if (left.size() != right.size()) return false;
    for (const Value& value : left) {
      const const_iterator found = right.find(key_of(value));
      if (found == right.end() || !(*found == value)) return false;
    }
    return true;
  }
  friend bool operator!=(const HashTable& left, const HashTable& right) { return !(left == right); }

  template <class Condition>
  friend std::size_t erase_if(HashTable& table, Condition condition) {
    const std::size_t before = table.size();
    for (iterator at = table.begin(); at != table.end();) {
      at = condition(*at) ? table.erase(at) : std::next(at);
    }
    return before - table.size();
  }

 protected:
  // Makes an element from the arguments, unless there is one with this key.
  template <class... Arguments>
  std::pair<iterator, bool> find_or_add(const Key& key, Arguments&&... arguments) {
    const std::size_t hash = hash_of(key);
    if (Node* found = find_node(key, hash)) return {at_node(found), false};
    Unlinked made{make_node(std::forward<Arguments>(arguments)...)};
    return {link(made, hash), true};
  }

  void rehash_in(auto_zone_t* zone, std::size_t least) {
    if (least > largest_count<Link>() / 2) fail_out_of_memory();
    std::size_t count = kFewestBuckets;
    while (count < least || count < size_) count *= 2;
    if (count == bucket_count_) return;
    // No pointer to the end of this array is ever kept, so it needs no padding.
    auto* const fresh = static_cast<Link*>(
        allocate<Link>(zone, count * sizeof(Link), AUTO_MEMORY_SCANNED, &array_type<Link>));
    for (std::size_t index = 0; index < bucket_count_; ++index) {
      prefetch_after(buckets_.get(), bucket_count_, index);
      for (Node* next = buckets_[index].node; next != nullptr;) {
        Node* const node = std::exchange(next, next->next.node.get());
        push(node, fresh[bucket_of(node->hash, count)]);
      }
    }
    wipe(buckets_.get(), bucket_count_);
    buckets_ = fresh;
    bucket_count_ = count;
    first_used_ = 0;
  }

 private:
  // Destroys a new node's element unless the node goes into the table.
  struct Unlinked {
    ~Unlinked() {
      if (node != nullptr) destroy_and_wipe(node);
    }
    Node* node;
  };

  static const Key& key_of(const Value& value) noexcept {
    if constexpr (kIsSet) {
      return value;
    } else {
      return value.first;
    }
  }
  std::size_t hash_of(const Key& key) const { return spread(hash_(key)); }
  auto_zone_t* home() const { return zone_of_first({buckets_.get(), this}); }
  iterator at_node(Node* node) const noexcept { return {node, buckets_, bucket_count_}; }
  template <class Iterator>
  static std::pair<Iterator, Iterator> range_at(Iterator found) {
    return {found, found == Iterator() ? found : std::next(found)};
  }

  // Remembering where the search ended keeps a loop that erases begin() linear. Several readers may
  // do that at once, hence the atomic accesses.
  Node* first_node() const noexcept {
    if (empty()) return nullptr;
    std::size_t index = __atomic_load_n(&first_used_, __ATOMIC_RELAXED);
    while (buckets_[index].node == nullptr) ++index;
    __atomic_store_n(&first_used_, index, __ATOMIC_RELAXED);
    return buckets_[index].node;
  }

  Node* find_node(const Key& key, std::size_t hash) const {
    if (empty()) return nullptr;
    Node* node = buckets_[bucket_of(hash, bucket_count_)].node;
    while (node != nullptr && !(node->hash == hash && equal_(key_of(node->value), key))) {
      node = node->next.node;
    }
    return node;
  }

  template <class... Arguments>
  Node* make_node(Arguments&&... arguments) {
    void* room = allocate<Node>(home(), sizeof(Node), AUTO_MEMORY_SCANNED, &single_type<Node>);
    return ::new (room) Node(std::in_place, std::forward<Arguments>(arguments)...);
  }

  static void push(Node* node, Link& bucket) noexcept {
    node->next.node = bucket.node;
    bucket.node = node;
  }

  iterator link(Unlinked& made, std::size_t hash) {
    if (size_ == bucket_count_) rehash(size_ + 1);
    Node* const node = std::exchange(made.node, nullptr);
    const std::size_t index = bucket_of(hash, bucket_count_);
    node->hash = hash;
    push(node, buckets_[index]);
    if (size_++ == 0 || index < first_used_) first_used_ = index;
    return at_node(node);
  }

  void remove(Node* node) noexcept {
    Link* from = &buckets_[bucket_of(node->hash, bucket_count_)];
    while (from->node != node) from = &from->node->next;
    from->node = node->next.node;
    --size_;
    destroy_and_wipe(node);
  }

  // This table has no buckets yet in either of these.
  void fill_from(const HashTable& other, auto_zone_t* zone) {
    rehash_in(zone, other.size_);
    for (const Value& value : other) insert(value);
  }
  void take(HashTable& other) {
    auto_zone_t* const zone = other.buckets_ ? zone_of(this) : nullptr;
    if (zone == nullptr || zone == zone_of(other.buckets_)) {
      buckets_ = std::exchange(other.buckets_, nullptr);
      bucket_count_ = std::exchange(other.bucket_count_, 0);
      size_ = std::exchange(other.size_, 0);
      first_used_ = std::exchange(other.first_used_, 0);
    } else if constexpr (std::is_move_constructible_v<Value>) {
      // A pointer from one zone into another would keep nothing alive.
      rehash_in(zone, other.size_);
      for (auto at = other.begin(); at != other.end(); ++at) {
        Unlinked made{make_node(std::move(at.node_->value))};
        link(made, at.node_->hash);
      }
      other.clear();
    } else {
      fail<std::invalid_argument>("autogc: these elements cannot be moved to another zone");
    }
  }

  [[no_unique_address]] Hash hash_;
  [[no_unique_address]] Equal equal_;
};

}  // namespace detail
}  // namespace autogc
