#include "debugger/naming/contents.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "debugger/naming/elements.h"
#include "debugger/naming/scalars.h"
#include "debugger/naming/shapes.h"
#include "debugger/runtimes/runtime.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

using Kind = Value::Kind;

// Damaged debug info may put a struct inside itself, and a list may be followed far.
constexpr int kDeepest = 200;

// Something with a type at an address.
struct Object {
  const Type* type = nullptr;
  Address address = 0;
  std::uint64_t count = 0;  // If it is not 0, there is a run of them.
  Bits bits;
};

bool is_character(const Type& type) {
  return type.kind == TypeKind::kScalar && type.size == 1 && type.qualified_name == "char";
}

bool names_member(const FieldStep& step) { return !step.name.empty() && step.name != "size"; }

}  // namespace

class Contents::Reader {
 public:
  Reader(const Target& target, const Heap& heap, Types& types, Shapes& shapes,
         std::function<ShapeId(BlockId)> shape_of, Progress& progress)
      : heap_(heap),
        types_(types),
        shapes_(shapes),
        shape_of_(std::move(shape_of)),
        progress_(progress),
        memory_(target, kTargetPageBytes) {}

  Value read(BlockId block, std::span<const FieldStep> path, const ReadLimits& limits) {
    limits_ = limits;
    nesting_ = 0;
    if (limits.depth != 0) followed_ = {heap_.extent(block).begin};
    if (path.empty()) return of_block(block, limits.depth);
    std::optional<Object> object = object_in(block);
    if (!object) {
      const bool has_type = shapes_.type_id(shape_of_(block)) != kNoType;
      return Value::unknown(has_type ? "the debug info does not have the fields of its type"
                                     : "its type is not known");
    }
    if (object->count != 0 && object->type->is_aggregate() && names_member(path[0])) {
      return Value::unknown("the block is an array, so the field needs an index before it");
    }
    for (const FieldStep& step : path) {
      if (std::optional<Value> end = advance(*object, step)) {
        return end->kind == Kind::kInteger && &step != &path.back() ? Value{Kind::kAbsent} : *end;
      }
    }
    return of_object(*object, limits.depth);
  }

 private:
  using Members = std::vector<std::pair<std::string_view, Object>>;

  std::optional<Object> object_in(BlockId block) {
    const Shape& shape = shapes_[shape_of_(block)];
    if (shape.element == nullptr || shape.element->size == 0 || shape.in_use == 0)
      return std::nullopt;
    const Address address = heap_.extent(block).begin + shape.header_bytes;
    // A string's characters may go on past the length that was last known for them.
    const bool is_cut = shape.in_use != Shape::kAllInUse && !is_character(*shape.element);
    return Object{shape.element, address,
                  is_cut ? std::min(shape.count, shape.in_use) : shape.count};
  }

  // Those of its bases and of its unnamed unions too.
  void list_members(const Object& object, Members& members, int depth = 0) {
    for (const Field& field : types_.fields(*object.type)) {
      const Type& type = types_.defined(*field.type);
      const Object member{&type, object.address + field.offset, 0, bits_of(*object.type, field)};
      if (field.name.starts_with("_vptr") || depth == kDeepest) continue;
      if (!field.name.empty()) {
        members.emplace_back(field.name, member);
      } else if (type.kind == TypeKind::kStruct && is_library_type(type) &&
                 !is_library_type(*object.type) && type.size > 1) {
        members.emplace_back(type.name, member);
      } else if (type.is_aggregate()) {
        list_members(member, members, depth + 1);
      }
    }
  }

  // The members of an object of this type that starts at address 0.
  const Members& layout_of(const Type& type) {
    if (const auto known = layouts_.find(&type); known != layouts_.end()) return known->second;
    Members members;  // It is kept only once it is whole, since the user may interrupt this.
    list_members({&type}, members);
    return layouts_[&type] = std::move(members);
  }

  Members members_of(const Object& object) {
    Members members = layout_of(*object.type);
    for (auto& member : members) member.second.address += object.address;
    return members;
  }

  struct Pointer {
    const Type* target = nullptr;
    std::optional<Address> value;
  };

