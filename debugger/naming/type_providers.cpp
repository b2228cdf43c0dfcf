#include "debugger/naming/type_providers.h"

#include <utility>

#include "debugger/naming/library_objects.h"
#include "debugger/naming/recorded_types.h"
#include "debugger/naming/runtime_types.h"
#include "debugger/naming/vtable_types.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

TypeName without_layout(const std::string& name, Evidence evidence) {
  return {.name = short_type_name(name), .qualified_name = name, .evidence = evidence};
}

}  // namespace

TypeProviders::TypeProviders(const Target& target, const Symbols& symbols, const Heap& heap,
                             Types& types, Shapes& shapes, Runtimes* runtimes)
    : heap_(heap), types_(types), shapes_(shapes), by_name_(types) {
  providers_.push_back(provide_recorded_types(heap, by_name_, shapes));
  if (runtimes != nullptr) providers_.push_back(provide_runtime_types(*runtimes, by_name_, shapes));
  providers_.push_back(provide_library_objects(target, symbols, types, by_name_, shapes));
  providers_.push_back(provide_vtable_types(target, symbols, types, by_name_, shapes));
  shapes.find_objects_with([this](Address pointer) {
    for (const auto& provider : providers_) {
      if (const AddressRange object = provider->object_at(pointer); !object.empty()) return object;
    }
    return AddressRange();
  });
}

ShapeId TypeProviders::from_block(BlockId block) {
  BlockSummary summary;
  heap_.summarize(block, {&summary, 1});
  return from_block(block, summary);
}

// A provider is asked even if a better one has answered. If it names the same type, we take its
// layout of that type, because only a vtable tells where an object keeps its virtual bases.
ShapeId TypeProviders::ask_providers(BlockId block, const BlockSummary& summary) {
  const std::uint32_t number = summary.type_number;
  if (number >= by_number_.size()) by_number_.resize(number + 1);
  Numbered& numbered = by_number_[number];
  if (number == 0 || !numbered.record) numbered.record = heap_.registered_type(block);

  const RecordedBlock facts{summary.extent, numbered.record ? &*numbered.record : nullptr};
  ShapeId best = kNoShape;
  bool has_seen_layout = false;
  bool needs_vtable = false;
  for (const auto& provider : providers_) {
    const ShapeId shape = provider->from_block(facts);
    if (best == kNoShape) {
      best = shape;
    } else if (shape != kNoShape) {
      const ShapeId laid_out = shapes_.with_layout_of(best, shape);
      needs_vtable |= std::exchange(best, laid_out) != laid_out;
      has_seen_layout |= shapes_[best].element == shapes_[shape].element;
    }
  }
  const bool is_recorded = facts.record != nullptr && !facts.record->has_better_name_elsewhere();
  if (number != 0 && best != kNoShape && !needs_vtable && is_recorded) {
    // An object that is being constructed may not have its own vtable yet.
    const Type* type = shapes_[best].element;
    if (has_seen_layout || type == nullptr || !types_.is_polymorphic(*type)) {
      numbered.bytes = summary.extent.size();
      numbered.shape = best;
    }
  }
  return best;
}

ShapeId TypeProviders::with_pointer(ShapeId believed, BlockId block, const TypedPointer& pointer) {
  const AddressRange extent = heap_.extent(block);
  return shapes_.merge(believed,
                       shapes_.implied(pointer.link, pointer.slot, pointer.value, extent));
}

ShapeId TypeProviders::of_chunk(AddressRange chunk, const TypedPointer& pointer) {
  const ShapeId claimed = shapes_.implied_for_chunk(pointer, chunk);
  // A container knows what it allocated. A vtable there is only that of its first element.
  if (claimed != kNoShape && pointer.link.kind > Link::Kind::kObject) return claimed;
  for (const auto& provider : providers_) {
    const ShapeId own = provider->from_chunk(chunk);
    if (own == kNoShape) continue;
    const Shape& shape = shapes_[own];
    if (shape.header_bytes != 0 || shape.firmest != Hold::kOwner) return own;
    // A pointer far beyond the first object shows that the chunk is a pool or an array.
    const bool is_beyond = !shape.is_whole && shape.element != nullptr &&
                           pointer.value >= chunk.begin + shape.element->size;
    return is_beyond ? claimed : shapes_.merge(own, claimed);
  }
  return claimed;
}

TypeName TypeProviders::describe(const Type& type) {
  for (const auto& provider : providers_) {
    if (provider->recognises(type.qualified_name, &type)) {
      return shapes_.describe(type, provider->evidence());
    }
  }
  return shapes_.describe(type, Evidence::kInferred);
}

const std::map<std::string, TypeName>& TypeProviders::own_types() {
  if (own_types_) return *own_types_;
  std::map<std::string, TypeName> all;
  for (const auto& provider : providers_) {
    for (const TypeName& type : provider->own_types())
      all.emplace(normal_type_name(type.qualified_name), type);
  }
  return own_types_.emplace(std::move(all));
}

std::optional<TypeName> TypeProviders::find(std::string_view qualified_name) {
  const std::string name = normal_type_name(qualified_name);
  if (const auto own = own_types().find(name); own != own_types().end()) return own->second;
  const std::vector<const Type*> found = types_.named(qualified_name);
  if (!found.empty()) return describe(*found.front());
  for (const auto& provider : providers_) {
    if (provider->recognises(name, nullptr)) return without_layout(name, provider->evidence());
  }
  return std::nullopt;
}

std::set<std::string> TypeProviders::known_names() {
  std::set<std::string> all;
  for (const auto& [name, type] : own_types()) all.insert(type.qualified_name);
  for (const auto& provider : providers_) {
    for (std::string& name : provider->type_names()) all.insert(std::move(name));
  }
  return all;
}

std::vector<TypeName> TypeProviders::known_types() {
  std::vector<TypeName> all;
  for (const auto& [name, type] : own_types()) all.push_back(type);
  for (const auto& provider : providers_) {
    for (const std::string& name : provider->type_names()) {
      const std::vector<const Type*> found = types_.named(name);
      all.push_back(found.empty() ? without_layout(name, provider->evidence())
                                  : describe(*found.front()));
    }
  }
  return all;
}

}  // namespace inspector
