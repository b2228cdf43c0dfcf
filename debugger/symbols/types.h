// The program's types, read from DWARF as they are needed. Typedefs and qualifiers are looked
// through. Each unit has its own copy of a type; `identity` tells which copies are the same.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "debugger/symbols/die.h"
#include "debugger/target/target.h"

namespace inspector {

class DebugInfo;
class ModuleSet;
struct Type;

// Opaque is void, a function, or whatever could not be read.
enum class TypeKind : std::uint8_t { kOpaque, kScalar, kPointer, kStruct, kUnion, kArray };

struct Field {
  std::string_view name;  // Empty for a base class, or an anonymous struct or union.
  std::uint64_t offset = 0;
  const Type* type = nullptr;
  bool is_base = false;
};

struct Type {
  TypeKind kind = TypeKind::kOpaque;
  std::string name;            // To show: "vector<Edit*>", "uintptr_t".
  std::string qualified_name;  // As DebugInfo::respell() spells it.
  std::uint64_t size = 0;      // 0 if unknown.
  std::uint32_t identity = 0;
  const Type* target = nullptr;  // What it points to, or its element.
  std::uint64_t count = 0;       // Of an array; 0 if flexible or unknown.
  bool is_declared_only = false;
  bool is_closure = false;  // A lambda's object.

  DebugInfo* source = nullptr;  // Null for a type that no DWARF describes.
  Die die{};
  mutable std::optional<std::vector<Field>> fields;  // Read through Types::fields().
  mutable const Type* definition = nullptr;          // Read through Types::defined().

  bool is_aggregate() const { return kind == TypeKind::kStruct || kind == TypeKind::kUnion; }
};

class Types {
 public:
  explicit Types(ModuleSet& modules);

  ModuleSet& modules() const { return modules_; }
  const Type& opaque() const { return *opaque_; }
  const Type& of(DebugInfo& source, Die type) { return read(source, type, 0); }
  // The type of a variable or member.
  const Type& declared_for(DebugInfo& source, Die entry) { return read_referred(source, entry, 0); }
  // Adds a type that no debug info describes, such as a container's node or a class known only by
  // name.
  Type& add(Type type);
  const Type& pointer_to(const Type& target);

  // Every distinct type with this qualified name, in the first module that has one.
  std::vector<const Type*> named(std::string_view qualified_name);
  // A forward declaration's definition, if the program has exactly one; else the type itself.
  const Type& defined(const Type& type) {
    return type.is_declared_only && type.source != nullptr ? find_definition(type) : type;
  }

  const std::vector<Field>& fields(const Type& type);
  std::vector<const Type*> bases(const Type& type);  // Direct and indirect.
  std::vector<const Type*> template_arguments(const Type& type);
  std::uint64_t alignment(const Type& type) { return alignment(type, 0); }
  bool is_polymorphic(const Type& type);
  // Whether its last member is an array that may run past its end.
  bool has_flexible_tail(const Type& type);
  // Whether a pointer to `whole` is also one to `head`: a base, or a first member, at any depth.
  bool starts_with(const Type& whole, const Type& head) { return starts_with(whole, head, 0); }
  // The larger structs that start with `head`, in its module.
  const std::vector<const Type*>& extensions_of(const Type& head);
  // The type of a whole object of a class: the same type, with its virtual bases among its fields.
  // Their offsets are not in the debug info but in the vtable, so this needs an object's address.
  // `type` itself is left alone, or the name of a slot would depend on which objects were seen.
  const Type& with_virtual_bases(const Type& type, Address object);

 private:
  // The ways in which a name may mean a type, strictest first.
  enum class Match : std::uint8_t {
    kTag,
    kTypedef,
    // People, and __PRETTY_FUNCTION__, leave out inline namespaces and default arguments.
    kLibraryDefaultsLeftOut,  // "std::vector<int>": only arguments such as allocators are missing.
    kDefaultsLeftOut,         // Any last arguments are missing.
    kScopesLeftOut,           // So are the arguments' scopes: "std::vector<Edit*>".
  };
  using DiesByName = std::unordered_map<std::string_view, std::vector<Die>>;

  const Type& read(DebugInfo& source, Die die, int depth);
  const Type& read_referred(DebugInfo& source, Die die, int depth);
  const Type& read_new(DebugInfo& source, Die die, int depth);
  const Type& read_named(DebugInfo& source, Die die);
  const Type& read_array(DebugInfo& source, Die die, int depth);
  const Type& find_definition(const Type& type);
  Type& keep(Type type, const std::string& identity);
  bool matches(DebugInfo& source, Die die, const std::string& name, Match match);
  std::vector<const Type*> named_in(DebugInfo& source, std::string name, Match match);
  std::uint64_t alignment(const Type& type, int depth);
  bool starts_with(const Type& whole, const Type& head, int depth);
  const DiesByName& structs_by_head(DebugInfo& source);

  ModuleSet& modules_;
  std::deque<Type> types_;
  const Type* opaque_;
  std::unordered_map<std::string, std::uint32_t> identities_;
  std::unordered_map<const void*, const Type*> by_die_;
  // Each look-up of a template's instance compares its name with those of all the others.
  std::unordered_map<const void*, std::string> own_names_;  // By entry.
  std::unordered_map<const Type*, const Type*> pointers_;
  std::unordered_map<const Type*, std::vector<const Type*>> extensions_;
  std::map<const DebugInfo*, DiesByName> structs_by_head_;
};

}  // namespace inspector
