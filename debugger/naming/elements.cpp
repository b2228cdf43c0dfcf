#include "debugger/naming/elements.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

class Finder {
 public:
  Finder(Types& types, Slots& slots, MemoryCache& memory, const Type& type, Address object,
         std::uint64_t most)
      : types_(types), slots_(slots), memory_(memory), type_(type), object_(object), most_(most) {}

  std::optional<Elements> in_standard_container() {
    for (std::uint64_t offset = 0; offset < type_.size; offset += kWordBytes) {
      const Link link = slots_.link(type_, offset, object_ + offset);
      if (link.hold != Hold::kOwner) continue;
      if (link.kind == Link::Kind::kVectorBegin) return in_vector(*link.target, object_ + offset);
      if (link.kind == Link::Kind::kDequeMap) return in_deque(link);
      if (link.kind == Link::Kind::kNode) return in_nodes(*link.target, object_ + offset);
    }
    return std::nullopt;
  }

  std::optional<Elements> in_our_array() {
    const std::optional<Field> elements = find_member(types_, type_, {"elements_"});
    const Type* element = elements ? target_of(*elements->type) : nullptr;
    const auto first = word_of("elements_");
    const auto size = word_of("size_");
    if (element == nullptr || !first || !size || size > word_of("capacity_")) return std::nullopt;
    return run_of(*element, *first, *size, most_);
  }

  // A bucket is a link, and so is the first word of a node.
  std::optional<Elements> in_our_hash_table() {
    const std::optional<Field> buckets = find_member(types_, type_, {"buckets_"});
    const Type* link = buckets ? target_of(*buckets->type) : nullptr;
    const auto next = link != nullptr ? find_member(types_, *link, {"node"}) : std::nullopt;
    const Type* node = next ? target_of(*next->type) : nullptr;
    const auto value = node != nullptr ? find_member(types_, *node, {"value"}) : std::nullopt;
    const auto size = word_of("size_");
    if (!value || !size || *size >= kNoBlock) return std::nullopt;
    Elements found{.type = value->type, .count = *size};
    const std::uint64_t wanted = std::min(*size, most_);
    const Address table = word_of("buckets_").value_or(0);
    const std::uint64_t bucket_count = word_of("bucket_count_").value_or(0);
    for (std::uint64_t bucket = 0; bucket < bucket_count && found.first.size() < wanted; ++bucket) {
      std::optional<Address> at = memory_.word(table + bucket * kWordBytes);
      for (; at > Address{0} && found.first.size() < wanted; at = memory_.word(*at)) {
        found.first.push_back(*at + value->offset);
      }
      if (!at) break;
    }
    return found.first.size() == wanted ? std::optional(found) : std::nullopt;
  }

  // Its index is a HashMap whose values are Weak pointers to the entries.
  std::optional<Elements> in_our_weak_map() {
    const std::optional<Field> index = find_member(types_, type_, {"index_"});
    if (!index) return std::nullopt;
    const std::optional<Elements> places =
        Finder(types_, slots_, memory_, *index->type, object_ + index->offset, ~std::uint64_t{0})
            .in_our_hash_table();
    const auto weak = places ? find_member(types_, *places->type, {"second"}) : std::nullopt;
    if (!weak || types_.template_arguments(*weak->type).empty()) return std::nullopt;
    Elements found{.type = &types_.defined(*types_.template_arguments(*weak->type)[0])};
    for (const Address place : places->first) {
      const Address entry = -memory_.word(place + weak->offset).value_or(0);
      if (entry != 0 && found.count++ < most_) found.first.push_back(entry);
    }
    return found;
  }

 private:
  std::optional<std::uint64_t> word_of(std::string_view name) {
    const std::optional<Field> field = find_member(types_, type_, {name});
    return field ? memory_.word(object_ + field->offset) : std::nullopt;
  }

  // Of an autogc::Member.
  const Type* target_of(const Type& member) {
    const std::optional<Field> pointer = find_member(types_, member, {"pointer_"});
    if (!pointer || pointer->type->target == nullptr) return nullptr;
    return &types_.defined(*pointer->type->target);
  }