  std::optional<Pointer> as_pointer(const Object& object) {
    const Type& type = *object.type;
    if (object.count != 0) return std::nullopt;
    if (type.kind == TypeKind::kPointer) return Pointer{type.target, memory_.word(object.address)};
    if (!is_library_type(type)) return std::nullopt;
    const std::string_view name = bare_name(type.qualified_name);
    const std::vector<const Type*> arguments = types_.template_arguments(type);
    if (name == "Weak" && !arguments.empty()) {
      const std::optional<Address> hidden = memory_.word(object.address);
      return Pointer{arguments[0], hidden ? std::optional(-*hidden) : std::nullopt};
    }
    if (name == "Member" || name == "Root" || name == "shared_ptr") {
      const auto word = find_member(types_, type, {"pointer_", "_M_ptr", "__ptr_"});
      if (word) return as_pointer({word->type, object.address + word->offset});
    }
    // With a deleter that takes room, the libraries disagree on where the pointer is.
    if (name == "unique_ptr" && type.size == kWordBytes && !arguments.empty()) {
      return Pointer{arguments[0], memory_.word(object.address)};
    }
    return std::nullopt;
  }

  // A block's own type comes first, since it may be derived from the pointer's.
  std::optional<Object> target_of(const Pointer& pointer) {
    const BlockId block = heap_.find(*pointer.value);
    const std::optional<Object> whole = block != kNoBlock ? object_in(block) : std::nullopt;
    if (whole && whole->address == *pointer.value) return whole;
    const Type* declared = pointer.target != nullptr ? &types_.defined(*pointer.target) : nullptr;
    if (declared == nullptr || declared->size == 0) return std::nullopt;
    return Object{declared, *pointer.value};
  }

  // Looks into an optional, a variant, a function or a wrapper such as std::atomic. Gives a value
  // if there is nothing to look at.
  std::optional<Value> unwrap(Object& object) {
    Choices& choices = shapes_.slots().choices();
    for (int depth = 0; depth < kDeepest && object.count == 0 && object.type->is_aggregate();
         ++depth) {
      const Type& type = *object.type;
      if (type.qualified_name.starts_with("std::basic_string<")) break;
      if (choices.is_choice(type)) {
        const std::optional<Choices::Reading> reading = choices.read(type, object.address);
        if (!reading) return Value::unknown("cannot be read");
        if (reading->part == nullptr) return Value{Kind::kNothing};
        object = {reading->part, object.address + reading->offset};
        continue;
      }
      static const std::unordered_set<std::string_view> wrappers = {
          "array",    "atomic",     "__atomic_base",     "__cxx_atomic_impl",
          "duration", "time_point", "reference_wrapper", "stack",
          "queue"};
      if (!is_library_type(type) || !wrappers.contains(bare_name(type.qualified_name))) break;
      const Members members = members_of(object);
      if (members.size() != 1) break;
      object = members[0].second;
    }
    return std::nullopt;
  }

  std::optional<Elements> elements_of(const Object& object, std::uint64_t most) {
    if (object.count != 0) return run_of(*object.type, object.address, object.count, most);
    return find_elements(types_, shapes_.slots(), memory_, *object.type, object.address, most);
  }

