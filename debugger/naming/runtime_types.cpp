#include "debugger/naming/runtime_types.h"

#include <unordered_map>

#include "debugger/runtimes/runtimes.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

class RuntimeTypes final : public TypeProvider {
 public:
  RuntimeTypes(Runtimes& runtimes, TypesByName& types, Shapes& shapes)
      : runtimes_(runtimes), types_(types), shapes_(shapes) {}

  Evidence evidence() const override { return Evidence::kRegistered; }

  ShapeId from_block(const RecordedBlock& block) override {
    const ObjectLayout* layout = runtimes_.layout_of(runtimes_.heap().find(block.extent.begin));
    if (layout == nullptr) return kNoShape;
    ShapeId& shape = known_[layout];
    if (shape != kNoShape) return shape;
    const Type* described = layout->is_in_debug_info ? &types_.find(layout->name) : nullptr;
    const bool agrees = described != nullptr && described->size == layout->least_bytes;
    return shape = shapes_.add({.element = agrees ? described : nullptr,
                                .evidence = describe_layout(*layout).evidence,
                                .layout = layout});
  }

  std::vector<TypeName> own_types() override {
    std::vector<TypeName> types;
    for (const ObjectLayout* layout : runtimes_.known_layouts())
      types.push_back(describe_layout(*layout));
    return types;
  }

 private:
  Runtimes& runtimes_;
  TypesByName& types_;
  Shapes& shapes_;
  std::unordered_map<const ObjectLayout*, ShapeId> known_;
};

}  // namespace

std::unique_ptr<TypeProvider> provide_runtime_types(Runtimes& runtimes, TypesByName& types,
                                                    Shapes& shapes) {
  return std::make_unique<RuntimeTypes>(runtimes, types, shapes);
}

}  // namespace inspector
