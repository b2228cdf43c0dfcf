// A shape is all that is believed about one block: its type, how many, how many are in use, and on
// what evidence. This file turns a typed pointer into a shape, and weighs two against each other.
// shape_slots.cpp says what a shape's slots are.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "debugger/heap/memory_cache.h"
#include "debugger/naming/headers.h"
#include "debugger/naming/slots.h"
#include "debugger/support/pair_map.h"

namespace inspector {

struct ObjectLayout;

using ShapeId = std::uint32_t;
inline constexpr ShapeId kNoShape = 0;
inline constexpr ShapeId kDisputedShape = 1;  // The evidence disagrees, so nothing is said.

struct Shape {
  static constexpr std::uint64_t kAllInUse = ~std::uint64_t{0};

  const Type* element = nullptr;  // Gives the fields; null if only a name is known.
  // If set, the block is shown by this type's name, not `element`'s.
  const Type* label = nullptr;
  std::uint64_t count = 0;  // Of an array's elements; 0 if it is no array.
  std::uint64_t in_use = kAllInUse;
  Evidence evidence = Evidence::kInferred;
  std::uint64_t header_bytes = 0;  // Of the allocator's header, which comes before the element.
  // For a deque's map or chunk, the deque's number in Deques, which knows what is in use.
  std::uint32_t deque = 0;
  bool is_whole = false;        // Nothing follows the elements, so any word after them is stale.
  Hold firmest = Hold::kOwner;  // No slot holds more firmly than this.
  const ObjectLayout* layout = nullptr;  // If set, a runtime names the type and its slots.

  auto operator<=>(const Shape&) const = default;
};

inline bool is_byte(const Type& type) { return type.kind == TypeKind::kScalar && type.size == 1; }

// Whether it is an array that a container allocated, and whose used part is known.
inline bool is_storage(const Shape& shape) {
  return shape.in_use != Shape::kAllInUse || shape.deque != 0;
}

TypeName describe_layout(const ObjectLayout& layout);

class Shapes {
 public:
  Shapes(const Target& target, const Heap& heap, Types& types);

  ShapeId add(const Shape& shape);
  const Shape& operator[](ShapeId id) const { return shapes_[id]->shape; }
  // No other evidence overrules a recorded struct, or a runtime's word.
  bool is_final(ShapeId id) const { return shapes_[id]->is_final; }
  Slots& slots() { return slots_; }
  Headers& headers() { return headers_; }

  // What a pointer implies about the `memory` that it points into. The pointer is stored at `slot`,
  // which is 0 for a register.
  ShapeId implied(Link link, Address slot, Address value, AddressRange memory);
  // The same for a malloc chunk, which is rounded differently and is not cleared.
  ShapeId implied_for_chunk(const TypedPointer& pointer, AddressRange chunk);
  // A vector's buffer up to its capacity, from any of its three slots; empty if they make no sense.
  AddressRange vector_buffer(Link link, Address slot);
  // The memory that a pointer leads to, going by its type alone; empty if that does not tell.
  AddressRange extent_by_type(const TypedPointer& pointer);
  // `find` gives the whole object around an address, if the object tells its own type.
  void find_objects_with(std::function<AddressRange(Address)> find) {
    find_object_ = std::move(find);
  }
  // `id` with the other shape's element, if the two elements are the same type; else `id`.
  ShapeId with_layout_of(ShapeId id, ShapeId other);
  // Weighs a new claim about a block against what was held so far. Returns the one that says more,
  // or kDisputedShape if they contradict each other and neither has better evidence.
  ShapeId merge(ShapeId held, ShapeId claimed);

  // `start` is the address of the memory that has this shape. It is 0 for a variable that does not
  // lie in memory as a whole.
  Link link(ShapeId id, Address start, std::uint64_t offset) {
    const Link* known = shapes_[id]->fixed_link(offset);
    return known != nullptr ? *known : find_link(id, start, offset);
  }
  // See Names::slot_kind(). `pointer` is the slot's link(). Its ids are odd.
  SlotKind slot_kind(ShapeId id, Address start, std::uint64_t offset, Link pointer);
  SlotName slot(ShapeId id, Address start, std::uint64_t offset);
  // SlotName::key for a map's node; empty for any other shape, and for other kinds of key.
  std::string key_of(ShapeId id, Address start, std::uint64_t offset);
  // A full vector's end pointer points just past its buffer, and so at the next block. Adds a doubt
  // to `name` if that is how this slot comes to hold `block`.
  void check_vector_end(Link link, Address slot, Address block, SlotName& name);

  TypeId type_id(ShapeId id) { return types_of_[id] != kNoType ? types_of_[id] : find_type_id(id); }
  const TypeName& type(TypeId id) const { return type_names_.at(id); }
  TypeName describe(const Type& type, Evidence evidence);

 private:
  struct Entry {
    Shape shape;
    bool is_final = false;
    // A cache by word, of the links that are the same in every block with this shape.
    std::vector<std::optional<Link>> fixed_links;
    // A cache by offset, for a shape that is no array. It has no name that depends on a value.
    std::map<std::uint64_t, SlotName> slot_names;
    // Numbers for slot_kind(), by a slot's offset and the type and offset of the part in use there.
    std::map<std::tuple<std::uint64_t, const Type*, std::uint64_t>, std::uint64_t> parts_in_use;

    const Link* fixed_link(std::uint64_t offset) const {
      const std::uint64_t word = offset / kWordBytes;
      if (offset % kWordBytes != 0 || word >= fixed_links.size()) return nullptr;
      const std::optional<Link>& link = fixed_links[word];
      return link ? &*link : nullptr;
    }
  };

  TypeId find_type_id(ShapeId id);
  Link find_link(ShapeId id, Address start, std::uint64_t offset);
  // The offset in its element, if neither that element's value nor a deque's decides about the
  // slot.
  std::optional<std::uint64_t> fixed_offset(const Shape& shape, std::uint64_t offset);
  SlotName slot_of_single(Entry& entry, std::uint64_t offset, Address slot);
  SlotName slot_of_element(const Shape& shape, Address start, std::uint64_t offset);
  Link link_of_element(const Shape& shape, Address start, std::uint64_t offset);
  ShapeId implied_by_object(Link link, Address slot, Address value, AddressRange memory);
  ShapeId implied_by_deque(Link link, AddressRange memory);
  ShapeId implied_by_new_array(const Type& element, Address value, AddressRange memory);
  std::uint64_t count_before(const Type& element, Address value);
  ShapeId implied_by_pointer(const Type& target, AddressRange memory);
  bool is_run_of_structs(const Type& element, AddressRange memory);
  bool words_fit(const Type& element, AddressRange memory);
  std::optional<Shape> merge_inferred(const Shape& held, const Shape& claimed);
  std::optional<Shape> merge_at_two_offsets(const Shape& first, const Shape& second);

  const Target& target_;
  const Heap& heap_;
  Types& types_;
  MemoryCache memory_;
  Slots slots_;
  Headers headers_;
  std::function<AddressRange(Address)> find_object_;
  std::vector<std::unique_ptr<Entry>> shapes_;
  std::vector<TypeId> types_of_;  // By shape; kNoType until it is asked for.
  std::map<Shape, ShapeId> ids_;
  std::array<ShapeId, 1024> recently_added_{};  // By a hash of the shape.
  PairMap<ShapeId> merged_;                     // By the two ids.
  std::deque<TypeName> type_names_;
  std::map<std::tuple<std::uint32_t, std::string, Evidence, std::uint64_t>, TypeId> type_ids_;
};

}  // namespace inspector
