#include "debugger/heap/boehm/descriptors.h"

#include <algorithm>

namespace inspector::boehm {
namespace {

unsigned procedure_of(std::uint64_t descriptor) { return descriptor >> 2 & (kMarkProcedures - 1); }
std::uint64_t argument_of(std::uint64_t descriptor) { return descriptor >> 8; }

// The kind that typed objects use keeps each one's descriptor in its last word.
constexpr std::uint64_t kDescriptorInLastWord = -kWordBytes | 3;

}  // namespace

// Follows one object's descriptor. The work is bounded, because descriptors are the program's data
// and may be damaged.
class Descriptors::Walk {
 public:
  Walk(const Descriptors& owner, AddressRange object, MemoryCache& memory,
       std::vector<AddressRange>& runs)
      : owner_(owner), object_(object), memory_(memory), runs_(runs), steps_(object.size() + 256) {}

  void follow(Address base, std::uint64_t descriptor, unsigned depth) {
    if (!take_step(depth)) return;
    switch (tag_of(descriptor)) {
      case DescriptorTag::kLength:
        return add(base, descriptor);
      case DescriptorTag::kBitmap:
        for (std::uint64_t bits = descriptor & ~3ULL; bits != 0; bits <<= 1, base += kWordBytes) {
          if (bits >> 63 != 0) add(base, kWordBytes);
        }
        return;
      case DescriptorTag::kInObject:
        return follow(base, descriptor_in_object(base, descriptor), depth + 1);
      case DescriptorTag::kProcedure:
        if (procedure_of(descriptor) == owner_.typed_procedure_) {
          return follow_extended(base, argument_of(descriptor));
        }
        if (procedure_of(descriptor) != owner_.array_procedure_) return add(base, object_.size());
        if (const Address node = word(object_.end - kWordBytes)) {
          follow_array(base, node, depth + 1);
          add(object_.end - kWordBytes, kWordBytes);
        }
        return;
    }
  }

  bool gave_up() const { return gave_up_; }

 private:
  static constexpr unsigned kDeepest = 32;

  bool take_step(unsigned depth) {
    gave_up_ |= depth > kDeepest || steps_ == 0;
    if (!gave_up_) --steps_;
    return !gave_up_;
  }

  std::uint64_t word(Address address) {
    const std::optional<std::uint64_t> value = memory_.word(address);
    gave_up_ |= !value;
    return value.value_or(0);
  }

  void add(Address begin, std::uint64_t bytes) {
    if (!object_.contains(begin) || bytes == 0) return;
    const Address end = begin + std::min(bytes, object_.end - begin);
    if (!runs_.empty() && runs_.back().end == begin) {
      runs_.back().end = end;
    } else {
      runs_.push_back({begin, end});
    }
  }

  // A negative offset means that the descriptor is in the type that the first word points to.
  std::uint64_t descriptor_in_object(Address base, std::uint64_t descriptor) {
    constexpr std::uint64_t kTypeBias = 16;
    const std::uint64_t offset = descriptor & ~3ULL;
    if (static_cast<std::int64_t>(descriptor) >= 0) return word(base + offset);
    const Address type = word(base);
    return type == 0 ? 0 : word(type - offset - kTypeBias);
  }

  // A chain of records, each a bitmap of 64 words (first word lowest) and a "continued" flag.
  void follow_extended(Address base, std::uint64_t index) {
    for (bool continued = true; continued && take_step(0); ++index, base += 64 * kWordBytes) {
      gave_up_ |= index >= owner_.library_.extended_descriptor_count;
      const Address record = owner_.library_.extended_descriptors + index * 16;
      Address slot = base;
      for (std::uint64_t bits = word(record); bits != 0; bits >>= 1, slot += kWordBytes) {
        if ((bits & 1) != 0) add(slot, kWordBytes);
      }
      continued = static_cast<std::uint32_t>(word(record + kWordBytes)) != 0;
    }
  }

  // A tree of repeats and sequences, four words a node. Returns the address after what it covers.
  Address follow_array(Address base, Address node, unsigned depth) {
    enum : std::uint64_t { kLeaf = 1, kRepeat = 2, kSequence = 3 };
    if (!take_step(depth)) return base;
    const std::uint64_t tag = word(node), first = word(node + 8), second = word(node + 16);
    if (tag == kLeaf) {
      const std::uint64_t descriptor = word(node + 24);
      for (std::uint64_t i = 0; i < second && !gave_up_; ++i, base += first) {
        follow(base, descriptor, depth + 1);
      }
    } else if (tag == kRepeat) {
      for (std::uint64_t i = 0; i < first && !gave_up_; ++i) {
        base = follow_array(base, second, depth + 1);
      }
    } else if (tag == kSequence) {
      base = follow_array(follow_array(base, first, depth + 1), second, depth + 1);
    } else {
      gave_up_ = true;
    }
    return base;
  }

  const Descriptors& owner_;
  AddressRange object_;
  MemoryCache& memory_;
  std::vector<AddressRange>& runs_;
  std::uint64_t steps_;
  bool gave_up_ = false;
};

// Typed allocation registers a kind and a procedure for objects, then one of each for arrays.
Descriptors::Descriptors(const Library& library) : library_(library) {
  for (std::size_t kind = 1; kind < library.kinds.size(); ++kind) {
    const std::uint64_t descriptor = library.kinds[kind].descriptor;
    const unsigned procedure = procedure_of(descriptor);
    if (library.kinds[kind - 1].descriptor == kDescriptorInLastWord &&
        tag_of(descriptor) == DescriptorTag::kProcedure && procedure > 0 &&
        library.owns_code(library.mark_procedures[procedure]) &&
        library.owns_code(library.mark_procedures[procedure - 1])) {
      array_procedure_ = procedure;
      typed_procedure_ = procedure - 1;
    }
  }
  for (const Address procedure : library.mark_procedures) {
    if (procedure != 0 && !library.owns_code(procedure)) some_program_procedure_ = procedure;
  }
}

void Descriptors::scanned_words(AddressRange object, std::uint64_t descriptor, MemoryCache& memory,
                                std::vector<AddressRange>& runs) const {
  runs.clear();
  Walk walk(*this, object, memory, runs);
  walk.follow(object.begin, descriptor, 0);
  // Too many references are safer than too few: nothing live is then called unreachable.
  if (walk.gave_up()) runs.assign(1, object);
}

Scanning Descriptors::scanning(std::uint64_t descriptor) const {
  if (descriptor == 0) return Scanning::kNone;
  const bool whole =
      tag_of(descriptor) == DescriptorTag::kLength ||
      (tag_of(descriptor) == DescriptorTag::kProcedure && may_call_program(descriptor));
  return whole ? Scanning::kConservative : Scanning::kLayout;
}

bool Descriptors::may_call_program(std::uint64_t descriptor) const {
  if (tag_of(descriptor) == DescriptorTag::kInObject) return some_program_procedure_ != 0;
  return tag_of(descriptor) == DescriptorTag::kProcedure &&
         procedure_of(descriptor) != typed_procedure_ &&
         procedure_of(descriptor) != array_procedure_;
}

Address Descriptors::program_procedure(std::uint64_t descriptor) const {
  if (tag_of(descriptor) == DescriptorTag::kInObject) return some_program_procedure_;
  return library_.mark_procedures[procedure_of(descriptor)];
}

}  // namespace inspector::boehm
