// What the private pointers of each standard library's classes are for. Pointers are known by their
// members' names, and their offsets come from the debug info, so one table serves many releases.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace inspector {

enum class Role : std::uint8_t {
  kVectorBegin,
  kVectorEnd,
  kVectorCapacity,
  kDequeMap,
  kIntoDequeMap,
  kIntoDequeChunk,
  kPastTheEnd,
  kNode,       // Together, these links reach every node.
  kOtherNode,  // A link back, or a short cut.
  kBuckets,
  kUnique,
  kSharedObject,
  kControlBlock,
  kWeak,
  kThrown,
  kFrame,
};

struct Layout {
  struct NodeWord {
    std::string_view name;
    std::uint64_t offset;
    Role role;
  };

  std::string_view class_name;  // Without scopes or arguments.
  std::vector<std::pair<std::string_view, Role>> members;
  std::size_t element_argument = 0;
  std::vector<NodeWord> node_words;
  std::uint64_t node_header_bytes = 0;  // The element follows, at its own alignment.
};

const std::vector<Layout>& libstdcxx_layouts();
const std::vector<Layout>& libcxx_layouts();

}  // namespace inspector
