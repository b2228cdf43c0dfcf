// Starting the drop-in, and its warnings.
#include "libauto/boehm/drop_in.h"

#include <cstdio>

namespace libauto::boehm {
namespace {

constexpr std::size_t kNotStarted = 1;

using WarningHandler = void (*)(char* format, Word argument);

void print_warning(char* format, Word argument) { std::fprintf(stderr, format, argument); }

std::atomic<WarningHandler> g_warning_handler{print_warning};

auto_zone_t* create_zone() {
  auto_zone_t* created = auto_zone_create_with_flags("libgc", AUTO_ZONE_PLAIN_STORES);
  if (created == nullptr) auto_fatal("libgc: cannot create a zone");
  auto_private_set_no_module_data_flag(created, &GC_no_dls);
  auto_private_on_finalizer_cycle(created, [](void* block) {
    warn("GC Warning: Finalization cycle involving %p\n", reinterpret_cast<Word>(block));
  });
  apply_environment(created);
  // These pair with the loads in zone() and base_of(), and with the one in has_chores().
  g_zone.store(created, std::memory_order_release);
  g_chores.store(auto_private_due_finalizers(created), std::memory_order_release);
  return created;
}

}  // namespace

std::atomic<auto_zone_t*> g_zone{nullptr};
std::atomic<const std::size_t*> g_chores{&kNotStarted};

auto_zone_t* start() {
  static auto_zone_t* const created = create_zone();
  return created;
}

void warn(const char* format, Word argument) {
  g_warning_handler.load()(const_cast<char*>(format), argument);
}

extern "C" {

int GC_all_interior_pointers = 1;
int GC_no_dls = 0;
// We ignore this setting. What a finalizable block points to always outlives its finalizer here,
// which is safe whichever value the program wants.
int GC_java_finalization = 1;

void GC_init() { zone(); }
int GC_is_init_called() { return g_zone.load() != nullptr; }
// The version whose interface this is.
unsigned GC_get_version() { return 8 << 16 | 2 << 8 | 2; }

void GC_set_warn_proc(WarningHandler handler) { g_warning_handler = handler; }
WarningHandler GC_get_warn_proc() { return g_warning_handler; }
void GC_ignore_warn_proc(char* /*format*/, Word /*argument*/) {}

}  // extern "C"
}  // namespace libauto::boehm
