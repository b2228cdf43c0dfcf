#include "debugger/naming/containers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

struct Core {
  std::string_view name;
  std::size_t element_argument;
  // Names for the words before a node's element. "-" stands for one that is no pointer.
  std::array<std::string_view, 4> node_words;
};

constexpr std::array<Core, 6> kCores = {{
    {"_Vector_base", 0, {}},
    {"_Deque_base", 0, {}},
    {"_List_base", 0, {"next", "prev"}},
    {"_Fwd_list_base", 0, {"next"}},
    {"_Rb_tree", 1, {"-", "parent", "left", "right"}},
    {"_Hashtable", 1, {"next"}},
}};

const Core* find_core(const Type& type) {
  if (!type.qualified_name.starts_with("std::_")) return nullptr;
  const std::string_view name = bare_name(type.qualified_name);
  const auto core = std::find_if(kCores.begin(), kCores.end(),
                                 [&](const Core& each) { return each.name == name; });
  return core != kCores.end() ? core : nullptr;
}

}  // namespace

bool is_library_type(const Type& type) {
  const std::string& name = type.qualified_name;
  return type.source != nullptr && (name.starts_with("std::") || name.starts_with("__gnu_cxx::") ||
                                    name.starts_with("autogc::"));
}

bool Containers::is_core(const Type& type) { return find_core(type) != nullptr; }

std::optional<Link> Containers::inner_link(const Type& pointer) const {
  const auto found = inner_links_.find(&pointer);
  return found != inner_links_.end() ? std::optional(found->second) : std::nullopt;
}

const Type& Containers::inner_pointer(const Type& container, std::string_view role, Link link) {
  const Type*& pointer = pointers_[{link.target, role}];
  if (pointer == nullptr) {
    pointer = &types_.add({.kind = TypeKind::kPointer,
                           .name = fmt::format("{} {}", container.name, role),
                           .qualified_name = fmt::format("{} {}", container.qualified_name, role),
                           .size = kWordBytes,
                           .target = link.target});
    inner_links_[pointer] = link;
  }
  return *pointer;
}

const Type* Containers::node(const Type& container, const Type& core, const Type& element) {
  const Type*& known = node_of_core_[&core];
  if (known != nullptr) return known;
  Type& node = types_.add({.kind = TypeKind::kStruct,
                           .name = container.name + " node",
                           .qualified_name = container.qualified_name + " node"});
  const Type& link = inner_pointer(container, "link", {Link::Kind::kNode, &node});
  std::vector<Field>& fields = node.fields.emplace();
  std::uint64_t offset = 0;
  for (const std::string_view word : find_core(core)->node_words) {
    if (word.empty()) break;
    if (word != "-") fields.push_back({word, offset, &link});
    offset += kWordBytes;
  }
  const std::uint64_t alignment = types_.alignment(element);
  offset = (offset + alignment - 1) / alignment * alignment;
  const bool is_pair = element.qualified_name.starts_with("std::pair<");
  fields.push_back({is_pair ? "" : "value", offset, &element});
  node.size = offset + element.size;
  nodes_[node.identity] = &node;
  return known = &node;
}

Link Containers::link(const Type& container, const Type& core, std::string_view member) {
  const Core& facts = *find_core(core);
  const std::vector<const Type*> arguments = types_.template_arguments(core);
  if (arguments.size() <= facts.element_argument) return {};
  const Type& element = types_.defined(*arguments[facts.element_argument]);
  if (element.size == 0) return {};

  if (facts.name == "_Vector_base") {
    if (member == "_M_start") return {Link::Kind::kVectorBegin, &element};
    if (member == "_M_finish") return {Link::Kind::kVectorEnd, &element};
    if (member == "_M_end_of_storage") return {Link::Kind::kVectorCapacity, &element};
  } else if (facts.name == "_Deque_base") {
    const Link chunk{Link::Kind::kRun, &element};
    if (member == "_M_first" || member == "_M_cur") return chunk;
    if (member == "_M_map" || member == "_M_node") {
      return {Link::Kind::kRun, &inner_pointer(container, "chunk", chunk)};
    }
  } else if (member.starts_with("_M_")) {
    const Link to_node{Link::Kind::kNode, node(container, core, element)};
    if (member != "_M_buckets") return to_node;
    return {Link::Kind::kRun, &inner_pointer(container, "bucket", to_node)};
  }
  return {};
}

}  // namespace inspector
