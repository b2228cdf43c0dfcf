#include "debugger/naming/containers.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/symbols/debug_info.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

std::uint64_t round_up(std::uint64_t offset, std::uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

bool is_from_libcxx(Types& types, const Type& type) {
  // Both libraries declare this class outside their own inline namespaces.
  if (type.name == "exception_ptr") return find_member(types, type, {"__ptr_"}).has_value();
  return type.source->qualified_name(type.die).starts_with("std::__1::");
}

// A bucket of an autogc::HashMap or HashSet, or the link from one of its nodes to the next.
const Layout kHashLink{"HashLink"};

Link link_to(Link::Kind kind, const Type& target, Hold hold) {
  if (target.kind == TypeKind::kOpaque && kind != Link::Kind::kSelfDescribing)
    return {.hold = hold};
  return Link::to(kind, &target, hold);
}

// Another deleter may return the object to a pool, or do nothing, so its pointer is a plain one.
std::optional<Link> unique_link(const Type& unique, const Type& target) {
  const std::string& name = unique.qualified_name;
  const std::size_t deleter = name.rfind(", std::default_delete<");
  if (deleter == std::string::npos || !name.ends_with(">>")) return std::nullopt;
  const bool is_array = name.ends_with("[]>>");
  return link_to(is_array ? Link::Kind::kNewArray : Link::Kind::kObject, target, Hold::kOwner);
}

}  // namespace

bool is_hash_map_node(const Type& type) {
  return type.qualified_name.starts_with("autogc::detail::HashNode<std::pair<");
}

bool is_library_type(const Type& type) {
  const std::string& name = type.qualified_name;
  // The element of a HashSet's node is shown as `value`, like that of a standard set.
  if (name.starts_with("autogc::detail::HashNode<")) return is_hash_map_node(type);
  return type.source != nullptr && (name.starts_with("std::") || name.starts_with("__gnu_cxx::") ||
                                    name.starts_with("autogc::"));
}

std::optional<Field> find_member(Types& types, const Type& type,
                                 std::initializer_list<std::string_view> names) {
  // The search is breadth first, so that it finds an object's own member before that of an element.
  constexpr std::size_t kMostParts = 256;
  std::vector<Field> parts{{"", 0, &type}};
  for (std::size_t next = 0; next < parts.size() && next < kMostParts; ++next) {
    const Field part = parts[next];
    for (Field field : types.fields(*part.type)) {
      field.offset += part.offset;
      field.type = &types.defined(*field.type);
      if (std::ranges::find(names, field.name) != names.end()) return field;
      const bool is_private =
          is_library_type(*field.type) && bare_name(field.type->qualified_name).starts_with('_');
      // A union holds the user's values, whose members may have the same names.
      if (field.type->kind == TypeKind::kStruct && (is_private || field.name.empty())) {
        parts.push_back(field);
      }
    }
  }
  return std::nullopt;
}

const Layout* Containers::layout_of(const Type& type) {
  const auto [known, is_new] = layouts_.try_emplace(&type);
  if (is_new && type.qualified_name.starts_with("autogc::detail::HashLink<"))
    known->second = &kHashLink;
  // A vector of bits has other members under the same names.
  if (!is_new || !type.qualified_name.starts_with("std::") ||
      type.qualified_name.starts_with("std::vector<bool,")) {
    return known->second;
  }
  const auto& layouts = is_from_libcxx(types_, type) ? libcxx_layouts() : libstdcxx_layouts();
  const auto layout =
      std::ranges::find(layouts, bare_name(type.qualified_name), &Layout::class_name);
  return known->second = layout != layouts.end() ? &*layout : nullptr;
}

const Containers::Meaning* Containers::meaning_of(const Type& pointer) const {
  const auto found = meanings_.find(&pointer);
  return found != meanings_.end() ? &found->second : nullptr;
}

const Type& Containers::pointer_with(const Meaning& meaning, const std::string& name,
                                     const std::string& qualified_name) {
  const Link link = meaning.link;
  const Type*& pointer = pointers_[{link.target, link.kind, link.hold, qualified_name}];
  if (pointer == nullptr) {
    pointer = &types_.add({.kind = TypeKind::kPointer,
                           .name = name,
                           .qualified_name = qualified_name,
                           .size = kWordBytes,
                           .target = link.target != nullptr ? link.target : &types_.opaque()});
    meanings_[pointer] = meaning;
  }
  return *pointer;
}

const Type& Containers::inner_pointer(const Type& container, std::string_view role, Link link) {
  return pointer_with({.link = link, .is_detail = true}, fmt::format("{} {}", container.name, role),
                      fmt::format("{} {}", container.qualified_name, role));
}

