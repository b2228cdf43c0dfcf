#include "debugger/naming/holders.h"

#include <fmt/core.h>

#include <algorithm>

namespace inspector {
namespace {

constexpr std::size_t kMostSteps = 8;

bool has_slot(const Root& root) {
  return root.kind == RootKind::kGlobal || root.kind == RootKind::kStack ||
         root.kind == RootKind::kThreadStorage;
}

// Joins `steps`, which are in reverse order. A repeated step is written once with a count, as in
// "->next(x4)". If there are still too many, "->..." replaces those in the middle.
std::string join_steps(const std::vector<std::string>& steps) {
  std::vector<std::string> runs;
  for (auto step = steps.rbegin(); step != steps.rend();) {
    const auto end = std::find_if(step, steps.rend(), [&](auto& other) { return other != *step; });
    if (end - step > 2) {
      runs.push_back(fmt::format("{}(x{})", *step, end - step));
    } else {
      runs.insert(runs.end(), step, end);
    }
    step = end;
  }
  if (runs.size() > kMostSteps) {
    runs.erase(runs.begin() + kMostSteps / 2, runs.end() - kMostSteps / 2);
    runs.insert(runs.begin() + kMostSteps / 2, "->...");
  }
  std::string way;
  for (const std::string& run : runs) way += run;
  return way;
}

}  // namespace

Holders::RootLink Holders::link(const Root& root) {
  if (!has_slot(root) && root.kind != RootKind::kRegister) return {};
  if (const auto variable = variables_.find(root, Variables::Want::kType)) {
    if (variable->type == nullptr || variable->may_be_unset) return {};
    return {shapes_.slots().link(*variable->type, variable->offset), variable->is_local};
  }
  if (root.slot == 0) return {};
  outside_.walk_from_variables();
  const OutsideMemory::Object* object =
      outside_.find(root.slot, OutsideMemory::Reach::kFromVariables);
  if (object == nullptr) return {};
  return {shapes_.link(object->shape, object->range.begin, root.slot - object->range.begin)};
}

std::optional<RootName> Holders::name_variable(const Root& root) {
  auto variable = variables_.find(root, Variables::Want::kTypeAndName);
  if (!variable) return std::nullopt;
  if (variable->type != nullptr) {
    SlotName& member = variable->name.member;
    member = shapes_.slots().name(*variable->type, variable->offset);
    if (variable->may_be_unset && member.pointerness == Pointerness::kPointer) {
      member.pointerness = Pointerness::kUnknown;
    }
    if (root.block != kNoBlock) {
      shapes_.check_vector_end(shapes_.slots().link(*variable->type, variable->offset), root.slot,
                               heap_.extent(root.block).begin, member);
    }
  }
  return std::move(variable->name);
}

std::optional<RootName> Holders::name_in_block(Address slot, const ShapeOf& shape_of) {
  const BlockId owner = heap_.find(slot);
  const ShapeId shape = owner != kNoBlock ? shape_of(owner) : kNoShape;
  if (shapes_.type_id(shape) == kNoType) return std::nullopt;
  const Address start = heap_.extent(owner).begin;
  return RootName{fmt::format("({} {})", shapes_.type(shapes_.type_id(shape)).name, hex(start)),
                  shapes_.slot(shape, start, slot - start)};
}

// What the program would write after a pointer to `object` to reach `slot`: "->next", "[3]".
std::string Holders::step_through(const OutsideMemory::Object& object, Address slot) {
  const Shape& shape = shapes_[object.shape];
  const std::uint64_t offset = slot - object.range.begin;
  if (shape.element == nullptr) return fmt::format("->+{}", offset);
  const SlotName name = shapes_.slot(object.shape, object.range.begin, offset);
  if (name.container_detail) return {};
  if (shapes_.slots().is_node(*shape.element)) {
    constexpr std::string_view kValue = "value";
    return "[...]" +
           (name.field.starts_with(kValue) ? name.field.substr(kValue.size()) : '.' + name.field);
  }
  if (name.field.starts_with('[')) return name.field;
  if (!name.field.empty()) return "->" + name.field;
  return offset == 0 ? "[0]" : fmt::format("+{}", offset);
}

std::optional<RootName> Holders::name(const Root& root, OutsideMemory::Reach reach,
                                      const ShapeOf& shape_of) {
  if (auto name = name_variable(root)) return name;
  if (root.slot == 0) return std::nullopt;
  if (heap_.find(root.slot) != kNoBlock) return name_in_block(root.slot, shape_of);
  outside_.walk_from_variables();
  const OutsideMemory::Object* object = outside_.find(root.slot, reach);
  if (object == nullptr) return std::nullopt;
  SlotName member =
      shapes_.slot(object->shape, object->range.begin, root.slot - object->range.begin);

  // We follow each object's holder back to a variable. Objects whose ranges overlap can make that
  // go in a circle, so the number of steps is limited.
  constexpr std::size_t kLongestWay = 1 << 20;
  std::vector<std::string> steps;
  Root holder = root;
  std::optional<RootName> origin;
  while (object != nullptr && !origin && steps.size() < kLongestWay) {
    steps.push_back(step_through(*object, holder.slot));
    holder = object->holder;
    origin = name_variable(holder);
    object = outside_.find(holder.slot);
  }
  if (!origin) origin = name_in_block(holder.slot, shape_of);
  if (!origin) return std::nullopt;
  std::erase(steps, "");
  member.field = origin->member.field + join_steps(steps);
  member.container_detail = false;
  origin->member = std::move(member);
  return origin;
}

}  // namespace inspector
