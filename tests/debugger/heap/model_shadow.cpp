#include "tests/debugger/heap/model_shadow.h"

#include <cstddef>
#include <unordered_set>

#include "debugger/heap/memory_cache.h"
#include "tests/libauto/model/shadow.h"

namespace inspector {
namespace {

// A worker locks a record's mutex before it changes the heap, and unlocks it once the shadow graph
// agrees. So a record whose mutex is free can be trusted.
template <typename Guarded>
bool copy_if_settled(MemoryCache& memory, Address address, Guarded& copy) {
  if (!memory.read(address, std::as_writable_bytes(std::span(&copy, 1)))) {
    throw Error("the shadow graph cannot be read at " + hex(address));
  }
  return std::unique_lock(copy.mutex, std::try_to_lock).owns_lock();
}

}  // namespace

std::vector<Address> blocks_known_to_be_live(const Target& model_test, const Symbols& symbols) {
  MemoryCache memory(model_test, 16 << 10);
  const Address world = memory.word(symbols.find("model::world").value().address).value();
  std::vector<const model::Shadow*> pending;
  for (int i = 0; world != 0 && i < model::World::kPlaces; ++i) {
    model::Place place{};
    const Address address = world + offsetof(model::World, places) + i * sizeof place;
    if (copy_if_settled(memory, address, place) && place.use != model::Place::kWeakSlot) {
      pending.push_back(place.shadow);
    }
  }

  std::vector<Address> live;
  std::unordered_set<const model::Shadow*> seen{nullptr};
  while (!pending.empty()) {
    const model::Shadow* next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    model::Shadow shadow{};
    const bool is_settled = copy_if_settled(memory, reinterpret_cast<Address>(next), shadow);
    live.push_back(~shadow.hidden_address);
    if (!is_settled) continue;
    pending.insert(pending.end(), std::begin(shadow.slots), std::end(shadow.slots));
    pending.insert(pending.end(), std::begin(shadow.associations), std::end(shadow.associations));
  }
  return live;
}

std::vector<BlockId> blocks_known_to_be_dead(const Target& model_test, const Heap& heap) {
  MemoryCache memory(model_test);
  std::vector<BlockId> dead;
  for (BlockId id = 0; id < heap.block_count(); ++id) {
    const Block block = heap.block(id);
    // Only a scanned block is sure to start out zeroed.
    if (block.scanning != Scanning::kConservative || block.retain_count != 0) continue;
    if (memory.word(block.address + offsetof(model::Header, shadow)) == 0U) dead.push_back(id);
  }
  return dead;
}

}  // namespace inspector
