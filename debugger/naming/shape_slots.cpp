// What lies at an offset in a block of some shape: the slot's name, and what it points to.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/naming/keys.h"
#include "debugger/naming/shapes.h"
#include "debugger/runtimes/runtime.h"

namespace inspector {
namespace {

constexpr std::string_view kPastTheObject = "lies past the end of its object";

}  // namespace

std::string Shapes::key_of(ShapeId id, Address start, std::uint64_t offset) {
  if (const ObjectLayout* layout = (*this)[id].layout)
    return layout->runtime->key(*layout, start, offset);
  const Type* node = (*this)[id].element;
  if (node == nullptr || start == 0 || types_.fields(*node).empty()) return {};
  // Only a standard map's element is unnamed. That of a set is called "value".
  const Field& element = types_.fields(*node).back();
  const bool is_of_standard_map = slots_.is_node(*node) && element.name.empty() &&
                                  node->name.find("map<") < node->name.find('<');
  if (!is_of_standard_map && !is_hash_map_node(*node)) return {};
  for (const Field& field : types_.fields(*element.type)) {
    if (field.name != "first") continue;
    return write_key(types_, slots_.choices(), memory_, types_.defined(*field.type),
                     start + element.offset + field.offset);
  }
  return {};
}

Link Shapes::link_of_element(const Shape& shape, Address start, std::uint64_t offset) {
  const std::uint64_t size = shape.element->size;
  const std::uint64_t index = shape.count != 0 ? offset / size : 0;
  const bool is_past_end = shape.count != 0 ? index >= shape.count : offset >= size;
  if (is_past_end && shape.is_whole) return {.hold = Hold::kNone};
  if (is_past_end && shape.count != 0) return {};
  if (index >= shape.in_use ||
      (shape.deque != 0 && !slots_.deques().index(shape.deque, start, index))) {
    // A removed element still tells the type of a block that it keeps alive by accident.
    const Link stale = slots_.link(*shape.element, offset - index * size);
    if (stale.kind != Link::Kind::kPointer) return {.hold = Hold::kNone};
    return Link::to(stale.kind, stale.target, Hold::kNone);
  }
  const Address slot = start != 0 ? start + shape.header_bytes + offset : 0;
  Link link = slots_.link(*shape.element, offset - index * size, slot);
  if (link.is_deque() && link.deque == 0) link.deque = shape.deque;
  return link;
}

std::optional<std::uint64_t> Shapes::fixed_offset(const Shape& shape, std::uint64_t offset) {
  if (shape.deque != 0 || shape.layout != nullptr || offset < shape.header_bytes) return {};
  offset -= shape.header_bytes;
  if (shape.count != 0) offset %= shape.element->size;
  if (!slots_.has_fixed_link(*shape.element, offset)) return {};
  return offset;
}

Link Shapes::find_link(ShapeId id, Address start, std::uint64_t offset) {
  constexpr std::uint64_t kMostBytesCached = 256;
  Entry& entry = *shapes_[id];
  const Shape& shape = entry.shape;
  if (shape.element == nullptr || offset < shape.header_bytes) return {};
  Link link = link_of_element(shape, start, offset - shape.header_bytes);
  link.hold = std::max(link.hold, shape.firmest);
  if (offset < kMostBytesCached && offset % kWordBytes == 0 && fixed_offset(shape, offset)) {
    entry.fixed_links.resize(std::max(entry.fixed_links.size(), offset / kWordBytes + 1));
    entry.fixed_links[offset / kWordBytes] = link;
  }
  return link;
}

SlotKind Shapes::slot_kind(ShapeId id, Address start, std::uint64_t offset, Link pointer) {
  // An id has the shape, and below that either an offset or the number of a part in use.
  constexpr std::uint64_t kFirstPart = 1 << 30;
  Entry& entry = *shapes_[id];
  const Shape& shape = entry.shape;
  const auto id_of = [&](std::uint64_t place) { return std::uint64_t{id} << 32 | (place * 2 + 1); };
  const auto kind = [&](std::uint64_t place) { return place < kFirstPart ? id_of(place) : 0; };
  if (shape.element == nullptr) return {shape.layout == nullptr ? kind(offset) : 0};
  // How sure a slot that holds a number is depends on how its block is scanned.
  if (pointer.hold >= Hold::kDoubtful) return {};
  if (shape.count == 0 && entry.fixed_link(offset) != nullptr) return {kind(offset)};
  const std::optional<std::uint64_t> within = fixed_offset(shape, offset);
  if (!within) {
    if (shape.count != 0 || shape.layout != nullptr || offset < shape.header_bytes) return {};
    const auto used =
        slots_.part_in_use(*shape.element, offset - shape.header_bytes, start + offset);
    if (!used) return {};
    const std::uint64_t next = kFirstPart + entry.parts_in_use.size();
    return {id_of(
        entry.parts_in_use.try_emplace({offset, used->part, used->offset}, next).first->second)};
  }
  if (shape.count == 0) return {kind(offset)};
  const std::uint64_t index = (offset - shape.header_bytes) / shape.element->size;
  if (index >= std::min(shape.count, shape.in_use)) return {};
  return {kind(*within), index};
}

SlotName Shapes::slot_of_single(Entry& entry, std::uint64_t offset, Address slot) {
  constexpr std::uint64_t kMostBytesCached = 4096;
  if (const auto known = entry.slot_names.find(offset); known != entry.slot_names.end()) {
    return known->second;
  }
  const Type& type = *entry.shape.element;
  if (entry.shape.is_whole && offset >= type.size) return {.doubt = std::string(kPastTheObject)};
  SlotName name = slots_.name(type, offset, slot);
  name.in_container = (slots_.is_node(type) || is_hash_map_node(type)) && !name.container_detail;
  if (entry.shape.firmest == Hold::kNone) name.doubt = "is in an object that was destroyed";
  if (offset < kMostBytesCached && !slots_.depends_on_value(type, offset)) {
    entry.slot_names.emplace(offset, name);
  }
  return name;
}

SlotName Shapes::slot_of_element(const Shape& shape, Address start, std::uint64_t offset) {
  const std::uint64_t size = shape.element->size;
  const std::uint64_t place = offset / size;
  if (place >= shape.count) return {.doubt = shape.is_whole ? std::string(kPastTheObject) : ""};
  SlotName name;
  if (!is_byte(*shape.element)) {
    const bool has_value = start != 0 && place < shape.in_use;
    name = slots_.name(*shape.element, offset % size,
                       has_value ? start + shape.header_bytes + offset : 0);
  }
  std::string index = std::to_string(place);
  if (shape.deque != 0) {
    const auto in_deque = slots_.deques().index(shape.deque, start, place);
    if (!name.container_detail) index = in_deque ? std::to_string(*in_deque) : "...";
    if (!in_deque) {
      name.doubt =
          fmt::format("is unused room of a deque of size {}", slots_.deques().size(shape.deque));
    }
  } else if (place >= shape.in_use) {
    name.doubt = name.container_detail
                     ? std::string(kPastTheObject)
                     : fmt::format("is unused capacity of a vector of size {}", shape.in_use);
  }
  const bool needs_dot = !name.field.empty() && name.field.front() != '[';
  name.in_container = is_storage(shape) && !name.container_detail;
  name.field = fmt::format("[{}]{}{}", index, needs_dot ? "." : "", name.field);
  return name;
}

SlotName Shapes::slot(ShapeId id, Address start, std::uint64_t offset) {
  const Shape& shape = (*this)[id];
  if (const ObjectLayout* layout = shape.layout) {
    return {.field = layout->runtime->slot_name(*layout, start, offset),
            .container_detail = layout->part == ObjectLayout::Part::kLinks,
            .in_container = layout->part == ObjectLayout::Part::kStorage};
  }
  if (shape.element == nullptr || offset < shape.header_bytes) return {};
  if (shape.count != 0) return slot_of_element(shape, start, offset - shape.header_bytes);
  return slot_of_single(*shapes_[id], offset - shape.header_bytes, start != 0 ? start + offset : 0);
}

}  // namespace inspector
