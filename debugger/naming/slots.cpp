#include "debugger/naming/slots.h"

#include <fmt/core.h>

#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr int kMaxDepth = 64;
constexpr std::uint64_t kMaxCachedWords = 1 << 13;

void append_member(std::string& field, std::string_view member) {
  if (!field.empty() && !member.empty()) field += '.';
  field += member;
}

std::string not_a_pointer(std::string_view type) {
  // "a uint64_t", but "an unsigned long".
  const bool has_vowel =
      std::string_view("aeioAEIO").find(type.front()) != std::string_view::npos ||
      type.starts_with("un");
  return fmt::format("is {} {}, not a pointer", has_vowel ? "an" : "a", type);
}

// Programs use arrays of these as storage for objects of any type, so they may hold pointers.
bool is_raw_storage(const Type& element) {
  return element.name == "unsigned char" || element.qualified_name == "std::byte";
}

// libstdc++'s raw storage for one object, whose type is the template's argument.
bool is_buffer_for_argument(const Type& type) {
  return type.qualified_name.starts_with("__gnu_cxx::__aligned_");
}

// The member of a tuple or a compressed pair. The member around it says what it is for.
bool is_wrapped_value(std::string_view member) {
  return member == "_M_head_impl" || member == "__value_";
}

bool is_view_of_elements(const Type& type) {
  const std::string_view name = bare_name(type.qualified_name);
  return is_library_type(type) && (name.ends_with("iterator") || name == "__wrap_iter" ||
                                   name == "span" || name == "basic_string_view");
}

// Such as `std::_List_node_base`. A pointer to one does not tell what the whole object is.
bool is_private_to_library(const Type& type) {
  return is_library_type(type) && bare_name(type.qualified_name).starts_with('_');
}

}  // namespace

SlotName Slots::name(const Type& type, std::uint64_t offset, Address slot) {
  Descent descent{.wants_name = true, .slot = slot};
  return descend(type, {offset}, descent) ? std::move(descent.name) : SlotName();
}

Slots::Known Slots::search(const Type& type, std::uint64_t offset) {
  Descent descent;
  if (!descend(type, {offset}, descent)) return {};
  return {true, descent.link, descent.choice, descent.link.is_deque() ? descent.core : Decider()};
}

const Slots::Known& Slots::learn(const Type& type, std::uint64_t offset) {
  const std::uint64_t word = offset / kWordBytes;
  if (offset % kWordBytes != 0 || word >= kMaxCachedWords) return uncached_ = search(type, offset);
  auto*& recent = recent_[type.identity % recent_.size()];
  if (recent == nullptr || recent->first != &type) recent = &*known_.try_emplace(&type).first;
  std::vector<std::optional<Known>>& words = recent->second;
  if (word >= words.size()) words.resize(word + 1);
  std::optional<Known>& entry = words[word];
  if (!entry) entry = search(type, offset);
  return *entry;
}

Link Slots::link(const Type& type, std::uint64_t offset, Address slot) {
  const Known* found = &known(type, offset);
  for (int depth = 0; found->choice.type != nullptr && slot != 0 && depth < kMaxDepth; ++depth) {
    const std::uint64_t within = found->choice.offset;
    const auto reading = choices_.read(*found->choice.type, slot - within);
    if (!reading) break;
    if (!reading->covers(within) || !reading->covers(within + kWordBytes - 1)) {
      return {.hold = Hold::kNone};
    }
    found = &known(*reading->part, within - reading->offset);
    if (!found->has_member) return {.hold = Hold::kNone};
  }
  if (found->deque.type == nullptr) return found->link;
  // Unless we can read the deque, we cannot tell its elements from those that were popped.
  Link link = found->link;
  link.deque = slot != 0 ? deques_.at(*found->deque.type, link, slot - found->deque.offset) : 0;
  return link.deque != 0 ? link : Link();
}

std::optional<Choices::Reading> Slots::part_in_use(const Type& type, std::uint64_t offset,
                                                   Address slot) {
  const auto [choice, within] = known(type, offset).choice;
  const auto reading = choice != nullptr ? choices_.read(*choice, slot - within) : std::nullopt;
  const bool is_settled = reading && reading->covers(within) &&
                          has_fixed_link(*reading->part, within - reading->offset);
  return is_settled ? reading : std::nullopt;
}

