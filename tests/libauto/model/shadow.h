// The shadow graph: what each block of the model test should be and should refer to. It lives in
// malloc memory and hides every address, so it keeps nothing alive.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

namespace model {

#ifdef LIBAUTO_UNDER_TSAN
// TSan hands no signal to a thread that sleeps on a mutex, whose holder may already be parked.
struct Mutex : std::mutex {
  void lock() {
    while (!try_lock()) std::this_thread::yield();
  }
};
#else
using Mutex = std::mutex;
#endif

constexpr int kSlots = 4;
constexpr int kKeys = 2;
constexpr int kHands = 8;

enum class Kind { kMemory, kAllPointers, kObjectWithLayout, kTypedObject, kLeaf };

struct Shadow;

// Every block starts with this. Its slots are spread over the rest, and its last word is a stamp.
struct Header {
  const void* class_word;
  Shadow* shadow;
  std::uintptr_t hidden_weak_slot;
  void* skipped;  // The layout skips it, so a pointer here holds nothing.
};
constexpr std::size_t kSmallestBytes = sizeof(Header) + (kSlots + 1) * sizeof(void*);

// `mutex` makes a change to the block and the same change to its shadow one step for other workers.
// The collector never takes it, and so races with the changes freely.
struct Shadow {
  bool has_slots() const { return kind != Kind::kLeaf; }
  bool is_object() const { return kind == Kind::kObjectWithLayout || kind == Kind::kTypedObject; }
  std::size_t slot_stride() const { return (bytes - sizeof(Header) - 8) / 8 / kSlots; }

  std::uintptr_t hidden_address;
  std::uint64_t stamp;
  std::size_t bytes;
  Kind kind;
  std::atomic<int> finalizations{0};
  Mutex mutex;
  Shadow* slots[kSlots] = {};
  Shadow* associations[kKeys] = {};
  Shadow* weak = nullptr;
  std::size_t hash = 0;
  bool is_reached = false;  // Only audits use it.
};

// A block that the holder of this keeps alive, or none.
struct Ref {
  explicit operator bool() const { return shadow != nullptr; }
  void** slot(int index) const {
    return reinterpret_cast<void**>(block + 1) + index * shadow->slot_stride();
  }
  std::uint64_t& last_word() const {
    return reinterpret_cast<std::uint64_t*>(block)[shadow->bytes / 8 - 1];
  }

  Header* block = nullptr;
  Shadow* shadow = nullptr;
};

// A place outside the heap that all workers share.
struct Place {
  enum Use { kRootSlot, kDataSlot, kRetain, kAssociation, kWeakSlot, kLoan, kUses };
  Use use;
  Mutex mutex;
  void* slot = nullptr;
  Shadow* shadow = nullptr;
  const void* lender = nullptr;  // The worker on whose stack a loan is.
};

enum class Fault { kNone, kSkipBarrier, kLeak };

struct World {
  static constexpr int kPlaces = 100 * Place::kUses;

  auto_zone_t* zone;
  bool is_plain;
  Fault fault;
  Place places[kPlaces];
  std::vector<Shadow*> shadows;  // All that may be alive. Workers add theirs when they pause.
  std::atomic<std::uint64_t> finalizations{0};
  std::atomic<bool> globals_are_gone{false};
};
extern World* world;
// False on the collector thread. A worker runs finalizers only when it asks to.
extern constinit thread_local bool is_worker_thread;

void create_world(std::uint32_t zone_flags, Fault fault);

[[noreturn]] void fail(const char* what, const Shadow* shadow = nullptr);
inline void require(bool holds, const char* what, const Shadow* shadow = nullptr) {
  if (!holds) fail(what, shadow);
}

void* association_key(int index);
auto_memory_type_t memory_type_of(Kind kind);
void* allocate_block(Kind kind, std::size_t bytes);

// Gives a new block its shadow and stamps.
Ref adopt(void* block, Kind kind, std::size_t bytes);
// Fails unless `found` is null where `expected` is, or points into that block, and it is intact.
Ref resolve(const void* found, Shadow* expected);
// What a strong place holds. The caller has its mutex.
Ref read_place(Place& place);
// Empties a place, or fills one that is not for loans. The caller has its mutex.
void write_place(Place& place, Ref value, void* pointer);

}  // namespace model
