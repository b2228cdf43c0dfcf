// What the private pointers of the standard containers and smart pointers point to. Their declared
// types say little: a list's is `_List_node_base*`. So each kind of node is described here, around
// its element's type.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "debugger/naming/library_layouts.h"
#include "debugger/symbols/types.h"

namespace inspector {

// How firmly a slot holds the malloc memory that it points to, the firmest first.
enum class Hold : std::uint8_t {
  kOwner,     // It alone frees it: a unique_ptr, or a container's or a std::function's own pointer.
  kShared,    // A shared_ptr.
  kPointer,   // A plain pointer, which may own it or only look at it.
  kUnknown,   // A word of no known type.
  kDoubtful,  // A word that is declared as a number.
  // It holds nothing, whatever is in it: spare capacity, a popped element, an inactive member of a
  // variant, a weak_ptr, a pointer past the end.
  kNone,
};

// What a slot's type says about the memory that starts where the slot points.
struct Link {
  enum class Kind : std::uint8_t {
    kNone,
    kPointer,   // To one `target`, or to a run of them.
    kObject,    // To exactly one.
    kNewArray,  // To what new[] made, which may have its length before it.
    kText,      // To a string's characters.
    kBuckets,   // To a hash table's buckets, whose number is in the next word.
    kNode,      // To one node, or back to the container itself.
    kDequeMap,
    kDequeChunk,
    // To memory that tells its own type, such as a control block or a coroutine's frame.
    kSelfDescribing,
    // The three consecutive words of a vector.
    kVectorBegin,
    kVectorEnd,
    kVectorCapacity,
  };
  Kind kind = Kind::kNone;
  Hold hold = Hold::kUnknown;  // It may be set although `kind` is kNone, as for a void pointer.
  // For kText, how far the string's capacity is from this slot, in bytes.
  std::int8_t capacity_offset = 0;
  bool is_member = false;   // The slot is an autogc::Member.
  std::uint32_t deque = 0;  // For a deque's links, its number in Deques.
  const Type* target = nullptr;

  static Link to(Kind kind, const Type* target, Hold hold) {
    return {.kind = kind, .hold = hold, .target = target};
  }
  bool is_vector() const { return kind >= Kind::kVectorBegin; }
  bool is_deque() const { return kind == Kind::kDequeMap || kind == Kind::kDequeChunk; }
  // How far this slot is from its vector's first.
  std::uint64_t vector_offset() const {
    return (static_cast<unsigned>(kind) - static_cast<unsigned>(Kind::kVectorBegin)) * kWordBytes;
  }
};

static_assert(sizeof(Link) == 16,
              "one is returned for every pointer, so it must fit two registers");

// A pointer whose meaning is known. `slot` is where it is stored, or 0 if it is in a register.
struct TypedPointer {
  Link link;
  Address slot = 0;
  Address value = 0;
};

// Whether a type is the standard library's or our C++ API's, whose members are not the user's.
bool is_library_type(const Type& type);

// Whether it is a node of an autogc::HashMap.
bool is_hash_map_node(const Type& type);

// The first member with one of these names in a library class, its bases or its private members.
// The result's offset is from the start of `type`.
std::optional<Field> find_member(Types& types, const Type& type,
                                 std::initializer_list<std::string_view> names);

class Containers {
 public:
  // What a pointer of the library's own means.
  struct Meaning {
    Link link;
    std::string_view doubt;
    bool is_detail = false;  // It links a container's own blocks, as a list node's `next` does.
  };

  explicit Containers(Types& types) : types_(types) {}

  // Whether this is a core: the class that holds a container's or a smart pointer's pointers, such
  // as `std::_Rb_tree` in a `std::map`.
  bool is_core(const Type& type) { return layout_of(type) != nullptr; }
  // The meaning of the `pointer` called `member` inside `core`, itself inside the public class
  // `container`. Nothing if it is not the library's, but an allocator's for example.
  std::optional<Meaning> meaning(const Type& container, const Type& core, std::string_view member,
                                 const Type& pointer);
  // A pointer type that has this meaning wherever it is used.
  const Type& pointer_with(const Meaning& meaning, const std::string& name,
                           const std::string& qualified_name);
  // Null for a type that pointer_with() did not make.
  const Meaning* meaning_of(const Type& pointer) const;
  bool is_node(const Type& type) const { return nodes_.contains(type.identity); }

 private:
  const Layout* layout_of(const Type& type);
  const Type* element_of(const Type& container, const Type& core);
  const Type* pair_for(const Type& map);
  Link node_link(const Type& container, const Type& core, const Type& element, Role role);
  const Type& inner_pointer(const Type& container, std::string_view role, Link link);

  Types& types_;
  std::unordered_map<const Type*, const Layout*> layouts_;
  std::unordered_map<const Type*, const Type*> pairs_;
  std::map<std::pair<const Type*, const Type*>, const Type*> nodes_by_owner_;
  std::map<std::tuple<const Type*, Link::Kind, Hold, std::string>, const Type*> pointers_;
  std::unordered_map<const Type*, Meaning> meanings_;
  std::unordered_set<std::uint32_t> nodes_;  // Their identities.
};

}  // namespace inspector