  std::optional<Elements> in_vector(const Type& element, Address slot) {
    const auto words = memory_.value<std::array<Address, 3>>(slot);
    if (!words || !std::ranges::is_sorted(*words)) return std::nullopt;
    const std::uint64_t bytes = (*words)[1] - (*words)[0];
    if (bytes % element.size != 0) return std::nullopt;
    return run_of(element, (*words)[0], bytes / element.size, most_);
  }

  std::optional<Elements> in_deque(Link map) {
    if (map.deque == 0) return std::nullopt;
    Deques& deques = slots_.deques();
    const Type& element = *map.target->target;
    Elements found{.type = &element, .count = deques.size(map.deque)};
    const std::uint64_t wanted = std::min(found.count, most_);
    const AddressRange entries = deques.map(map.deque);
    for (Address entry = entries.begin; entry < entries.end && found.first.size() < wanted;
         entry += kWordBytes) {
      if (!deques.index(map.deque, entries.begin, (entry - entries.begin) / kWordBytes)) continue;
      const AddressRange chunk = deques.chunk(map.deque, memory_.word(entry).value_or(0));
      for (std::uint64_t place = 0; place < chunk.size() / element.size; ++place) {
        if (found.first.size() < wanted && deques.index(map.deque, chunk.begin, place)) {
          found.first.push_back(chunk.begin + place * element.size);
        }
      }
    }
    return found.first.size() == wanted ? std::optional(found) : std::nullopt;
  }

  // A tree's node owns two others, and its own element comes between theirs. Any other node owns
  // the next one. Not every container stores its size, so all nodes are counted.
  std::optional<Elements> in_nodes(const Type& node, Address first_slot) {
    std::vector<std::uint64_t> owning;
    const std::vector<Field>& fields = types_.fields(node);
    for (const Field& field : std::span(fields).first(fields.size() - 1)) {
      const Containers::Meaning* meaning = slots_.containers().meaning_of(*field.type);
      if (meaning != nullptr && meaning->link.hold == Hold::kOwner) owning.push_back(field.offset);
    }
    if (owning.empty()) return std::nullopt;
    Elements found{.type = fields.back().type};
    std::unordered_set<Address> seen;
    std::vector<Address> pending;
    for (Address slot = first_slot; slot != 0 || !pending.empty();) {
      if (slot == 0) {
        const Address next = pending.back();
        pending.pop_back();
        if (found.count++ < most_) found.first.push_back(next + fields.back().offset);
        slot = next + owning.back();
      }
      const std::optional<Address> next = memory_.word(std::exchange(slot, 0));
      if (!next) return std::nullopt;
      if (*next == 0 || *next - object_ < type_.size) continue;
      if (!seen.insert(*next).second) return std::nullopt;
      pending.push_back(*next);
      if (owning.size() > 1) slot = *next + owning.front();
    }
    return found;
  }

  Types& types_;
  Slots& slots_;
  MemoryCache& memory_;
  const Type& type_;
  Address object_;
  std::uint64_t most_;
};

}  // namespace

Elements run_of(const Type& element, Address first, std::uint64_t count, std::uint64_t most) {
  Elements found{.type = &element, .count = count};
  for (std::uint64_t i = 0; i < std::min(count, most); ++i) {
    found.first.push_back(first + i * element.size);
  }
  return found;
}

std::optional<Elements> find_elements(Types& types, Slots& slots, MemoryCache& memory,
                                      const Type& type, Address object, std::uint64_t most) {
  if (type.kind == TypeKind::kArray) {
    return run_of(types.defined(*type.target), object, type.count, most);
  }
  if (!is_library_type(type)) return std::nullopt;
  static const std::set<std::string_view> standard = {"vector",        "deque",
                                                      "list",          "forward_list",
                                                      "set",           "multiset",
                                                      "map",           "multimap",
                                                      "unordered_set", "unordered_multiset",
                                                      "unordered_map", "unordered_multimap"};
  const std::string_view name = bare_name(type.qualified_name);
  Finder finder(types, slots, memory, type, object, most);
  std::optional<Elements> found;
  if (name == "Array") found = finder.in_our_array();
  if (name == "HashMap" || name == "HashSet") found = finder.in_our_hash_table();
  if (name == "WeakMap") found = finder.in_our_weak_map();
  if (standard.contains(name)) found = finder.in_standard_container();
  if (found) found->is_map = name.ends_with("map") || name.ends_with("Map");
  return found;
}

}  // namespace inspector
