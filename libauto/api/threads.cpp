// Entry points: the threads and stacks that a zone scans.
#include <bit>
#include <cstdio>

#include "libauto/api/audit.h"
#include "libauto/collect/exit.h"
#include "libauto/collect/mutators.h"
#include "libauto/os/log.h"
#include "libauto/os/x86_64/processor.h"
#include "libauto/threads/thread_roots.h"

using namespace libauto;

namespace {

void describe_fiber(auto_zone_t* zone, void* lowest_address,
                    FunctionRef<void(format::FiberEntry&)> change) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  {
    const DataLock lock(tables.monitor);
    const Range stack = tables.fiber_stack_at(address_of(lowest_address));
    if (stack.size() != 0) return change(tables.fibers.find_or_add({stack.end}));
  }
  auto_error(zone, "pass a stack to auto_zone_register_stack before describing it", lowest_address);
}

}  // namespace

void auto_zone_register_thread(auto_zone_t* zone) {
  Thread& thread = mutator_for(zone_of(zone)).thread;
  // Every use of a Root comes here, and a Root may be a new global, whose destructor must not run
  // before the exit checkpoint.
  if (is_audited() && std::has_single_bit(++thread.audited_registrations) &&
      !is_inside_collector()) {
    renew_exit_hook();
  }
}

void auto_zone_unregister_thread(auto_zone_t* zone) {
  // In a finalizer or a callback, the collector is still using the registration.
  if (this_thread->program_code_depth == 0) leave_zone(zone_of(zone), *this_thread);
}

void auto_zone_assert_thread_registered(auto_zone_t* zone) { mutator_for(zone_of(zone), true); }

void auto_zone_clear_stack(auto_zone_t* zone, unsigned long /*options*/) {
  Thread& thread = mutator_for(zone_of(zone)).thread;
  if (!is_in_own_stack(thread, address_of(__builtin_frame_address(0)))) return;
  zero_dead_stack(
      std::max(std::exchange(thread.deepest_scanned, thread.stack_end), thread.stack_begin));
}

void auto_zone_register_stack(auto_zone_t* handle, void* lowest_address, size_t size) {
  Zone& zone = zone_of(handle);
  const Range stack{address_of(lowest_address), address_of(lowest_address) + size};
  if (stack.begin == 0 || stack.end <= stack.begin) {
    return log_line("auto_zone_register_stack: %p with size %zu is no stack", lowest_address, size);
  }
  prevent_new_fake_frames();
  end_local_blocks(mutator_for(zone));
  const DataLock lock(zone.references.monitor);
  zone.references.fiber_stacks.find_or_add({stack.begin, stack.end}).begin = stack.begin;
}

void auto_zone_unregister_stack(auto_zone_t* zone, void* lowest_address) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  const Range stack = tables.fiber_stack_at(address_of(lowest_address));
  if (stack.size() == 0) return;
  tables.fiber_stacks.remove_all_in(stack.end, stack.end + 1);
  tables.fibers.remove_all_in(stack.end, stack.end + 1);
}

void auto_zone_name_stack(auto_zone_t* zone, void* lowest_address, const char* name) {
  describe_fiber(zone, lowest_address, [&](format::FiberEntry& fiber) {
    std::snprintf(fiber.name, sizeof fiber.name, "%s", name != nullptr ? name : "");
  });
}

void auto_zone_set_stack_pointer_slot(auto_zone_t* zone, void* lowest_address, void* const* slot) {
  describe_fiber(zone, lowest_address, [&](format::FiberEntry& fiber) {
    publish(fiber.stack_pointer_slot, address_of(slot));
  });
}

void auto_zone_set_stack_context(auto_zone_t* zone, void* lowest_address,
                                 const ucontext_t* context) {
  const Address address = address_of(context);
  describe_fiber(zone, lowest_address, [&](format::FiberEntry& fiber) {
    publish(fiber.context, address);
    publish(fiber.stack_pointer_slot, address != 0 ? stack_pointer_slot_in(address) : 0);
  });
}
