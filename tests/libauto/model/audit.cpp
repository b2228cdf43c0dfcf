#include "tests/libauto/model/audit.h"

#include <algorithm>

#include "auto_gdb_interface.h"

namespace model {
namespace {

// Returns how many blocks it reached for the first time.
std::size_t reach(std::vector<Shadow*> pending) {
  std::size_t count = 0;
  while (!pending.empty()) {
    Shadow* shadow = pending.back();
    pending.pop_back();
    if (shadow == nullptr || shadow->is_reached) continue;
    shadow->is_reached = true;
    ++count;
    pending.insert(pending.end(), shadow->slots, shadow->slots + kSlots);
    pending.insert(pending.end(), shadow->associations, shadow->associations + kKeys);
  }
  return count;
}

Header* block_of(const Shadow* shadow) {
  return static_cast<Header*>(unhide(shadow->hidden_address));
}

bool exists(const Shadow* shadow) {
  return auto_zone_is_valid_pointer(world->zone, block_of(shadow)) &&
         block_of(shadow)->shadow == shadow;
}

// Forgets a weak slot's block if that is gone.
void check_weak(const void* found, Shadow*& expected) {
  if (expected != nullptr && !expected->is_reached) {
    require(found == nullptr, "a dead block's weak slot was not cleared", expected);
    expected = nullptr;
  }
  resolve(found, expected);
}

void check_contents(Shadow* shadow) {
  const Ref ref = resolve(block_of(shadow), shadow);
  require(auto_zone_get_layout_type(world->zone, ref.block) == memory_type_of(shadow->kind),
          "a block's type changed", shadow);
  for (int i = 0; i < kSlots && shadow->has_slots(); ++i) resolve(*ref.slot(i), shadow->slots[i]);
  for (int key = 0; key < kKeys; ++key) {
    resolve(auto_zone_get_associative_ref(world->zone, ref.block, association_key(key)),
            shadow->associations[key]);
  }
  check_weak(auto_read_hidden_weak_reference(&ref.block->hidden_weak_slot), shadow->weak);
}

// Returns the first garbage with a shadow on each path to `garbage`.
__attribute__((noinline)) std::vector<Shadow*> explain(Shadow* garbage) {
  // Not this thread's stack: it held nothing during the collection.
  auto_root_list_t* roots =
      auto_gdb_enumerate_roots(world->zone, block_of(garbage), __builtin_frame_address(0));
  require(roots != nullptr, "the inspector gave no answer");
  require(roots->count > 0, "garbage survived, and no root holds it", garbage);
  std::vector<Shadow*> held = {garbage};
  auto_memory_reference_list_t* path = roots->roots;
  for (std::uint32_t i = 0; i < roots->count; ++i, path = auto_gdb_next_root(path)) {
    const auto* hops = reinterpret_cast<const auto_memory_reference_t*>(
        reinterpret_cast<const char*>(path) + sizeof *path);
    require(hops[0].kind == auto_memory_block_stack || hops[0].kind == auto_memory_block_register,
            "garbage survived, held by a root that is not conservative", garbage);
    // A copy that realloc left behind is on a path without a shadow of its own.
    for (std::uint32_t hop = 1; hop < path->count; ++hop) {
      Shadow* shadow = static_cast<Header*>(hops[hop].address)->shadow;
      if (shadow != nullptr && block_of(shadow) == hops[hop].address) held.push_back(shadow);
    }
  }
  auto_gdb_free(roots);
  return held;
}

__attribute__((noinline)) void run_finalizers() { auto_zone_run_finalizers(world->zone); }

void collect_exhaustively() {
  auto_zone_defer_finalizers(world->zone, false);
  // A collection that is under way may still defer some. This one queues behind it.
  auto_collect(world->zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
  run_finalizers();
  scrub_stack();
  auto_collect(world->zone, AUTO_COLLECT_EXHAUSTIVE_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
}

__attribute__((noinline)) AuditResult compare(std::vector<Shadow*> roots, bool may_explain) {
  for (Shadow* shadow : world->shadows) shadow->is_reached = false;
  for (Place& place : world->places) {
    if (place.use != Place::kWeakSlot) roots.push_back(place.shadow);
  }
  AuditResult result{reach(roots)};
  for (Shadow* shadow : world->shadows) {
    if (shadow->is_reached) resolve(block_of(shadow), shadow);
  }

  std::vector<Shadow*> garbage;
  for (Shadow* shadow : world->shadows) {
    if (!shadow->is_reached && exists(shadow)) garbage.push_back(shadow);
  }
  for (Shadow* shadow : garbage) {
    require(may_explain, "garbage survived with no thread to hold it", shadow);
    if (shadow->is_reached) continue;
    scrub_stack();
    result.explained_blocks += reach(explain(shadow));
  }

  for (Shadow* shadow : world->shadows) {
    if (shadow->is_reached) check_contents(shadow);
    require(shadow->is_reached || shadow->finalizations == (shadow->is_object() ? 1 : 0),
            "a block was freed without exactly the finalization that it was due", shadow);
  }
  for (Place& place : world->places) {
    if (place.use != Place::kWeakSlot) {
      read_place(place);
    } else {
      check_weak(auto_read_weak_reference(world->zone, &place.slot), place.shadow);
    }
  }
  return result;
}

}  // namespace

AuditResult audit(const std::vector<Shadow*>& held) {
  collect_exhaustively();
  const AuditResult result = compare(held, true);
  scrub_stack();
  return result;
}

AuditResult audit_strictly() {
  collect_exhaustively();
  const AuditResult result = compare({}, false);
  scrub_stack();

  auto_statistics_t statistics = {};
  auto_zone_statistics(world->zone, &statistics);
  require(statistics.malloc_statistics.blocks_in_use == result.reachable_blocks,
          "the zone has more or fewer blocks than are reachable");
  std::erase_if(world->shadows, [](Shadow* shadow) {
    const bool is_dead = !shadow->is_reached;
    if (is_dead) delete shadow;
    return is_dead;
  });
  return result;
}

}  // namespace model