// libc++ wraps a map's pair in a class that newer releases never define, so we lay the pair out.
const Type* Containers::pair_for(const Type& map) {
  const Type*& known = pairs_[&map];
  const std::vector<const Type*> arguments = types_.template_arguments(map);
  if (known != nullptr || arguments.size() < 2) return known;
  const Type& key = types_.defined(*arguments[0]);
  const Type& value = types_.defined(*arguments[1]);
  if (key.size == 0 || value.size == 0) return nullptr;
  Type& pair = types_.add({.kind = TypeKind::kStruct,
                           .name = fmt::format("pair<{}, {}>", key.name, value.name),
                           .qualified_name = fmt::format("std::pair<{}, {}>", key.qualified_name,
                                                         value.qualified_name)});
  const std::uint64_t second = round_up(key.size, types_.alignment(value));
  pair.fields = {{"first", 0, &key}, {"second", second, &value}};
  pair.size = round_up(second + value.size, types_.alignment(pair));
  return known = &pair;
}

const Type* Containers::element_of(const Type& container, const Type& core) {
  const std::vector<const Type*> arguments = types_.template_arguments(core);
  const std::size_t argument = layout_of(core)->element_argument;
  if (arguments.size() <= argument) return nullptr;
  const std::string& name = arguments[argument]->qualified_name;
  if (name.starts_with("std::__value_type<") || name.starts_with("std::__hash_value_type<")) {
    return pair_for(container);
  }
  const Type& element = types_.defined(*arguments[argument]);
  return element.size != 0 ? &element : nullptr;
}

Link Containers::node_link(const Type& container, const Type& core, const Type& element,
                           Role role) {
  const auto link = [](const Type* node, Role of) {
    return Link::to(Link::Kind::kNode, node, of == Role::kNode ? Hold::kOwner : Hold::kPointer);
  };
  const Type*& known = nodes_by_owner_[{&container, &core}];
  if (known != nullptr) return link(known, role);
  Type& node = types_.add({.kind = TypeKind::kStruct,
                           .name = container.name + " node",
                           .qualified_name = container.qualified_name + " node"});
  const Layout& layout = *layout_of(core);
  std::vector<Field>& fields = node.fields.emplace();
  for (const Layout::NodeWord& word : layout.node_words) {
    fields.push_back(
        {word.name, word.offset, &inner_pointer(container, "link", link(&node, word.role))});
  }
  const std::uint64_t offset = round_up(layout.node_header_bytes, types_.alignment(element));
  const bool is_pair = element.qualified_name.starts_with("std::pair<");
  fields.push_back({is_pair ? "" : "value", offset, &element});
  node.size = offset + element.size;
  nodes_.insert(node.identity);
  return link(known = &node, role);
}

std::optional<Containers::Meaning> Containers::meaning(const Type& container, const Type& core,
                                                       std::string_view member,
                                                       const Type& pointer) {
  using Kind = Link::Kind;
  if (layout_of(core) == &kHashLink) {
    return Meaning{.link = link_to(Kind::kObject, *pointer.target, Hold::kOwner),
                   .is_detail = true};
  }
  const auto& members = layout_of(core)->members;
  const auto found = std::ranges::find(members, member, &std::pair<std::string_view, Role>::first);
  if (found == members.end()) return std::nullopt;
  const Role role = found->second;
  switch (role) {
    case Role::kUnique: {
      const std::optional<Link> link = unique_link(core, *pointer.target);
      return link ? std::optional(Meaning{*link}) : std::nullopt;
    }
    case Role::kSharedObject:
      return Meaning{link_to(Kind::kPointer, *pointer.target, Hold::kShared)};
    case Role::kControlBlock:
    case Role::kThrown:
      return Meaning{link_to(Kind::kSelfDescribing, types_.opaque(), Hold::kShared)};
    case Role::kFrame:
      return Meaning{link_to(Kind::kSelfDescribing, types_.opaque(), Hold::kPointer)};
    case Role::kWeak:
      return Meaning{{.hold = Hold::kNone}, "is a weak_ptr, which owns nothing"};
    case Role::kPastTheEnd:
      return Meaning{{.hold = Hold::kNone}};
    default:
      break;
  }

  const Type* element = element_of(container, core);
  if (element == nullptr) return Meaning();
  const Link chunk = Link::to(Kind::kDequeChunk, element, Hold::kOwner);
  switch (role) {
    case Role::kVectorBegin:
      return Meaning{Link::to(Kind::kVectorBegin, element, Hold::kOwner)};
    case Role::kVectorEnd:
      return Meaning{Link::to(Kind::kVectorEnd, element, Hold::kNone)};
    case Role::kVectorCapacity:
      return Meaning{Link::to(Kind::kVectorCapacity, element, Hold::kNone)};
    case Role::kDequeMap:
      return Meaning{
          Link::to(Kind::kDequeMap, &inner_pointer(container, "chunk", chunk), Hold::kOwner)};
    case Role::kIntoDequeMap:
      return Meaning{
          Link::to(Kind::kDequeMap, &inner_pointer(container, "chunk", chunk), Hold::kNone)};
    case Role::kIntoDequeChunk:
      return Meaning{Link::to(Kind::kDequeChunk, element, Hold::kNone)};
    case Role::kBuckets: {
      const Link node = node_link(container, core, *element, Role::kNode);
      return Meaning{
          Link::to(Kind::kBuckets, &inner_pointer(container, "bucket", node), Hold::kOwner)};
    }
    default:
      return Meaning{node_link(container, core, *element, role)};
  }
}

}  // namespace inspector
