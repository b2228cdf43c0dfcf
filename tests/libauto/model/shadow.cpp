#include "tests/libauto/model/shadow.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

namespace model {

World* world;
constinit thread_local bool is_worker_thread = false;

namespace {

constexpr unsigned char kSkipHeader[] = {0x40, 0};
std::atomic<std::uint64_t> stamps{0xface'0000'0000'0000};  // No address looks like these.

void finalize(void* block) {
  const Ref dead{static_cast<Header*>(block), static_cast<Header*>(block)->shadow};
  require(dead.last_word() == dead.shadow->stamp, "an object was damaged before its finalizer");
  require(dead.shadow->finalizations++ == 0, "an object was finalized twice", dead.shadow);
  for (int i = 0; i < kSlots; ++i) {
    const Shadow* child = dead.shadow->slots[i];
    require(
        child == nullptr || static_cast<Header*>(unhide(child->hidden_address))->shadow == child,
        "a block was reused before the finalizer of an object that refers to it", child);
  }
  require(is_worker_thread || !world->globals_are_gone,
          "a finalizer ran after a static destructor");
  // After a deferred finalizer the layout no longer counts, so the decoy would hold a block.
  dead.block->skipped = nullptr;
  ++world->finalizations;
}

void finalize_batch(auto_zone_t*, auto_zone_foreach_object_t each, auto_zone_cursor_t cursor,
                    std::size_t) {
  const auto finalize_one = [](void* object, void*) { finalize(object); };
  each(cursor, finalize_one, nullptr);
}

auto_type_t typed_object = {"model::TypedObject", finalize, 0, 0};

}  // namespace

void create_world(std::uint32_t zone_flags, Fault fault) {
  auto_zone_t* zone = auto_zone_create_with_flags("model", zone_flags);
  require(zone != nullptr, "no zone could be created");
  world = new World{zone, (auto_zone_get_flags(zone) & AUTO_ZONE_PLAIN_STORES) != 0, fault};
  auto_collection_parameters(zone)->batch_invalidate = finalize_batch;
  auto_collection_parameters(zone)->collection_threshold = 256 << 10;
  auto_zone_register_class(zone, kSkipHeader, "model::ObjectWithLayout", kSkipHeader, nullptr);
  auto_zone_register_datasegment(zone, world->places, sizeof world->places);
  for (int i = 0; i < World::kPlaces; ++i) world->places[i].use = Place::Use(i % Place::kUses);
}

void fail(const char* what, const Shadow* shadow) {
  // Printing is a cancellation point, and a cancelled thread would report that in place of `what`.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  std::fprintf(stderr, "model test failed: %s\n", what);
  if (shadow != nullptr) {
    std::fprintf(stderr, "block %p, %zu bytes, kind %d\n", unhide(shadow->hidden_address),
                 shadow->bytes, static_cast<int>(shadow->kind));
  }
  std::abort();  // The core is for `autogc roots`.
}

void* association_key(int index) {
  static char keys[kKeys];
  return &keys[index];
}

auto_memory_type_t memory_type_of(Kind kind) {
  if (kind == Kind::kMemory) return AUTO_MEMORY_SCANNED;
  if (kind == Kind::kAllPointers) return AUTO_MEMORY_ALL_POINTERS;
  return kind == Kind::kLeaf ? AUTO_MEMORY_UNSCANNED : AUTO_OBJECT_SCANNED;
}

void* allocate_block(Kind kind, std::size_t bytes) {
  if (kind == Kind::kTypedObject) {
    return auto_zone_allocate_typed(world->zone, bytes, 16, memory_type_of(kind), &typed_object);
  }
  return auto_zone_allocate_object(world->zone, bytes, memory_type_of(kind), false, false);
}

Ref adopt(void* block, Kind kind, std::size_t bytes) {
  require(block != nullptr, "an allocation failed");
  const Ref ref{static_cast<Header*>(block), new Shadow{hide(block), ++stamps, bytes, kind}};
  *ref.block = {kind == Kind::kObjectWithLayout ? kSkipHeader : nullptr, ref.shadow, 0, nullptr};
  ref.last_word() = ref.shadow->stamp;
  return ref;
}

Ref resolve(const void* found, Shadow* expected) {
  require((found == nullptr) == (expected == nullptr), "a slot changed by itself", expected);
  if (expected == nullptr) return {};
  void* block = const_cast<void*>(auto_zone_base_pointer(world->zone, found));
  require(hide(block) == expected->hidden_address, "a reachable block was lost: freed", expected);
  const Ref ref{static_cast<Header*>(block), expected};
  require(ref.block->shadow == expected && ref.last_word() == expected->stamp,
          "a reachable block was lost: overwritten", expected);
  require(expected->finalizations == 0 && !auto_zone_is_finalized(world->zone, block),
          "a reachable block was lost: finalized", expected);
  return ref;
}

Ref read_place(Place& place) {
  if (place.use == Place::kAssociation) {
    return resolve(auto_zone_get_associative_ref(world->zone, &place, association_key(0)),
                   place.shadow);
  }
  if (place.use == Place::kRetain || place.use == Place::kLoan) {
    return place.shadow ? resolve(unhide(place.shadow->hidden_address), place.shadow) : Ref();
  }
  return resolve(auto_zone_strong_read_barrier(world->zone, &place.slot), place.shadow);
}

void write_place(Place& place, Ref value, void* pointer) {
  auto_zone_t* zone = world->zone;
  if (place.use == Place::kRootSlot) {
    value ? auto_zone_add_root(zone, &place.slot, pointer)
          : auto_zone_remove_root(zone, &place.slot);
    if (!value) place.slot = nullptr;
  } else if (place.use == Place::kDataSlot) {
    auto_zone_root_write_barrier(zone, &place.slot, pointer);
  } else if (place.use == Place::kRetain) {
    auto_zone_retain(zone, value.block);
    if (world->fault != Fault::kLeak) auto_zone_release(zone, read_place(place).block);
  } else if (place.use == Place::kAssociation) {
    auto_zone_set_associative_ref(zone, &place, association_key(0), pointer);
  } else if (place.use == Place::kWeakSlot) {
    auto_assign_weak_reference(zone, pointer, const_cast<const void**>(&place.slot), nullptr);
  }
  place.shadow = value.shadow;
  place.lender = nullptr;
}

}  // namespace model
