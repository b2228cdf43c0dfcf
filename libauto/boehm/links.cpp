// Boehm GC's weak references: disappearing links, long links and toggle references.
#include <list>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {
namespace {

constexpr format::WeakForm kShort = format::WeakForm::kOpaque;
constexpr format::WeakForm kLong = format::WeakForm::kOpaqueAndLong;

bool is_link(void** slot) { return slot != nullptr && address_of(slot) % sizeof(void*) == 0; }

int register_link(void** slot, const void* block, format::WeakForm form) {
  if (!is_link(slot) || block == nullptr) {
    fail("a link needs an aligned slot and a block, not %p and %p", static_cast<void*>(slot),
         block);
  }
  if (GC_find_leak != 0) return kUnimplemented;
  return auto_private_set_disappearing_link(zone(), slot, block, form) ? kDuplicate : kSuccess;
}

int unregister_link(void** slot, format::WeakForm form) {
  return is_link(slot) && auto_private_set_disappearing_link(zone(), slot, nullptr, form);
}

int move_link(void** from, void** to, format::WeakForm form) {
  if (!is_link(to)) fail("a link cannot move to %p, which is not aligned", static_cast<void*>(to));
  const auto_private_move outcome = auto_private_move_disappearing_link(zone(), from, to, form);
  if (outcome == auto_private_move::kMoved) return kSuccess;
  return outcome == auto_private_move::kOccupied ? kDuplicate : kNotFound;
}

// A reference that the program's callback makes strong or weak before each collection.
class ToggleReference {
 public:
  enum Strength : int { kDropped, kStrong, kWeak };

  ToggleReference(void* block, Strength strength) : block_(block) {
    register_link(&block_, block, kLong);
    set(strength);
  }
  ToggleReference(const ToggleReference&) = delete;
  ~ToggleReference() {
    set(kWeak);
    unregister_link(&block_, kLong);
  }

  void* block() const { return block_; }
  void set(Strength strength) {
    strength == kStrong ? auto_zone_add_root(zone(), &root_, block_)
                        : auto_zone_remove_root(zone(), &root_);
  }

 private:
  void* block_;  // This lies in malloc memory, so it keeps nothing alive.
  void* root_ = nullptr;
};

using ToggleCallback = ToggleReference::Strength (*)(void* block);

// Both are under the lock. The list is never destroyed: threads may collect while the program
// exits.
ToggleCallback g_toggle_callback = nullptr;
std::list<ToggleReference>* g_toggle_references = nullptr;

}  // namespace

void ask_about_toggle_references() {
  if (g_toggle_references == nullptr || g_toggle_callback == nullptr) return;
  g_toggle_references->remove_if([](ToggleReference& reference) {
    if (reference.block() == nullptr) return true;
    const ToggleReference::Strength strength = g_toggle_callback(reference.block());
    reference.set(strength);
    return strength == ToggleReference::kDropped;
  });
}

extern "C" {

int GC_general_register_disappearing_link(void** slot, const void* block) {
  return register_link(slot, block, kShort);
}

// The slot is cleared when the block that holds it dies, so that its finalizer does not see it.
int GC_register_disappearing_link(void** slot) {
  return register_link(slot, auto_zone_base_pointer(zone(), slot), kShort);
}

int GC_unregister_disappearing_link(void** slot) { return unregister_link(slot, kShort); }
int GC_move_disappearing_link(void** from, void** to) { return move_link(from, to, kShort); }

int GC_register_long_link(void** slot, const void* block) {
  return register_link(slot, block, kLong);
}
int GC_unregister_long_link(void** slot) { return unregister_link(slot, kLong); }
int GC_move_long_link(void** from, void** to) { return move_link(from, to, kLong); }

void GC_set_toggleref_func(ToggleCallback callback) {
  const Locked locked;
  g_toggle_callback = callback;
}

ToggleCallback GC_get_toggleref_func() {
  const Locked locked;
  return g_toggle_callback;
}

int GC_toggleref_add(void* block, int is_strong) {
  zone();
  const Locked locked;
  if (g_toggle_callback == nullptr || GC_find_leak != 0) return kSuccess;
  if (g_toggle_references == nullptr) g_toggle_references = new std::list<ToggleReference>;
  g_toggle_references->emplace_back(
      block, is_strong != 0 ? ToggleReference::kStrong : ToggleReference::kWeak);
  return kSuccess;
}

}  // extern "C"
}  // namespace libauto::boehm