  // Moves `object` on by one step, or else gives the value at which the path ends.
  std::optional<Value> advance(Object& object, const FieldStep& step) {
    if (auto end = unwrap(object)) return end;
    if (step.name == "size") {
      const Value text = as_text(object).value_or(Value());
      if (text.kind == Kind::kText)
        return Value{.kind = Kind::kInteger, .number = 1.0L * text.size};
    }
    if (const std::optional<Pointer> pointer = as_pointer(object)) {
      if (!pointer->value) return Value::unknown("cannot be read");
      if (*pointer->value == 0) return Value{Kind::kNothing};
      const std::optional<Object> target = target_of(*pointer);
      if (!target) return Value::unknown("it is behind a pointer to an unknown type");
      object = *target;
      if (names_member(step)) object.count = 0;
      if (auto end = unwrap(object)) return end;
      if (step.name.empty() && step.index == 0 && !elements_of(object, 0)) return std::nullopt;
    }
    if (step.name.empty() || step.name == "size") {
      if (const auto all = elements_of(object, step.name.empty() ? step.index + 1 : 0)) {
        if (!step.name.empty()) return Value{.kind = Kind::kInteger, .number = 1.0L * all->count};
        if (step.index >= all->first.size()) return Value{Kind::kNothing};
        object = {all->type, all->first.back()};
        return std::nullopt;
      }
    }
    if (object.type->is_declared_only) return Value::unknown("its type is only declared");
    if (object.count == 0) {
      // A derived class's member comes after the one of its base that it hides.
      const Members& members = layout_of(*object.type);
      for (auto member = members.rbegin(); member != members.rend(); ++member) {
        if (member->first != step.name) continue;
        const Address start = std::exchange(object, member->second).address;
        object.address += start;
        return std::nullopt;
      }
    }
    for (const Type* base : types_.bases(*object.type)) {
      if (base->is_declared_only) return Value::unknown("a base of its type is only declared");
      if (!step.name.empty() &&
          std::ranges::count(types_.fields(*base), step.name, &Field::name) != 0) {
        return Value::unknown("it is in a virtual base");
      }
    }
    return Value{Kind::kAbsent};
  }

  Value read_text(AddressRange range) {
    if (range.end < range.begin) return Value::unknown("makes no sense");
    Value value{.kind = Kind::kText, .size = range.size()};
    value.text.resize(std::min(range.size(), limits_.text_bytes));
    const bool was_read = memory_.read(range.begin, std::as_writable_bytes(std::span(value.text)));
    return was_read ? value : Value::unknown("cannot be read");
  }

  // Nothing unless there is a 0 before `limit`, or `may_fill` says that none is needed.
  std::optional<Value> read_c_string(Address start, Address limit, bool may_fill) {
    Address end = start;
    for (; end < limit; ++end) {
      const std::optional<char> letter = memory_.value<char>(end);
      if (!letter) return std::nullopt;
      if (*letter == 0) break;
    }
    return end < limit || may_fill ? std::optional(read_text({start, end})) : std::nullopt;
  }

  std::optional<Value> as_text(const Object& object) {
    constexpr std::uint64_t kLongestOutsideHeap = 1 << 20;
    const Type& type = *object.type;
    if (object.count != 0) {
      return is_character(type) ? read_c_string(object.address, object.address + object.count, true)
                                : std::nullopt;
    }
    if (type.kind == TypeKind::kArray && is_character(*type.target)) {
      const BlockId block = heap_.find(object.address);
      const bool is_flexible = type.count == 0 && block != kNoBlock;
      const Address end = is_flexible ? heap_.extent(block).end : object.address + type.count;
      return read_c_string(object.address, end, true);
    }
    if (type.kind == TypeKind::kPointer && type.target != nullptr && is_character(*type.target)) {
      const Address start = memory_.word(object.address).value_or(0);
      const BlockId block = heap_.find(start);
      return read_c_string(
          start, block != kNoBlock ? heap_.extent(block).end : start + kLongestOutsideHeap, false);
    }
    if (!type.is_aggregate()) return std::nullopt;
    const auto range = find_text(types_, shapes_.slots().choices(), memory_, type, object.address);
    return range ? std::optional(read_text(*range)) : std::nullopt;
  }

  Value of_pointer(const Pointer& pointer, std::uint64_t depth) {
    if (!pointer.value) return Value::unknown("cannot be read");
    Value value{.kind = Kind::kPointer,
                .number = static_cast<long double>(*pointer.value),
                .block = heap_.find(*pointer.value)};
    if (depth == 0 || *pointer.value == 0 || nesting_ >= kDeepest) return value;
    if (!followed_.insert(*pointer.value).second) return value;
    if (const std::optional<Object> target = target_of(pointer)) {
      value.parts.push_back(of_object(*target, depth - 1));
    } else if (value.block != kNoBlock) {
      ++nesting_;
      value.parts.push_back(of_block(value.block, depth - 1));
      --nesting_;
    }
    return value;
  }