bool Slots::descend(const Type& declared, Position at, Descent& descent) {
  if (++at.depth > kMaxDepth) return false;
  const Type& type = types_.defined(declared);
  if (type.is_declared_only || type.kind == TypeKind::kOpaque) return true;
  if (type.kind == TypeKind::kArray) return enter_array(type, at, descent);
  if (type.kind == TypeKind::kStruct) return enter_struct(type, at, descent);
  if (type.kind == TypeKind::kUnion) return enter_union(type, at, descent);
  if (at.offset >= type.size) return false;
  if (type.kind == TypeKind::kPointer) {
    if (at.offset == 0) reach_pointer(type, descent);
  } else {
    descent.name.pointerness = Pointerness::kNotPointer;
    descent.link.hold = Hold::kDoubtful;
    if (descent.wants_name && !type.name.empty()) descent.name.doubt = not_a_pointer(type.name);
  }
  return true;
}

void Slots::reach_pointer(const Type& pointer, Descent& descent) {
  descent.name.pointerness = Pointerness::kPointer;
  std::optional<Containers::Meaning> meaning;
  if (const Containers::Meaning* own = containers_.meaning_of(pointer)) {
    meaning = *own;
    descent.core = {};
  } else if (descent.core.type != nullptr) {
    meaning = containers_.meaning(*descent.container, *descent.core.type, descent.member, pointer);
  }
  if (meaning) {
    descent.link = meaning->link;
    descent.name.container_detail = meaning->is_detail;
    descent.name.doubt = meaning->doubt;
  } else if (pointer.target->kind != TypeKind::kOpaque && !is_private_to_library(*pointer.target)) {
    descent.link = Link::to(Link::Kind::kPointer, pointer.target, Hold::kPointer);
  }
}

bool Slots::enter_array(const Type& array, Position at, Descent& descent) {
  const Type& element = *array.target;
  const bool runs_on = at.is_last && array.count <= 1;
  if (element.size == 0) return true;
  if (at.offset >= array.size && !runs_on) return false;
  if (descent.wants_name) descent.name.field += fmt::format("[{}]", at.offset / element.size);
  if (element.kind == TypeKind::kScalar && element.size == 1) {
    if (runs_on || is_raw_storage(element)) return true;
    descent.name.pointerness = Pointerness::kNotPointer;
    descent.link.hold = Hold::kDoubtful;
    if (descent.wants_name) descent.name.doubt = not_a_pointer(element.name + " array");
    return true;
  }
  return descend(element, {at.offset % element.size, false, at.depth}, descent);
}

bool Slots::enter_field(const Type& owner, const Field& field, Position at, Descent& descent) {
  if (field.offset > at.offset) return false;
  at.offset -= field.offset;
  const Type& type = types_.defined(*field.type);
  if (at.offset >= type.size && type.size != 0 && !at.is_last) return false;

  Descent inner = descent;
  if (!is_wrapped_value(field.name) && (!field.is_base || !is_library_type(owner))) {
    inner.member = field.name;
  }
  const bool is_librarys_union = descent.container != nullptr && owner.name == "(unnamed union)";
  const bool is_hidden = (is_library_type(owner) || is_librarys_union) && field.name != "first" &&
                         field.name != "second";
  if (inner.wants_name && !is_hidden) append_member(inner.name.field, field.name);
  if (!descend(type, at, inner)) return false;
  descent = std::move(inner);
  return true;
}

bool Slots::enter_struct(const Type& type, Position at, Descent& descent) {
  if (at.offset >= type.size && !(at.is_last && types_.has_flexible_tail(type))) return false;
  if (is_buffer_for_argument(type)) {
    const std::vector<const Type*> arguments = types_.template_arguments(type);
    return arguments.empty() || descend(*arguments.front(), at, descent);
  }
  if (type.qualified_name.starts_with("autogc::Member<") && descent.core.type == nullptr) {
    const bool has_pointer =
        !types_.fields(type).empty() && enter_field(type, types_.fields(type).back(), at, descent);
    descent.link.is_member = has_pointer;
    return has_pointer;
  }
  // A Weak stores its pointer as a number, to hide it from the collector.
  if (type.qualified_name.starts_with("autogc::Weak<")) {
    const std::vector<const Type*> arguments = types_.template_arguments(type);
    if (!arguments.empty()) reach_pointer(types_.pointer_to(*arguments.front()), descent);
    return true;
  }
  if (!choices_.is_choice(type)) return enter_members(type, at, descent);
  if (descent.slot != 0) {
    if (const auto reading = choices_.read(type, descent.slot - at.offset)) {
      return enter_choice(*reading, at, descent);
    }
  }
  if (descent.choice.type == nullptr) descent.choice = {&type, at.offset};
  at.is_last = false;
  enter_members(type, at, descent);
  // The members tell what the slot would be if it were in use, but not whether it is.
  descent.link.hold = Hold::kUnknown;
  descent.name.pointerness = Pointerness::kUnknown;
  descent.name.doubt.clear();
  return true;
}

