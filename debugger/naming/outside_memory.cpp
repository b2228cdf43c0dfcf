#include "debugger/naming/outside_memory.h"

#include <algorithm>

namespace inspector {
namespace {

constexpr std::uint64_t kMostWords = 1 << 25;
constexpr std::uint64_t kMostWordsOfOneObject = 1 << 22;
constexpr std::size_t kMostObjects = 1 << 20;
constexpr std::uint64_t kMallocAlignment = 16;

}  // namespace

OutsideMemory::OutsideMemory(const Target& target, const Symbols& symbols, const Heap& heap,
                             Shapes& shapes, Variables& variables, Progress& progress)
    : target_(target),
      symbols_(symbols),
      heap_(heap),
      shapes_(shapes),
      variables_(variables),
      progress_(progress),
      memory_(target, kTargetPageBytes),
      words_left_(kMostWords) {}

const OutsideMemory::Object* OutsideMemory::find(Address slot, Reach reach) const {
  auto after = objects_.upper_bound(slot);
  if (after == objects_.begin()) return nullptr;
  const Object& object = (--after)->second;
  const bool is_in_reach = object.is_from_variables || reach == Reach::kAny;
  return is_in_reach && object.range.contains(slot) ? &object : nullptr;
}

// glibc writes a chunk's size in the word before it. A flag in the next chunk's size says whether
// this one is in use.
// Returns 0 for a chunk that is free, and nothing for memory that is no chunk.
std::optional<std::uint64_t> OutsideMemory::malloc_size(Address address) {
  constexpr std::uint64_t kPreviousInUse = 1;
  constexpr std::uint64_t kMapped = 2;
  constexpr std::uint64_t kFlags = 7;
  const std::uint64_t header = memory_.word(address - kWordBytes).value_or(0);
  const std::uint64_t size = header & ~kFlags;
  if (address % kMallocAlignment != 0 || size < 2 * kMallocAlignment ||
      size % kMallocAlignment != 0)
    return {};
  const Region* region = region_containing(target_, address);
  if (region == nullptr || size - kMallocAlignment > region->range.end - address) return {};
  if ((header & kMapped) != 0) {
    if (address % kTargetPageBytes != kMallocAlignment || size % kTargetPageBytes != 0) return {};
    return size - kMallocAlignment;
  }
  const std::uint64_t next = memory_.word(address + size - kWordBytes).value_or(0);
  if (next < 2 * kMallocAlignment || next > region->range.size()) return {};
  return (next & kPreviousInUse) != 0 ? size - kWordBytes : 0;
}

void OutsideMemory::follow(Link link, const Root& holder) {
  const Address value = holder.value;
  if (link.kind == Link::Kind::kNone) return note_untyped(holder);
  if (heap_.find(value) != kNoBlock) {
    if (!walked_from_blocks_) heap_pointers_.push_back({link, holder.slot, value});
    return;
  }
  if (link.kind > Link::Kind::kVectorBegin || objects_.size() >= kMostObjects) return;
  // A char* may point to anything.
  if (link.kind == Link::Kind::kPointer && link.target->size == 1) return;
  const Region* region = region_containing(target_, value);
  if (region == nullptr || find(value) != nullptr || symbols_.module_at(value) != nullptr) return;

  AddressRange range = link.is_vector() ? shapes_.vector_buffer(link, holder.slot) : AddressRange();
  if (range.empty()) {
    // Memory that is no glibc chunk has no known size. Behind a plain pointer we take it to be one
    // object from another allocator. Behind a container's link it is the container's own end node.
    const auto size = malloc_size(value);
    if (!size && link.kind != Link::Kind::kPointer) return;
    range = {value,
             value + size.value_or(shapes_.extent_by_type({link, holder.slot, value}).size())};
  }
  if (range.empty() || range.end > region->range.end) return;
  const ShapeId shape = shapes_.implied(link, holder.slot, value, range);
  if (shape == kNoShape) return;
  pending_.push_back(&(objects_[value] = {range, shape, holder, !walked_from_blocks_}));
}

void OutsideMemory::note_untyped(const Root& holder) {
  const Address value = holder.value;
  if (value % kMallocAlignment != 0 || objects_.size() + untyped_.size() >= kMostObjects) return;
  if (region_containing(target_, value) == nullptr || heap_.find(value) != kNoBlock) return;
  const std::uint64_t size = malloc_size(value).value_or(0);
  if (size != 0 && symbols_.module_at(value) == nullptr) {
    untyped_.push_back({{value, value + size}, kNoShape, holder});
  }
}

void OutsideMemory::walk_untyped() {
  for (std::size_t done = 1; !untyped_.empty(); untyped_.pop_front(), ++done) {
    if (done % 1024 == 0) progress_.step("following untyped pointers", double(done) / kMostObjects);
    const Object& object = untyped_.front();
    if (find(object.range.begin) != nullptr) continue;
    objects_[object.range.begin] = object;
    scan({.slot = object.range.begin}, object.range.size(), kNoShape, 0);
  }
}

void OutsideMemory::scan(Root place, std::uint64_t size, ShapeId shape, std::uint64_t offset) {
  if (place.kind == RootKind::kRegister) return follow(shapes_.link(shape, 0, offset), place);
  const Address start = place.slot;
  const std::uint64_t words = std::min({size / kWordBytes, kMostWordsOfOneObject, words_left_});
  for (std::uint64_t word = 0; word < words; ++word) {
    place.slot = start + word * kWordBytes;
    place.value = memory_.word(place.slot).value_or(0);
    if (place.value >= kTargetPageBytes)
      follow(shapes_.link(shape, start - offset, offset + word * kWordBytes), place);
  }
  words_left_ -= words;
}

void OutsideMemory::finish_walk() {
  for (; next_pending_ < pending_.size(); ++next_pending_) {
    if (next_pending_ % 1024 == 1023) {
      progress_.step("following pointers outside the heap",
                     static_cast<double>(next_pending_) / kMostObjects);
    }
    const Object& object = *pending_[next_pending_];
    const Shape& shape = shapes_[object.shape];
    const std::uint64_t size =
        shape.in_use != Shape::kAllInUse ? shape.in_use * shape.element->size : object.range.size();
    scan({.slot = object.range.begin}, size, object.shape, 0);
  }
}

void OutsideMemory::walk_from_variables() {
  if (!walked_from_variables_) {
    variables_.visit_all(
        [&](const Root& place, std::uint64_t size, const Type& type, std::uint64_t offset) {
          const Type* element = &type;
          while (element->kind == TypeKind::kArray) element = element->target;
          if (element->kind == TypeKind::kScalar) return;
          scan(place, size, shapes_.add({.element = &type}), offset);
        });
    walked_from_variables_ = true;
  }
  finish_walk();
}

void OutsideMemory::walk_from_block(AddressRange block, ShapeId shape) {
  walked_from_blocks_ = true;
  scan({.slot = block.begin}, block.size(), shape, 0);
  finish_walk();
}

}  // namespace inspector
