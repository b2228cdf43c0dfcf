// The library classes whose value decides what their bytes mean: variant, optional, function and
// string. Each has at most one part in use, and whatever lies outside that part is stale or text.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "debugger/heap/memory_cache.h"
#include "debugger/naming/containers.h"

namespace inspector {

class Choices {
 public:
  struct Reading {
    const Type* part = nullptr;  // Null if none is in use.
    std::uint64_t offset = 0;
    std::string_view doubt;  // About a word outside the part.

    bool covers(std::uint64_t at) const {
      return part != nullptr && at >= offset && (part->size == 0 || at - offset < part->size);
    }
  };

  Choices(Types& types, Containers& containers, MemoryCache& memory)
      : types_(types), containers_(containers), memory_(memory) {}

  bool is_choice(const Type& type) { return choice_of(type).kind != Kind::kNone; }
  // Nothing if the object cannot be read, makes no sense, or holds a type that is not described.
  std::optional<Reading> read(const Type& type, Address object);
  // Where the characters of a string of `char` are. Nothing for any other type.
  std::optional<AddressRange> text(const Type& type, Address object);

 private:
  enum class Kind : std::uint8_t {
    kNone,
    kVariant,
    kOptional,
    kGnuFunction,
    kLlvmFunction,
    kTracedFunction,  // autogc::Function.
    kGnuString,
    kLlvmString,
  };
  struct Choice {
    Kind kind = Kind::kNone;
    // The member that decides: an index, a flag, a manager function or a pointer.
    std::uint64_t tag_offset = 0;
    std::uint64_t tag_bytes = kWordBytes;
    std::vector<Field> parts;
  };

  const Choice& choice_of(const Type& type);
  Choice describe_variant(const Type& type);
  Choice describe_optional(const Type& type);
  Choice describe_function(const Type& type);
  Choice describe_traced_function(const Type& type);
  Choice describe_string(const Type& type);
  std::optional<Reading> read_gnu_function(Address manager);
  Reading read_traced_function(const Choice& choice, Address caller);
  std::optional<Reading> read_llvm_function(const Choice& choice, Address object, Address wrapper);

  Types& types_;
  Containers& containers_;
  MemoryCache& memory_;
  std::unordered_map<const Type*, Choice> choices_;
  const decltype(choices_)::value_type* last_choice_ = nullptr;
  std::unordered_map<Address, std::optional<Reading>> closures_;  // By function or vtable.
};

}  // namespace inspector