  Value of_object(Object object, std::uint64_t depth) {
    if (++values_read_ % 4096 == 0) progress_.step("reading values", 0);
    if (nesting_ > 2 * kDeepest) return Value::unknown("is nested too deeply");
    const std::string type = object.type->name + (object.count != 0 ? "[]" : "");
    ++nesting_;
    std::optional<Value> value = unwrap(object);
    if (!value) value = as_text(object);
    if (!value) value = of_plain_object(object, depth);
    --nesting_;
    value->type = type;
    return std::move(*value);
  }

  // A key is written on one line, so what it points to is left to be shown elsewhere.
  Value of_entry(const Object& pair, std::uint64_t depth) {
    Value entry{.kind = Kind::kStruct, .type = pair.type->name};
    for (const auto& [name, member] : members_of(pair)) {
      entry.parts.push_back(of_object(member, entry.parts.empty() ? 0 : depth));
      entry.parts.back().name = name;
    }
    return entry;
  }

  Value of_plain_object(const Object& object, std::uint64_t depth) {
    if (const std::optional<Pointer> pointer = as_pointer(object))
      return of_pointer(*pointer, depth);
    if (const std::optional<Elements> all = elements_of(object, limits_.elements)) {
      Value list{.kind = all->is_map ? Kind::kMap : Kind::kList, .size = all->count};
      for (const Address address : all->first) {
        const Object element{all->type, address};
        list.parts.push_back(all->is_map ? of_entry(element, depth) : of_object(element, depth));
      }
      return list;
    }
    const Type& type = *object.type;
    if (type.kind == TypeKind::kScalar)
      return read_scalar(memory_, type, object.address, object.bits);
    if (!type.is_aggregate() || type.is_declared_only) return Value::unknown("has no debug info");
    Value whole{Kind::kStruct};
    for (const auto& [name, member] : members_of(object)) {
      // Only one member of a union is in use, so another's pointer may lead anywhere.
      whole.parts.push_back(of_object(member, type.kind == TypeKind::kUnion ? 0 : depth));
      whole.parts.back().name = name;
    }
    return whole;
  }

  // Without a type that the debug info describes, a block is its words. A runtime may name them.
  Value of_block(BlockId block, std::uint64_t depth) {
    if (const std::optional<Object> object = object_in(block)) return of_object(*object, depth);
    const ObjectLayout* layout = shapes_[shape_of_(block)].layout;
    const AddressRange extent = heap_.extent(block);
    const bool is_scanned = heap_.block(block).scanning != Scanning::kNone;
    Value whole{.kind = Kind::kStruct};
    for (std::uint64_t offset = 0; offset + kWordBytes <= extent.size(); offset += kWordBytes) {
      const std::string name =
          layout != nullptr ? layout->runtime->slot_name(*layout, extent.begin, offset) : "";
      if (layout != nullptr && name.empty()) continue;
      if (whole.size++ >= limits_.elements) continue;
      const std::optional<std::uint64_t> word = memory_.word(extent.begin + offset);
      const bool points = word && is_scanned && heap_.resolve(*word) != kNoBlock;
      whole.parts.push_back(points ? of_pointer({nullptr, word}, depth)
                                   : Value::unknown(word ? hex(*word) : "cannot be read"));
      whole.parts.back().name = name.empty() ? fmt::format("+{}", offset) : name;
    }
    return whole;
  }

  const Heap& heap_;
  Types& types_;
  Shapes& shapes_;
  std::function<ShapeId(BlockId)> shape_of_;
  Progress& progress_;
  MemoryCache memory_;
  ReadLimits limits_;
  std::unordered_map<const Type*, Members> layouts_;
  std::unordered_set<Address> followed_;
  int nesting_ = 0;
  std::uint64_t values_read_ = 0;
};

Contents::Contents(const Target& target, const Heap& heap, Types& types, Shapes& shapes,
                   std::function<std::uint32_t(BlockId)> shape_of, Progress& progress)
    : reader_(
          std::make_unique<Reader>(target, heap, types, shapes, std::move(shape_of), progress)) {}

Contents::~Contents() = default;

Value Contents::read(BlockId block, std::span<const FieldStep> path, const ReadLimits& limits) {
  return reader_->read(block, path, limits);
}

}  // namespace inspector