bool Slots::enter_choice(const Choices::Reading& reading, Position at, Descent& descent) {
  descent.container = nullptr;
  descent.core = {};
  if (reading.covers(at.offset) &&
      descend(*reading.part, {at.offset - reading.offset, false, at.depth}, descent)) {
    return true;
  }
  descent.name.doubt = reading.doubt;
  return true;
}

bool Slots::enter_members(const Type& type, Position at, Descent& descent) {
  if (!is_library_type(type)) {
    descent.container = nullptr;
    descent.core = {};
  } else if (descent.core.type == nullptr) {
    if (descent.container == nullptr || !is_private_to_library(type)) descent.container = &type;
    if (containers_.is_core(type)) descent.core = {&type, at.offset};
  }
  // We search from the last field to the first, because a member may lie in the padding at the end
  // of a base class, which would otherwise claim the offset. A member of unknown size would claim
  // any offset, although it may be an empty allocator, so it gets only what the others leave.
  const std::vector<Field>& fields = types_.fields(type);
  for (const bool wants_sized : {true, false}) {
    for (std::size_t index = fields.size(); index-- > 0;) {
      if (types_.defined(*fields[index].type).is_declared_only == wants_sized) continue;
      Position within = at;
      within.is_last = at.is_last && index + 1 == fields.size();
      if (!enter_field(type, fields[index], within, descent)) continue;
      // An iterator's type tells too little about a container's storage, so its claim must wait
      // until the container has made its own.
      if (descent.link.hold == Hold::kPointer && descent.link.kind == Link::Kind::kPointer &&
          is_view_of_elements(type)) {
        descent.link.hold = Hold::kUnknown;
      }
      return true;
    }
  }
  return false;
}

// We cannot know which member of a union is in use. So we read the slot as each member that covers
// it, and report only what those readings agree on.
bool Slots::enter_union(const Type& type, Position at, Descent& descent) {
  at.is_last = false;
  std::vector<Descent> readings;
  for (const Field& field : types_.fields(type)) {
    Descent reading = descent;
    reading.slot = 0;  // The bytes may be another member's.
    if (enter_field(type, field, at, reading)) readings.push_back(std::move(reading));
  }
  if (readings.empty()) return false;
  Descent agreed = readings.front();
  const std::string& own_name = descent.name.field;
  // An anonymous union has only its members' names: "number|object".
  const bool is_anonymous = descent.member.empty() && type.name.starts_with('(');
  for (const Descent& other : std::span(readings).subspan(1)) {
    if (is_anonymous && other.name.field.size() > own_name.size()) {
      agreed.name.field += '|' + other.name.field.substr(own_name.size() + !own_name.empty());
    } else {
      agreed.name.field = own_name;
    }
    if (other.name.pointerness != agreed.name.pointerness) {
      agreed.name.pointerness = Pointerness::kUnknown;
    }
    if (other.name.doubt != agreed.name.doubt) {
      const bool is_doubtful = agreed.name.pointerness == Pointerness::kNotPointer;
      agreed.name.doubt = is_doubtful ? "is a union with no pointer there" : "";
    }
    if (other.link.kind != agreed.link.kind || other.link.target != agreed.link.target) {
      agreed.link = {.hold = agreed.link.hold};
    }
    if (other.link.hold != agreed.link.hold) agreed.link.hold = Hold::kUnknown;
  }
  agreed.slot = descent.slot;
  agreed.choice = descent.choice;
  if (agreed.link.is_deque()) agreed.link = {};
  // The union may have no member at all, so none of them is sure to own anything.
  if (!is_library_type(type) && descent.container == nullptr) {
    agreed.link.hold = std::max(agreed.link.hold, Hold::kPointer);
  }
  descent = std::move(agreed);
  return true;
}

}  // namespace inspector
