// Private entry points: the part that a language's runtime takes in marking.
#include "libauto/api/runtime_support.h"
#include "libauto/collect/marker_threads.h"
#include "libauto/collect/mutators.h"

using namespace libauto;

namespace {

// While a collection marks concurrently, or if it was given up, the last one's marks still count.
bool counts_as_marked(const Zone& zone, const Cell& block) {
  const Life life = block.life();
  const std::uint32_t marked = peek(zone.marked_life);
  return life == marked ||
         ((zone.is_marking() || peek(zone.marks_are_stale) != 0) && life == (marked ^ 1));
}

}  // namespace

void auto_private_set_observer(auto_zone_t* zone, const CollectionObserver* observer) {
  zone_of(zone).observer = observer;
}

unsigned auto_private_set_markers(auto_zone_t* zone, unsigned markers) {
  poke(zone_of(zone).most_markers, markers);
  return markers != 1 ? start_helpers(markers) : 0;
}

// The program's code may push a block that only memory without barriers holds. A local collection
// would not know, so both of the next two functions end those.
void auto_private_set_root_callback(auto_zone_t* handle, void (*const* variable)(),
                                    void (*idle)()) {
  Zone& zone = zone_of(handle);
  end_local_blocks(mutator_for(zone));
  zone.idle_root_callback = reinterpret_cast<Address>(idle);
  // Pairs with the load in Pushes::root_callback(), which goes on to read the field above.
  publish(zone.root_callback_slot, address_of(variable));
}

uint16_t auto_private_add_type(auto_zone_t* handle, const ScanRule* rule) {
  Zone& zone = zone_of(handle);
  Mutator& mutator = mutator_for(zone);
  auto_type_t nameless{};
  const std::uint16_t number = identify(&nameless, format::kLargestCellBytes).number;
  if (rule == nullptr) return number;
  if (rule->call != nullptr) end_local_blocks(mutator);
  ScanRule numbered = *rule;
  numbered.type = number;
  const DataLock lock(zone.classes.monitor);
  zone.classes.rules.add(numbered);
  return number;
}

void auto_private_push(auto_zone_t* zone, const void* value, const void* slot) {
  zone_of(zone).pushes.push(address_of(value), address_of(slot));
}

void auto_private_push_range(auto_zone_t* zone, const void* begin, const void* end) {
  zone_of(zone).pushes.push({address_of(begin), address_of(end)});
}

void auto_private_keep_unscanned(auto_zone_t* zone, const void* block) {
  zone_of(zone).pushes.keep_unscanned(address_of(block));
}

bool auto_private_is_marked(auto_zone_t* handle, const void* pointer) {
  const Zone& zone = zone_of(handle);
  const Cell block = find_block(zone, address_of(pointer));
  return block && counts_as_marked(zone, block);
}

// We list one span at a time under the monitor, and call `visit` without it.
void auto_private_for_each_block(auto_zone_t* handle,
                                 FunctionRef<void(const auto_private_block&)> visit) {
  Zone& zone = zone_of(handle);
  Vector<auto_private_block> blocks;
  for (PageNumber next = 1; next != 0; blocks.clear()) {
    {
      const DataLock lock(zone.space.monitor);
      next = visit_spans_from(zone.number, next, [&](PageNumber span) {
        for_each_used_cell(span, [&](const Cell& cell) {
          if (is_dead(zone, cell)) return;
          blocks.push_back({pointer_to(cell.address), cell.bytes, type_number_of(cell),
                            counts_as_marked(zone, cell)});
        });
        return false;
      });
    }
    for (const auto_private_block& block : blocks) visit(block);
  }
}
