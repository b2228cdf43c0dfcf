// What the private pointers of libstdc++'s containers point to. Their declared types say little: a
// list's is `_List_node_base*`. So each kind of node is described here, around its element's type.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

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
    kPointer,  // To one `target`, or to a run of them.
    kRun,      // To as many as fit.
    kNode,     // To one node, or back to the container itself.
    // The three consecutive words of a vector.
    kVectorBegin,
    kVectorEnd,
    kVectorCapacity,
  };
  Kind kind = Kind::kNone;
  const Type* target = nullptr;
  Hold hold = Hold::kUnknown;  // It may be set although `kind` is kNone, as for a void pointer.

  bool is_vector() const { return kind >= Kind::kVectorBegin; }
  // How far this slot is from its vector's first.
  std::uint64_t vector_offset() const {
    return (static_cast<unsigned>(kind) - static_cast<unsigned>(Kind::kVectorBegin)) * kWordBytes;
  }
};

// A pointer whose meaning is known. `slot` is where it is stored, or 0 if it is in a register.
struct TypedPointer {
  Link link;
  Address slot = 0;
  Address value = 0;
};

// Whether a type is the standard library's or our C++ API's, whose members are not the user's.
bool is_library_type(const Type& type);

class Containers {
 public:
  explicit Containers(Types& types) : types_(types) {}

  // Whether this is a container's core: the private class that holds its pointers, such as
  // `std::_Rb_tree` in a `std::map`.
  static bool is_core(const Type& type);
  // The meaning of the pointer `member` inside `core`, itself inside the public class `container`.
  Link link(const Type& container, const Type& core, std::string_view member);
  // The meaning of a pointer between a container's own blocks, such as a list node's `next`.
  // Nothing for any other pointer type.
  std::optional<Link> inner_link(const Type& pointer) const;
  bool is_node(const Type& type) const { return nodes_.contains(type.identity); }

 private:
  const Type* node(const Type& container, const Type& core, const Type& element);
  const Type& inner_pointer(const Type& container, std::string_view role, Link link);

  Types& types_;
  std::unordered_map<const Type*, const Type*> node_of_core_;
  std::map<std::pair<const Type*, std::string_view>, const Type*> pointers_;
  std::unordered_map<const Type*, Link> inner_links_;
  std::unordered_map<std::uint32_t, const Type*> nodes_;  // By identity.
};

}  // namespace inspector
