// Boehm GC's roots: ranges that are added or excluded, and what the program's callback pushes.
#include <link.h>

#include <vector>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {
namespace {

using RootCallback = void (*)();
using StaticRootsFilter = int (*)(const char* module, void* begin, std::size_t bytes);

// libgc scans the threads' stacks in its first callback, so a program's own calls that one. Our
// collector scans them after the callback anyway.
void push_nothing() {}

// Both are under the lock.
StaticRootsFilter g_filter = nullptr;
std::vector<std::pair<void*, void*>>& exclusions() {
  static auto* const ranges = new std::vector<std::pair<void*, void*>>;
  return *ranges;
}

void exclude_only_what_the_program_named() {
  auto_private_clear_exclusions(zone());
  for (const auto& [begin, end] : exclusions()) auto_private_exclude_range(zone(), begin, end);
}

int exclude_refused_segments(dl_phdr_info* module, std::size_t /*size*/, void* /*context*/) {
  for (std::size_t index = 0; index < module->dlpi_phnum; ++index) {
    const auto& segment = module->dlpi_phdr[index];
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    char* const begin = pointer_to<char>(module->dlpi_addr + segment.p_vaddr);
    if (g_filter(module->dlpi_name, begin, segment.p_memsz) == 0) {
      auto_private_exclude_module_data(zone(), begin, begin + segment.p_memsz);
    }
  }
  return 0;
}

}  // namespace

extern "C" {

RootCallback GC_push_other_roots = push_nothing;
// A mark procedure passes on only the words between these.
void* GC_least_plausible_heap_addr = nullptr;
void* GC_greatest_plausible_heap_addr = nullptr;

void GC_set_push_other_roots(RootCallback callback) { GC_push_other_roots = callback; }
RootCallback GC_get_push_other_roots() { return GC_push_other_roots; }

void GC_push_all(void* begin, void* end) { auto_private_push_range(zone(), begin, end); }
[[gnu::alias("GC_push_all")]] void GC_push_all_eager(void* begin, void* end);
// Every collection is a full one, for which all pages count as dirty.
void GC_push_conditional(void* begin, void* end, int /*all*/) { GC_push_all(begin, end); }

// Outside a collection this does nothing. In libgc too, the next one begins by clearing all marks.
void GC_set_mark_bit(const void* block) { auto_private_keep_unscanned(zone(), block); }
int GC_is_marked(const void* block) { return auto_private_is_marked(zone(), block); }

void GC_enumerate_reachable_objects_inner(void (*visit)(void* block, std::size_t bytes, void* data),
                                          void* data) {
  auto_private_for_each_block(zone(), [&](const auto_private_block& block) {
    if (block.is_marked) visit(block.address, block.bytes, data);
  });
}

void GC_add_roots(void* begin, void* end) { auto_private_add_root_range(zone(), begin, end); }
void GC_remove_roots(void* begin, void* end) {
  auto_private_remove_root_ranges(zone(), begin, end);
}
void GC_clear_roots() {
  auto_private_remove_root_ranges(zone(), nullptr, reinterpret_cast<void*>(UINTPTR_MAX));
}

void GC_exclude_static_roots(void* begin, void* end) {
  auto_zone_t* const started = zone();
  const Locked locked;
  exclusions().emplace_back(begin, end);
  auto_private_exclude_range(started, begin, end);
}

void GC_clear_exclusion_table() {
  zone();
  const Locked locked;
  exclusions().clear();
  exclude_only_what_the_program_named();
}

void GC_register_has_static_roots_callback(StaticRootsFilter filter) {
  const Locked locked;
  exclusions();  // A pause could not make it, since that calls malloc.
  g_filter = filter;
  if (g_zone != nullptr) exclude_only_what_the_program_named();
}

void* GC_clear_stack(void* argument) {
  auto_zone_clear_stack(zone(), 0);
  return argument;
}

}  // extern "C"

void set_up_roots(auto_zone_t* new_zone) {
  auto_private_set_no_module_data_flag(new_zone, &GC_no_dls);
  auto_private_set_root_callback(new_zone, &GC_push_other_roots, push_nothing);
  auto_private_figures heap{};
  auto_private_get_figures(new_zone, &heap);
  // No block lies at either of these, so they keep nothing alive.
  GC_least_plausible_heap_addr = pointer_to(heap.arena.begin);
  GC_greatest_plausible_heap_addr = pointer_to(heap.arena.end);
}

// Refused segments become exclusions, which an inspector can see. Modules may have come and gone,
// so we ask afresh in each pause.
void apply_static_roots_filter() {
  if (g_filter == nullptr) return;
  exclude_only_what_the_program_named();
  dl_iterate_phdr(exclude_refused_segments, nullptr);
}

}  // namespace libauto::boehm
