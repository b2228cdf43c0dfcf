#include "debugger/naming/holders.h"

#include <fmt/core.h>

#include <utility>

namespace inspector {
namespace {

constexpr std::size_t kMostSteps = 8;
constexpr std::size_t kStepsBetweenKnownWays = 32;
constexpr std::string_view kLost = "malloc memory";

bool has_slot(const Root& root) {
  return root.kind == RootKind::kGlobal || root.kind == RootKind::kStack ||
         root.kind == RootKind::kThreadStorage;
}

}  // namespace

// Once there are too many steps, "->..." stands for those in the middle.
void Holders::Way::add(const std::string& step) {
  if (step.empty()) return;
  if (!steps.empty() && steps.back().first == step) {
    ++steps.back().second;
    return;
  }
  steps.emplace_back(step, 1);
  if (steps.size() <= kMostSteps) return;
  steps[kMostSteps / 2] = {"->...", 1};
  if (steps.size() > kMostSteps + 1) steps.erase(steps.begin() + kMostSteps / 2 + 1);
}

std::string Holders::Way::text() const {
  std::string text = origin.member.field;
  for (const auto& [step, count] : steps) {
    text += count > 2 ? fmt::format("{}(x{})", step, count) : count == 2 ? step + step : step;
  }
  return text;
}

Holders::RootLink Holders::link(const Root& root) {
  if (!has_slot(root) && root.kind != RootKind::kRegister) return {};
  if (const auto variable = variables_.find(root, Variables::Want::kType)) {
    if (variable->type == nullptr || variable->may_be_unset) return {};
    const ShapeId shape = shapes_.add({.element = variable->type});
    return {shapes_.link(shape, variable->start, variable->offset), variable->is_local};
  }
  if (root.slot == 0 || heap_.find(root.slot) != kNoBlock) return {};
  const MallocWalk& walk = malloc_.from_variables();
  const ChunkId chunk = malloc_.overlay().chunks.find(root.slot);
  if (chunk == kNoChunk) return {};
  const Address start = malloc_.overlay().chunks.extent(chunk).begin;
  return {shapes_.link(walk.shape_of(chunk), start, root.slot - start)};
}

std::optional<RootName> Holders::name_variable(const Root& root) {
  auto variable = variables_.find(root, Variables::Want::kTypeAndName);
  if (!variable) return std::nullopt;
  if (variable->type != nullptr) {
    SlotName& member = variable->name.member;
    member =
        shapes_.slot(shapes_.add({.element = variable->type}), variable->start, variable->offset);
    if (variable->may_be_unset && member.pointerness == Pointerness::kPointer) {
      member.pointerness = Pointerness::kUnknown;
    }
    if (root.block < heap_.block_count()) {
      shapes_.check_vector_end(shapes_.slots().link(*variable->type, variable->offset), root.slot,
                               heap_.extent(root.block).begin, member);
    }
  }
  return std::move(variable->name);
}

// The name has no address in it, so that the slots of like objects get like names.
RootName Holders::name_in(ShapeId shape, Address start, std::uint64_t offset,
                          std::string_view untyped) {
  const TypeId type = shapes_.type_id(shape);
  RootName name{fmt::format("({})", type != kNoType ? shapes_.type(type).name : untyped),
                shapes_.slot(shape, start, offset)};
  if (name.member.field.empty()) name.member.field = fmt::format("+{}", offset);
  return name;
}

std::string Holders::step_through(ChunkId chunk, std::uint64_t offset, const MallocWalk& walk) {
  const ShapeId shape = walk.shape_of(chunk);
  const Address start = malloc_.overlay().chunks.extent(chunk).begin;
  return as_step(shapes_.slot(shape, start, offset), offset,
                 shapes_.type(shapes_.type_id(shape)).name);
}

std::string as_step(const SlotName& slot, std::uint64_t offset, std::string_view type) {
  if (slot.container_detail) return {};
  if (slot.field.starts_with('[')) return slot.field;
  if (slot.in_container) {
    constexpr std::string_view kValue = "value";
    return "[...]" + (slot.field.starts_with(kValue) ? slot.field.substr(kValue.size())
                                                     : as_member(slot.field));
  }
  if (const std::size_t end = type.find("() frame"); end != std::string::npos) {
    const std::string variable = slot.field.empty() ? fmt::format("+{}", offset) : slot.field;
    return fmt::format("->{}()::{}", type.substr(0, end), variable);
  }
  if (!slot.field.empty()) return "->" + slot.field;
  if (type.empty()) return fmt::format("->+{}", offset);
  return offset == 0 ? "[0]" : fmt::format("+{}", offset);
}

// A chunk is always entered after its holder, so going back cannot go in a circle. The way's origin
// has no name if nothing leads to the chunk.
Holders::Way Holders::way_to(ChunkId chunk, const MallocWalk& walk, const ShapeOf& shape_of) {
  const Chunks& chunks = malloc_.overlay().chunks;
  std::vector<ChunkId> passed;
  Way way;
  while (true) {
    if (const auto known = known_ways_.find(chunk); known != known_ways_.end()) {
      way = known->second;
      break;
    }
    const std::optional<MallocWalk::Entry> entry = walk.entry_of(chunk);
    if (!entry) break;
    const std::uint64_t offset = std::uint64_t{entry->word} * kWordBytes;
    if (entry->from == kNoBlock) {
      way.origin = name_variable(walk.variable_at(*entry)).value_or(RootName());
      break;
    }
    if (entry->from < heap_.block_count()) {
      way.origin = name_in(shape_of(entry->from), heap_.extent(entry->from).begin, offset, "block");
      break;
    }
    const ChunkId holder = entry->from - heap_.block_count();
    if (!walk.entry_of(holder)) {
      way.origin = name_in(walk.shape_of(holder), chunks.extent(holder).begin, offset, kLost);
      break;
    }
    passed.push_back(std::exchange(chunk, holder));
  }
  for (; !passed.empty(); passed.pop_back()) {
    way.add(
        step_through(chunk, std::uint64_t{walk.entry_of(passed.back())->word} * kWordBytes, walk));
    chunk = passed.back();
    if (passed.size() % kStepsBetweenKnownWays == 0) known_ways_.emplace(chunk, way);
  }
  return way;
}

std::optional<RootName> Holders::name(const Root& root, const ShapeOf& shape_of) {
  if (auto name = name_variable(root)) return name;
  if (root.slot == 0) return std::nullopt;
  if (const BlockId block = heap_.find(root.slot); block != kNoBlock) {
    const Address start = heap_.extent(block).begin;
    return name_in(shape_of(block), start, root.slot - start, "block");
  }
  const MallocWalk& walk = malloc_.from_everything(shape_of);
  const ChunkId chunk = malloc_.overlay().chunks.find(root.slot);
  if (chunk == kNoChunk) return std::nullopt;
  const Address start = malloc_.overlay().chunks.extent(chunk).begin;
  const ShapeId shape = walk.shape_of(chunk);
  if (!walk.entry_of(chunk)) {
    if (shape == kNoShape) return std::nullopt;
    return name_in(shape, start, root.slot - start, kLost);
  }

  Way way = way_to(chunk, walk, shape_of);
  if (way.origin.name.empty()) return std::nullopt;
  way.add(step_through(chunk, root.slot - start, walk));
  SlotName member = shapes_.slot(shape, start, root.slot - start);
  member.field = way.text();
  member.container_detail = member.in_container = false;
  way.origin.member = std::move(member);
  return std::move(way.origin);
}

}  // namespace inspector
