#include "tests/libauto/model/worker.h"

#include <algorithm>
#include <cstring>

namespace model {

void Worker::step() {
  struct Operation {
    unsigned weight;
    void (Worker::*run)();
  };
  static constexpr Operation kOperations[] = {
      {2000, &Worker::allocate},
      {2000, &Worker::link},
      {1200, &Worker::move},
      {1200, &Worker::walk},
      {700, &Worker::fetch},
      {300, &Worker::publish},
      {300, &Worker::drop},
      {300, &Worker::copy_slots},
      {300, &Worker::associate},
      {300, &Worker::follow_association},
      {300, &Worker::assign_weak},
      {400, &Worker::read_weak},
      {150, &Worker::copy},
      {100, &Worker::hash},
      {100, &Worker::leave_decoys},
      {100, &Worker::allocate_and_free},
      {50, &Worker::allocate_batch},
      {80, &Worker::grow_chain},
      {30, &Worker::make_garbage},
      {50, &Worker::collect_locally},
      {25, &Worker::request_collection},
      {12, &Worker::use_controls},
      {4, &Worker::hide_while_disabled},
      {3, &Worker::register_again},
  };
  constexpr unsigned kTotalWeight = [] {
    unsigned total = 0;
    for (const Operation& operation : kOperations) total += operation.weight;
    return total;
  }();
  std::size_t roll = below(kTotalWeight);
  const Operation* chosen = kOperations;
  for (; roll >= chosen->weight; ++chosen) roll -= chosen->weight;
  (this->*chosen->run)();
}

void Worker::finish() {
  recall_loan();
  std::fill(std::begin(hands_), std::end(hands_), Ref());
  if (below(2) == 0) auto_zone_reap_all_local_blocks(world->zone);
}

std::vector<Shadow*> Worker::held_shadows() const {
  std::vector<Shadow*> held = {lent_.shadow};
  for (const Ref& hand : hands_) held.push_back(hand.shadow);
  return held;
}

void* Worker::pointer_into(Ref value) {
  if (!value || below(4) != 0) return value.block;
  return reinterpret_cast<char*>(value.block) + below(value.shadow->bytes);
}

std::size_t Worker::any_size() {
  const std::size_t roll = below(1000);
  return kSmallestBytes + 8 * below(roll < 900 ? 8 : roll < 996 ? 300 : 12'000);
}

Ref Worker::track(Ref ref) {
  new_shadows_.push_back(ref.shadow);
  return ref;
}

Ref Worker::make_block() {
  constexpr Kind kKinds[] = {Kind::kMemory,           Kind::kMemory,      Kind::kMemory,
                             Kind::kMemory,           Kind::kAllPointers, Kind::kLeaf,
                             Kind::kObjectWithLayout, Kind::kTypedObject};
  const Kind kind = kKinds[below(std::size(kKinds))];
  const std::size_t bytes = any_size();
  auto* words = static_cast<std::uint64_t*>(allocate_block(kind, bytes));
  require(words == nullptr || kind == Kind::kLeaf ||
              std::all_of(words, words + bytes / 8, [](std::uint64_t word) { return word == 0; }),
          "a new scanned block is not zeroed");
  return track(adopt(words, kind, bytes));
}

Ref Worker::load(Ref holder, int slot) {
  if (!holder || !holder.shadow->has_slots()) return {};
  const std::lock_guard lock(holder.shadow->mutex);
  return resolve(*holder.slot(slot), holder.shadow->slots[slot]);
}

void Worker::store(Ref holder, int index, Ref value) {
  if (!holder || !holder.shadow->has_slots()) return;
  auto_zone_t* zone = world->zone;
  void** slot = holder.slot(index);
  void* pointer = pointer_into(value);
  const std::lock_guard lock(holder.shadow->mutex);
  const std::size_t way = below(8);
  if (way == 0 && (world->is_plain || world->fault == Fault::kSkipBarrier || !value)) {
    *slot = pointer;
  } else if (way == 1) {
    require(auto_zone_atomicCompareAndSwapPtr(zone, *slot, pointer, slot, true), "a swap failed");
  } else if (way == 2) {
    auto_zone_write_barrier_memmove(zone, slot, &pointer, sizeof pointer);
  } else if (way < 5) {
    require(auto_zone_set_write_barrier(zone, slot, pointer), "the barrier refused a slot");
  } else {
    auto_store(slot, pointer);
  }
  holder.shadow->slots[index] = value.shadow;
}

// A weak slot may have been cleared, unless this thread holds its block.
Ref Worker::resolve_weak(void* found, Shadow* expected) {
  if (found != nullptr) return resolve(found, expected);
  for (const Ref& hand : hands_) {
    require(!hand || hand.shadow != expected, "a live block's weak slot was cleared", expected);
  }
  return {};
}

void Worker::recall_loan() {
  if (loan_ != nullptr) {
    const std::lock_guard lock(loan_->mutex);
    if (loan_->lender == this) write_place(*loan_, {}, nullptr);
  }
  loan_ = nullptr;
  lent_ = {};
}

void Worker::allocate() {
  const Ref block = make_block();
  if (below(2) == 0) store(block, any_slot(), any_hand());
  any_hand() = block;
}

void Worker::allocate_batch() {
  void* blocks[6];
  const unsigned count = auto_zone_batch_allocate(world->zone, kSmallestBytes, AUTO_MEMORY_SCANNED,
                                                  false, true, blocks, std::size(blocks));
  for (unsigned i = 0; i < count; ++i) {
    store(any_hand(), any_slot(), track(adopt(blocks[i], Kind::kMemory, kSmallestBytes)));
  }
}

void Worker::allocate_and_free() {
  const std::size_t bytes = any_size();
  auto* block = static_cast<char*>(std::memset(auto_zone_malloc(world->zone, bytes), 9, bytes));
  if (below(2) == 0) block = static_cast<char*>(auto_zone_realloc(world->zone, block, 2 * bytes));
  require(block[0] == 9 && block[bytes - 1] == 9, "realloc lost the contents");
  auto_zone_free(world->zone, block);
}

// Long chains give the marker enough to do for other operations to overlap with it.
void Worker::grow_chain() {
  const Ref holder = any_hand();
  const int slot = any_slot();
  Ref head = load(holder, slot);
  for (std::size_t length = below(150); length > 0; --length) {
    const Ref block = make_block();
    if (!block.shadow->has_slots()) continue;
    store(block, any_slot(), head);
    head = block;
  }
  store(holder, slot, head);
}

// Enough for allocation to start collections by itself, and to overwrite what they free.
void Worker::make_garbage() {
  for (std::size_t count = below(600); count > 0; --count) {
    allocate_block(Kind::kMemory, any_size());
  }
}

void Worker::copy() {
  const Ref original = any_hand();
  if (!original || original.shadow->is_object()) return;
  const std::lock_guard lock(original.shadow->mutex);
  void* block = auto_zone_create_copy(world->zone, original.block);
  if (below(2) == 0) block = auto_zone_realloc(world->zone, block, 2 * original.shadow->bytes);
  if (auto_zone_retain_count(world->zone, block) == 1) auto_zone_release(world->zone, block);
  const Ref result = track(adopt(block, original.shadow->kind, original.shadow->bytes));
  std::copy_n(original.shadow->slots, kSlots, result.shadow->slots);
  any_hand() = result;
}

void Worker::link() { store(any_hand(), any_slot(), any_hand()); }

// The classic way to hide a block from a concurrent marker.
void Worker::move() {
  const Ref from = any_hand();
  const int slot = any_slot();
  const Ref moved = load(from, slot);
  if (!moved) return;
  store(from, slot, {});
  store(any_hand(), any_slot(), moved);
}

// All slots but one move up or down by one, over whatever lies between them.
void Worker::copy_slots() {
  const Ref holder = any_hand();
  if (!holder || !holder.shadow->has_slots()) return;
  const int to = static_cast<int>(below(2));
  const int from = 1 - to;
  const std::lock_guard lock(holder.shadow->mutex);
  const std::size_t words = (kSlots - 2) * holder.shadow->slot_stride() + 1;
  auto_zone_write_barrier_memmove(world->zone, holder.slot(to), holder.slot(from), 8 * words);
  Shadow** slots = holder.shadow->slots;
  std::memmove(slots + to, slots + from, (kSlots - 1) * sizeof(void*));
}

void Worker::walk() {
  Ref at = any_hand();
  if (at) resolve(at.block, at.shadow);
  for (std::size_t tries = below(40); tries > 0; --tries) {
    if (const Ref next = load(at, any_slot())) at = next;
  }
  any_hand() = at;
}

void Worker::drop() { any_hand() = {}; }

void Worker::publish() {
  Place& place = any_place();
  const Ref value = any_hand();
  if (place.use == Place::kLoan) recall_loan();
  const std::lock_guard lock(place.mutex);
  write_place(place, value, pointer_into(value));
  if (place.use != Place::kLoan) return;
  // Only this thread's stack holds the block, until another thread has it in hand.
  auto_zone_share(world->zone, value.block);
  lent_ = value;
  loan_ = &place;
  place.lender = this;
}

void Worker::fetch() {
  Place& place = any_place();
  const std::lock_guard lock(place.mutex);
  const Ref found =
      place.use == Place::kWeakSlot
          ? resolve_weak(auto_read_weak_reference(world->zone, &place.slot), place.shadow)
          : read_place(place);
  if (found) any_hand() = found;
}

void Worker::associate() {
  const Ref owner = any_hand();
  if (!owner) return;
  const std::lock_guard lock(owner.shadow->mutex);
  if (below(10) == 0) {
    auto_zone_erase_associative_refs(world->zone, owner.block);
    std::fill_n(owner.shadow->associations, kKeys, nullptr);
    owner.shadow->hash = 0;
    return;
  }
  const Ref value = any_hand();
  const int key = static_cast<int>(below(kKeys));
  auto_zone_set_associative_ref(world->zone, owner.block, association_key(key),
                                pointer_into(value));
  owner.shadow->associations[key] = value.shadow;
}

void Worker::follow_association() {
  const Ref owner = any_hand();
  if (!owner) return;
  const int key = static_cast<int>(below(kKeys));
  const std::lock_guard lock(owner.shadow->mutex);
  const Ref value =
      resolve(auto_zone_get_associative_ref(world->zone, owner.block, association_key(key)),
              owner.shadow->associations[key]);
  if (value) any_hand() = value;
}

void Worker::hash() {
  const Ref owner = any_hand();
  if (!owner) return;
  const std::lock_guard lock(owner.shadow->mutex);
  const std::size_t hash = auto_zone_get_associative_hash(world->zone, owner.block);
  require(owner.shadow->hash == 0 || owner.shadow->hash == hash, "a hash changed", owner.shadow);
  owner.shadow->hash = hash;
}

void Worker::assign_weak() {
  const Ref holder = any_hand();
  const Ref value = any_hand();
  if (!holder) return;
  const std::lock_guard lock(holder.shadow->mutex);
  auto_assign_hidden_weak_reference(pointer_into(value), &holder.block->hidden_weak_slot);
  holder.shadow->weak = value.shadow;
}

void Worker::read_weak() {
  const Ref holder = any_hand();
  if (!holder) return;
  const std::lock_guard lock(holder.shadow->mutex);
  const Ref value = resolve_weak(auto_read_hidden_weak_reference(&holder.block->hidden_weak_slot),
                                 holder.shadow->weak);
  if (value) any_hand() = value;
}

// Pointers that the shadow does not know of: one that holds its block, and one that must not.
void Worker::leave_decoys() {
  stale_word_ = pointer_into(any_hand());
  const Ref holder = any_hand();
  if (holder && (holder.shadow->kind == Kind::kObjectWithLayout || !holder.shadow->has_slots())) {
    const std::lock_guard lock(holder.shadow->mutex);
    holder.block->skipped = any_hand().block;
  }
}

void Worker::collect_locally() {
  auto_zone_collect(world->zone, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
}

void Worker::request_collection() {
  const std::size_t roll = below(20);
  if (roll == 0) {
    auto_collect(world->zone, below(3) | AUTO_COLLECT_SYNCHRONOUS, nullptr);
    return;
  }
  const auto_zone_options_t mode = roll < 3    ? AUTO_ZONE_COLLECT_NO_OPTIONS
                                   : roll < 7  ? AUTO_ZONE_COLLECT_RATIO_COLLECTION
                                   : roll < 13 ? AUTO_ZONE_COLLECT_GENERATIONAL_COLLECTION
                                               : AUTO_ZONE_COLLECT_FULL_COLLECTION;
  auto_zone_collect(world->zone, mode | AUTO_ZONE_COLLECT_COALESCE);
}

void Worker::use_controls() {
  auto_zone_t* zone = world->zone;
  auto_statistics_t statistics = {};
  switch (1 + below(6)) {
    case 1:
      return auto_zone_clear_stack(zone, 0);
    case 2:
      return auto_zone_compact(zone, AUTO_ZONE_COMPACT_NO_OPTIONS, nullptr, nullptr);
    case 3:
      return auto_zone_statistics(zone, &statistics);
    case 4:
      return auto_set_allocation_log(below(4) == 0 ? 1 : 0);
    case 5:
      return auto_zone_defer_finalizers(zone, below(4) == 0);
    default:
      auto_zone_run_finalizers(zone);
  }
}

// While collection is disabled, a block that has been shared needs no holder.
void Worker::hide_while_disabled() {
  Shadow* shadows[kHands];
  auto_collector_disable(world->zone);
  for (int i = 0; i < kHands; ++i) {
    auto_zone_share(world->zone, hands_[i].block);
    shadows[i] = std::exchange(hands_[i], {}).shadow;
  }
  scrub_stack();
  make_garbage();
  request_collection();
  std::this_thread::yield();
  for (int i = 0; i < kHands; ++i) {
    if (shadows[i] != nullptr) hands_[i] = resolve(unhide(shadows[i]->hidden_address), shadows[i]);
  }
  auto_collector_reenable(world->zone);
}

void Worker::register_again() {
  recall_loan();
  for (const Ref& hand : hands_) auto_zone_retain(world->zone, hand.block);
  auto_zone_unregister_thread(world->zone);
  auto_zone_register_thread(world->zone);
  for (const Ref& hand : hands_) auto_zone_release(world->zone, hand.block);
}

}  // namespace model
