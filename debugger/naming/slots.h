// What lies at an offset in a type: the field's name, whether it is a pointer, and to what.
#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "debugger/naming/choices.h"
#include "debugger/naming/containers.h"
#include "debugger/naming/deques.h"
#include "debugger/naming/names.h"
#include "debugger/symbols/types.h"

namespace inspector {

// Offsets past a type's size are in its flexible member, if it has one.
class Slots {
 public:
  Slots(Types& types, MemoryCache& memory)
      : types_(types),
        containers_(types),
        choices_(types, containers_, memory),
        deques_(types, memory) {}

  // `slot` is the slot's own address. Without it, whatever depends on the object's value, such as
  // the member that a variant has, is unsure.
  SlotName name(const Type& type, std::uint64_t offset, Address slot = 0);
  Link link(const Type& type, std::uint64_t offset, Address slot = 0);
  bool depends_on_value(const Type& type, std::uint64_t offset) {
    return known(type, offset).choice.type != nullptr;
  }
  // Whether link() gives the same for every object of the type.
  bool has_fixed_link(const Type& type, std::uint64_t offset) {
    return !depends_on_value(type, offset) && known(type, offset).deque.type == nullptr;
  }
  // For a slot that depends on one value alone, the part that this value puts in use there.
  std::optional<Choices::Reading> part_in_use(const Type& type, std::uint64_t offset, Address slot);
  Containers& containers() { return containers_; }
  Choices& choices() { return choices_; }
  Deques& deques() { return deques_; }
  bool is_node(const Type& type) const { return containers_.is_node(type); }

 private:
  // An object around the slot whose value settles what the slot means.
  struct Decider {
    const Type* type = nullptr;
    std::uint64_t offset = 0;  // Of the slot in it.
  };
  // What a type alone tells about a slot.
  struct Known {
    bool has_member = false;
    Link link;
    Decider choice;
    Decider deque;
  };
  // What has been learnt so far on the way from a type down to the member at one offset.
  struct Descent {
    bool wants_name = false;
    Address slot = 0;
    SlotName name;
    Link link;
    Decider choice;  // The outermost one that could not be read.
    // The innermost member so far, even if it is left out of the name.
    std::string_view member;
    // The public library class that the search is inside: `std::map`.
    const Type* container = nullptr;
    Decider core;
  };
  struct Position {
    std::uint64_t offset = 0;
    bool is_last = true;  // No member follows, so an array here may extend to the end of the block.
    int depth = 0;
  };

  // The result is valid until the next call.
  const Known& known(const Type& type, std::uint64_t offset) {
    const auto* recent = recent_[type.identity % recent_.size()];
    const std::uint64_t word = offset / kWordBytes;
    if (recent != nullptr && recent->first == &type && offset % kWordBytes == 0 &&
        word < recent->second.size()) {
      if (const std::optional<Known>& entry = recent->second[word]) return *entry;
    }
    return learn(type, offset);
  }
  const Known& learn(const Type& type, std::uint64_t offset);
  Known search(const Type& type, std::uint64_t offset);
  // Each returns false if no member is there.
  bool descend(const Type& declared, Position at, Descent& descent);
  bool enter_array(const Type& array, Position at, Descent& descent);
  bool enter_struct(const Type& type, Position at, Descent& descent);
  bool enter_choice(const Choices::Reading& reading, Position at, Descent& descent);
  bool enter_members(const Type& type, Position at, Descent& descent);
  bool enter_union(const Type& type, Position at, Descent& descent);
  bool enter_field(const Type& owner, const Field& field, Position at, Descent& descent);
  void reach_pointer(const Type& pointer, Descent& descent);

  Types& types_;
  Containers containers_;
  Choices choices_;
  Deques deques_;
  std::unordered_map<const Type*, std::vector<std::optional<Known>>> known_;  // By word.
  std::array<decltype(known_)::value_type*, 1024> recent_{};  // By the type's identity.
  Known uncached_;
};

}  // namespace inspector
