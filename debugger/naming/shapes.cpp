#include "debugger/naming/shapes.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/naming/debug_headers.h"
#include "debugger/naming/rounding.h"
#include "debugger/runtimes/runtime.h"

namespace inspector {
namespace {

constexpr std::uint64_t kMostBytesChecked = 1024;

// How much a pointer to this type tells. C programs point at anything with char* and void**, and at
// a struct's first member with that member's type. So when two pointers disagree, the one with the
// higher number wins, and that is no dispute.
int specificity(const Type& type) {
  if (is_byte(type)) return 0;
  if (type.kind == TypeKind::kPointer && type.target->kind == TypeKind::kOpaque) return 1;
  return type.is_aggregate() ? 3 : 2;
}

}  // namespace

TypeName describe_layout(const ObjectLayout& layout) {
  return {layout.name, layout.qualified_name(), layout.bases, layout.least_bytes,
          layout.is_inferred ? Evidence::kInferred : Evidence::kRegistered};
}

Shapes::Shapes(const Target& target, const Heap& heap, Types& types)
    : target_(target),
      heap_(heap),
      types_(types),
      memory_(target, kTargetPageBytes),
      slots_(types, memory_),
      headers_(types, heap),
      types_of_(kDisputedShape + 1),
      type_names_(1) {
  while (shapes_.size() <= kDisputedShape) shapes_.push_back(std::make_unique<Entry>());
}

ShapeId Shapes::add(const Shape& shape) {
  const std::uint64_t type = shape.element != nullptr ? shape.element->identity : 0;
  ShapeId& recent =
      recently_added_[(type + 7 * shape.count + 131 * shape.in_use) % recently_added_.size()];
  if (recent > kDisputedShape && (*this)[recent] == shape) return recent;
  const auto [entry, is_new] = ids_.try_emplace(shape, static_cast<ShapeId>(shapes_.size()));
  if (is_new) {
    const bool is_recorded_struct = shape.evidence == Evidence::kRegistered &&
                                    shape.label == nullptr && shape.count == 0 &&
                                    shape.element != nullptr && shape.element->is_aggregate();
    shapes_.push_back(
        std::make_unique<Entry>(Entry{shape, is_recorded_struct || shape.layout != nullptr}));
    types_of_.push_back(kNoType);
  }
  return recent = entry->second;
}

AddressRange Shapes::vector_buffer(Link link, Address slot) {
  if (slot == 0) return {};
  const auto words = memory_.value<std::array<Address, 3>>(slot - link.vector_offset());
  if (!words) return {};
  const auto [begin, end, capacity] = *words;
  const std::uint64_t size = link.target->size;
  const bool is_sound = begin <= end && end <= capacity && (end - begin) % size == 0 &&
                        (capacity - begin) % size == 0;
  return is_sound ? AddressRange{begin, capacity} : AddressRange();
}

void Shapes::check_vector_end(Link link, Address slot, Address block, SlotName& name) {
  if (!link.is_vector()) return;
  const AddressRange buffer = vector_buffer(link, slot);
  if (!buffer.empty() && buffer.end == block) name.doubt = "points just past the end of its vector";
}

ShapeId Shapes::implied(Link link, Address slot, Address value, AddressRange memory) {
  if (link.kind == Link::Kind::kNone || link.kind == Link::Kind::kSelfDescribing) return kNoShape;
  const auto header = value == memory.begin ? std::nullopt : read_debug_header(memory_, memory);
  if (!header) return implied_by_object(link, slot, value, memory);
  const Address object = memory.begin + sizeof *header;
  const ShapeId id = implied_by_object(link, slot, value, {object, object + header->object_bytes});
  if (id == kNoShape) return kNoShape;
  Shape shape = (*this)[id];
  shape.header_bytes += sizeof *header;
  return add(shape);
}

ShapeId Shapes::implied_by_object(Link link, Address slot, Address value, AddressRange memory) {
  const Type& target = types_.defined(*link.target);
  if (target.size > memory.size()) return kNoShape;
  if (link.is_deque()) return implied_by_deque(link, memory);
  if (link.kind == Link::Kind::kNewArray) return implied_by_new_array(target, value, memory);
  if (link.is_vector()) {
    const AddressRange buffer = vector_buffer(link, slot);
    if (!buffer.empty()) {
      if (buffer.begin != memory.begin || buffer.end > memory.end) return kNoShape;
      const Address end = memory_.word(slot - link.vector_offset() + kWordBytes).value_or(0);
      return add({.element = &target,
                  .count = buffer.size() / target.size,
                  .in_use = (end - buffer.begin) / target.size,
                  .is_whole = true});
    }
    // The three words make no sense together, perhaps because an optimiser stores them apart. The
    // first still points to the buffer's start.
    if (link.kind != Link::Kind::kVectorBegin || value != memory.begin) return kNoShape;
    return add(
        {.element = &target, .count = memory.size() / target.size, .firmest = Hold::kUnknown});
  }
  if (value != memory.begin) {
    // A pointer into the middle says nothing of the whole, unless only a header comes before it.
    const std::uint64_t offset = value - memory.begin;
    const bool is_behind_header = link.kind <= Link::Kind::kObject && !slots_.is_node(target) &&
                                  headers_.is_object(target, offset, memory.size()) &&
                                  heap_.find(memory.begin) != kNoBlock;
    return is_behind_header ? add({.element = &target, .header_bytes = offset}) : kNoShape;
  }
  if (link.kind == Link::Kind::kPointer) return implied_by_pointer(target, memory);
  if (link.kind == Link::Kind::kNode) return add({.element = &target, .is_whole = true});
  if (link.kind == Link::Kind::kObject || target.size == 0) return add({.element = &target});
  const std::uint64_t room = memory.size() / target.size;
  if (link.kind == Link::Kind::kText) {
    return add({.element = &target, .count = room, .in_use = room, .is_whole = true});
  }
  const std::uint64_t buckets = slot != 0 ? memory_.word(slot + kWordBytes).value_or(0) : 0;
  if (buckets == 0 || buckets > room) return kNoShape;
  return add({.element = &target, .count = room, .in_use = buckets, .is_whole = true});
}

ShapeId Shapes::implied_by_deque(Link link, AddressRange memory) {
  Deques& deques = slots_.deques();
  const bool is_map = link.kind == Link::Kind::kDequeMap;
  const AddressRange part =
      is_map ? deques.map(link.deque) : deques.chunk(link.deque, memory.begin);
  if (part.empty() || part.begin != memory.begin || part.end > memory.end) return kNoShape;
  return add({.element = link.target,
              .count = part.size() / link.target->size,
              .deque = link.deque,
              .is_whole = true});
}

// new[] puts the length before the elements if they have a destructor. Returns 0 if there is none.
std::uint64_t Shapes::count_before(const Type& element, Address value) {
  return element.is_aggregate() ? memory_.word(value - kWordBytes).value_or(0) : 0;
}

ShapeId Shapes::implied_by_new_array(const Type& element, Address value, AddressRange memory) {
  if (element.size == 0) return kNoShape;
  const std::uint64_t header = value - memory.begin;
  const std::uint64_t room = (memory.end - value) / element.size;
  if (header == 0) return add({.element = &element, .count = room});
  const std::uint64_t count = count_before(element, value);
  if (header > kLargestHeaderBytes || count == 0 || count > room) return kNoShape;
  return add({.element = &element, .count = count, .header_bytes = header, .is_whole = true});
}

ShapeId Shapes::implied_for_chunk(const TypedPointer& pointer, AddressRange chunk) {
  const Link link = pointer.link;
  const bool is_to_start = pointer.value == chunk.begin;
  if (is_to_start && (link.kind == Link::Kind::kPointer || link.kind == Link::Kind::kObject)) {
    const Type& target = types_.defined(*link.target);
    const bool is_one = !is_byte(target) && could_be_malloc_rounding(target.size, chunk.size());
    // Behind a plain pointer, the rest may be the members of a derived class.
    if (is_one) {
      const bool is_whole = link.kind == Link::Kind::kObject && !types_.has_flexible_tail(target);
      return add({.element = &target, .is_whole = is_whole});
    }
  }
  return implied(link, pointer.slot, pointer.value, chunk);
}

ShapeId Shapes::implied_by_pointer(const Type& target, AddressRange memory) {
  if (target.size == 0 || memory.size() < 2 * target.size) return add({.element = &target});
  const Shape run{.element = &target, .count = memory.size() / target.size};
  if (target.is_aggregate()) {
    return is_run_of_structs(target, memory) ? add(run) : add({.element = &target});
  }
  // An unscanned block is not cleared, so words in it that look like pointers mean nothing.
  const BlockId block = target.kind == TypeKind::kScalar ? heap_.find(memory.begin) : kNoBlock;
  if (block != kNoBlock && heap_.block(block).scanning == Scanning::kNone) return add(run);
  return words_fit(target, memory) ? add(run) : kNoShape;
}

// A block with room for several is an array, or a larger struct that starts with this one.
bool Shapes::is_run_of_structs(const Type& element, AddressRange memory) {
  if (memory.size() < 3 * element.size || could_be_rounding(element.size, memory.size())) {
    bool rest_is_zero = true;
    memory_.for_each_word({memory.begin + element.size, memory.end},
                          [&](Address, std::uint64_t word) { rest_is_zero &= word == 0; });
    if (rest_is_zero) return false;
  }
  if (types_.has_flexible_tail(element)) return false;
  if (!could_be_rounding(memory.size() - memory.size() % element.size, memory.size())) return false;
  for (const Type* larger : types_.extensions_of(element)) {
    if (larger->size <= element.size || larger->size > memory.size()) continue;
    if (could_be_rounding(larger->size, memory.size()) || types_.has_flexible_tail(*larger)) {
      return false;
    }
  }
  if (types_.is_polymorphic(element) &&
      memory_.word(memory.begin) != memory_.word(memory.begin + element.size)) {
    return false;
  }
  return words_fit(element, memory);
}

// Checks the first elements of a supposed array: pointer fields must hold valid addresses, and
// number fields must not hold the addresses of blocks.
bool Shapes::words_fit(const Type& element, AddressRange memory) {
  // In a long array we allow one number that holds a block's address, because that may be the very
  // leak that the user is looking for.
  constexpr std::uint64_t kLongArray = 16;
  const bool is_long = !is_byte(element) && memory.size() / element.size >= kLongArray;
  const std::uint64_t bytes = std::min(memory.size(), kMostBytesChecked + element.size);
  int strays = 0;
  bool has_bad_pointer = false;
  memory_.for_each_word({memory.begin, memory.begin + bytes}, [&](Address slot, Address word) {
    const std::uint64_t offset = slot - memory.begin;
    if (word == 0 || (element.is_aggregate() && offset < element.size)) return;
    const Pointerness declared = element.kind == TypeKind::kScalar ? Pointerness::kNotPointer
                                 : element.kind == TypeKind::kPointer
                                     ? Pointerness::kPointer
                                     : slots_.name(element, offset % element.size).pointerness;
    if (declared == Pointerness::kPointer) {
      has_bad_pointer |=
          region_containing(target_, word) == nullptr && heap_.find(word) == kNoBlock;
    } else if (declared == Pointerness::kNotPointer) {
      strays += heap_.find(word) != kNoBlock ? 1 : 0;
    }
  });
  return !has_bad_pointer && strays <= (is_long ? 1 : 0);
}

// `second` is an object behind a header, and `first` starts earlier in the block.
std::optional<Shape> Shapes::merge_at_two_offsets(const Shape& first, const Shape& second) {
  const Type& element = *first.element;
  if (!element.is_aggregate() || element.size == 0) return second;
  const std::uint64_t distance = second.header_bytes - first.header_bytes;
  const bool is_inside = first.count == 0
                             ? distance < element.size
                             : headers_.has_part(element, *second.element, distance % element.size);
  if (is_inside || is_storage(first)) return first;
  if (second.evidence == Evidence::kVtable) return second;
  // The block holds two objects, and either may be the one that it was allocated for. The first can
  // stand for it only if the block is visibly larger, so that a count knows that it may hold more.
  const std::uint64_t used = second.header_bytes + second.element->size;
  if (could_be_rounding(first.header_bytes + element.size, (used + 15) / 16 * 16)) return {};
  Shape single = first;
  single.count = 0;
  return single;
}

std::optional<Shape> Shapes::merge_inferred(const Shape& held, const Shape& claimed) {
  if (held.element == nullptr) return claimed;
  if (held.header_bytes < claimed.header_bytes) return merge_at_two_offsets(held, claimed);
  if (held.header_bytes > claimed.header_bytes) return merge_at_two_offsets(claimed, held);
  const Type& known = *held.element;
  const Type& other = *claimed.element;
  if (known.identity == other.identity) {
    const bool says_more = !is_storage(held) && (is_storage(claimed) || held.count < claimed.count);
    return says_more ? claimed : held;
  }
  // The last node of a list points back at the list object, as if that were a node too. If the list
  // is the first member of a block, that pointer must not retype the block.
  if (slots_.is_node(other)) return held;
  if (specificity(known) != specificity(other)) {
    return specificity(known) > specificity(other) ? held : claimed;
  }
  if (is_byte(known) || types_.starts_with(known, other)) return held;
  if (types_.starts_with(other, known)) return claimed;
  return std::nullopt;
}

ShapeId Shapes::with_layout_of(ShapeId id, ShapeId other) {
  Shape shape = (*this)[id];
  const Type* layout = (*this)[other].element;
  if (shape.element == layout || shape.element == nullptr || layout == nullptr ||
      shape.element->identity != layout->identity) {
    return id;
  }
  shape.element = layout;
  return add(shape);
}

ShapeId Shapes::merge(ShapeId held_id, ShapeId claimed_id) {
  if (held_id == kNoShape) return claimed_id;
  if (claimed_id == kNoShape || claimed_id == held_id || held_id == kDisputedShape) return held_id;
  ShapeId& result = merged_[{held_id, claimed_id}];
  if (result != kNoShape) return result;

  const Shape& held = (*this)[held_id];
  if (held.label != nullptr && (*this)[claimed_id].header_bytes != 0) return result = held_id;
  if (held.deque != 0 || held.layout != nullptr) return result = held_id;
  // An allocator records a deque's map as an array of plain pointers. That stays its name.
  if (Shape map = (*this)[claimed_id]; map.deque != 0 && held.count != 0 &&
                                       held.evidence == Evidence::kRegistered &&
                                       held.element->identity != map.element->identity) {
    map.label = held.element;
    map.evidence = held.evidence;
    return result = add(map);
  }
  std::optional<Shape> merged = merge_inferred(held, (*this)[claimed_id]);
  if (held.evidence == Evidence::kInferred) return result = merged ? add(*merged) : kDisputedShape;
  if (!merged) return result = held_id;
  if (held.label != nullptr) {
    // The name that a compiler records for a lambda does not tell which one it is.
    if (merged->element->is_closure) return result = claimed_id;
    // We know the block's name but not its fields. We keep the name, and take the fields from the
    // type that the pointer claims.
    if (!merged->element->is_aggregate()) return result = held_id;
    return result = add({merged->element, held.label, 0, Shape::kAllInUse, held.evidence});
  }
  const bool is_same_type = merged->element->identity == held.element->identity;
  if (held.evidence == Evidence::kRegistered && !(is_same_type && is_storage(*merged))) {
    return result = held_id;
  }
  // The vtable at the start of a block may belong to its first member. If a pointer claims a larger
  // struct that starts with that class, we take the struct, but only as inferred.
  if (is_same_type) {
    merged->evidence = held.evidence;
    merged->element = held.element;  // Only this one may know its virtual bases.
  }
  return result = add(*merged);
}

AddressRange Shapes::extent_by_type(const TypedPointer& pointer) {
  const Link link = pointer.link;
  const Address value = pointer.value;
  if (link.kind == Link::Kind::kNone) return {};
  const Type& target = types_.defined(*link.target);
  const auto several = [&](std::uint64_t count) {
    constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 40;
    const bool is_sound = target.size != 0 && count <= kMostBytes / target.size;
    return is_sound ? AddressRange{value, value + count * target.size} : AddressRange();
  };
  const auto beside = [&](int offset) {
    return pointer.slot != 0 ? memory_.word(pointer.slot + offset).value_or(0) : 0;
  };
  switch (link.kind) {
    case Link::Kind::kPointer:
    case Link::Kind::kObject:
    case Link::Kind::kSelfDescribing: {
      const AddressRange object = find_object_ ? find_object_(value) : AddressRange();
      // The vtable may be that of the target's first member.
      if (!object.empty() && object.end >= value + target.size) return object;
      return several(target.size > 1 || link.kind == Link::Kind::kObject ? 1 : 0);
    }
    case Link::Kind::kNewArray: {
      // An allocator aligns to 16 bytes, so only a length before the elements can put them at 8.
      const std::uint64_t count = value % 16 == kWordBytes ? count_before(target, value) : 0;
      const AddressRange elements = several(count);
      return elements.empty() ? several(1) : AddressRange{value - kWordBytes, elements.end};
    }
    case Link::Kind::kText: {
      // libc++ keeps a flag in the lowest bit, and libstdc++ does not count the final zero.
      const std::uint64_t capacity = beside(link.capacity_offset);
      return several(link.capacity_offset < 0 ? capacity & ~std::uint64_t{1} : capacity + 1);
    }
    case Link::Kind::kBuckets:
      return several(beside(kWordBytes));
    case Link::Kind::kNode:
      // A link back may lead to the container's own end node. The others reach every node first,
      // and the container is known before them.
      return several(link.hold == Hold::kOwner ? 1 : 0);
    case Link::Kind::kDequeMap:
      return slots_.deques().map(link.deque);
    case Link::Kind::kDequeChunk:
      return slots_.deques().chunk(link.deque, value);
    case Link::Kind::kVectorBegin:
      return vector_buffer(link, pointer.slot);
    default:
      return {};
  }
}

TypeName Shapes::describe(const Type& type, Evidence evidence) {
  TypeName name{type.name, type.qualified_name, {}, type.size, evidence};
  for (const Type* base : types_.bases(type)) name.bases.push_back(base->qualified_name);
  return name;
}

TypeId Shapes::find_type_id(ShapeId id) {
  const Shape& shape = (*this)[id];
  if (shape.layout != nullptr) {
    type_names_.push_back(describe_layout(*shape.layout));
    return types_of_[id] = static_cast<TypeId>(type_names_.size() - 1);
  }
  const Type* named = shape.label != nullptr ? shape.label : shape.element;
  if (named == nullptr) return kNoType;
  std::string shown = named->name;
  if (shape.count != 0) {
    const std::size_t at = named->kind == TypeKind::kArray ? shown.find('[') : shown.size();
    shown.insert(at, fmt::format("[{}]", shape.count));
  }
  const auto [known, is_new] =
      type_ids_.try_emplace({named->identity, shown, shape.evidence, shape.header_bytes},
                            static_cast<TypeId>(type_names_.size()));
  if (is_new) {
    type_names_.push_back(describe(*named, shape.evidence));
    type_names_.back().name = shown;
    type_names_.back().size += shape.header_bytes;
  }
  return types_of_[id] = known->second;
}

}  // namespace inspector
