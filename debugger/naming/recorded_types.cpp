#include "debugger/naming/recorded_types.h"

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

class RecordedTypes final : public TypeProvider {
 public:
  RecordedTypes(const Heap& heap, TypesByName& types, Shapes& shapes)
      : heap_(heap), types_(types), shapes_(shapes) {}

  Evidence evidence() const override { return Evidence::kRegistered; }

  ShapeId from_block(const RecordedBlock& block) override {
    const RegisteredType* record = block.record;
    if (record == nullptr || record->has_better_name_elsewhere()) return kNoShape;
    ShapeId& shape = known_[record->name][{record->is_array, block.extent.size()}];
    if (shape == kNoShape) shape = shapes_.add(shape_of(*record, block.extent));
    return shape;
  }

  bool recognises(const std::string& name, const Type* /*described*/) override {
    return names().contains(name);
  }
  std::vector<std::string> type_names() override { return {names().begin(), names().end()}; }

 private:
  Shape shape_of(const RegisteredType& record, AddressRange block) {
    const Type& type = types_.find(record.name);
    const std::string name = without_enclosing_function(record.name);
    if (record.is_array) {
      if (type.size == 0 || type.size > block.size()) {
        return {.label = &types_.label(name, "[]"), .evidence = evidence()};
      }
      return {.element = &type, .count = block.size() / type.size, .evidence = evidence()};
    }
    // If the program recorded a typedef's name, we show that name, with the struct's fields.
    if (type.is_aggregate() && bare_name(type.qualified_name) != bare_name(name)) {
      return {.element = type.size <= block.size() ? &type : nullptr,
              .label = &types_.label(name),
              .evidence = evidence()};
    }
    return one_of(type, block, evidence());
  }

  const std::set<std::string>& names() {
    if (names_) return *names_;
    std::set<std::string> names;
    for (const std::string& name : heap_.registered_type_names()) {
      names.insert(without_enclosing_function(name));
    }
    return names_.emplace(std::move(names));
  }

  const Heap& heap_;
  TypesByName& types_;
  Shapes& shapes_;
  std::optional<std::set<std::string>> names_;
  // By name, then by whether the block is an array, and by its size.
  std::unordered_map<std::string, std::map<std::pair<bool, std::uint64_t>, ShapeId>> known_;
};

}  // namespace

std::unique_ptr<TypeProvider> provide_recorded_types(const Heap& heap, TypesByName& types,
                                                     Shapes& shapes) {
  return std::make_unique<RecordedTypes>(heap, types, shapes);
}

}  // namespace inspector
