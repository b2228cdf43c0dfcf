// Memory for the nodes of one ordered index. The metadata allocator never gives small chunks back
// to the system. So an index takes large ones and cuts them up itself, and can free them all at
// once.
#pragma once

#include <algorithm>
#include <set>

#include "libauto/heap/metadata.h"

namespace libauto {

// All nodes of one pool have the same size. It has no lock of its own.
class NodePool {
 public:
  NodePool() = default;
  NodePool(const NodePool&) = delete;
  ~NodePool() { free_chunks(); }

  void* take(std::size_t node_bytes) {
    if (free_nodes_ != nullptr) return std::exchange(free_nodes_, free_nodes_->next);
    if (unused_.size() < node_bytes) {
      const std::size_t bytes = chunks_.empty() ? kKiB : std::min(2 * chunks_.back().size(), kMiB);
      const Address chunk = address_of(allocate_metadata(bytes));
      unused_ = chunks_.emplace_back(Range{chunk, chunk + bytes});
    }
    return pointer_to(std::exchange(unused_.begin, unused_.begin + node_bytes));
  }
  void give_back(void* node) { free_nodes_ = new (node) FreeNode{free_nodes_}; }

  // No node may be in use.
  void free_chunks() {
    for (const Range chunk : chunks_) free_metadata(pointer_to(chunk.begin), chunk.size());
    chunks_.clear();
    unused_ = {};
    free_nodes_ = nullptr;
  }

 private:
  struct FreeNode {
    FreeNode* next;
  };

  Vector<Range> chunks_;
  Range unused_;
  FreeNode* free_nodes_ = nullptr;
};

template <typename T>
struct NodeAllocator {
  using value_type = T;
  explicit NodeAllocator(NodePool& its_pool) : pool(&its_pool) {}
  template <typename Other>
  NodeAllocator(const NodeAllocator<Other>& other) : pool(other.pool) {}
  T* allocate(std::size_t count) { return static_cast<T*>(pool->take(count * sizeof(T))); }
  void deallocate(T* node, std::size_t) { pool->give_back(node); }
  bool operator==(const NodeAllocator&) const = default;

  NodePool* pool;
};

// A std::map or a std::set with a pool of its own. The pool is the first base, so that it outlasts
// the nodes.
template <typename Tree>
class Pooled : private NodePool, public Tree {
 public:
  Pooled() : Tree(typename Tree::allocator_type(static_cast<NodePool&>(*this))) {}

  void clear_and_free_memory() {
    Tree::clear();
    free_chunks();
  }
};

template <typename Key>
using PooledSet = Pooled<std::set<Key, std::less<>, NodeAllocator<Key>>>;
template <typename Key, typename Value>
using PooledMap =
    Pooled<std::map<Key, Value, std::less<>, NodeAllocator<std::pair<const Key, Value>>>>;

}  // namespace libauto
