// missed_barriers KIND: stores a block without a barrier, so that one kind of collection would lose
// it. The test runs it with AUTO_CHECK=1.
#include <string_view>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

struct Tyre {
  long pressure = 2;
};

struct Car {
  long year = 1990;
  Tyre* spare = nullptr;  // The mistake: it should be a Member.
};

autogc::Root<Car> g_car;

[[gnu::noinline]] void fit_spare(bool is_shared) {
  Tyre* tyre = autogc::make<Tyre>();
  g_car->spare = is_shared ? autogc::share(tyre) : tyre;
}

[[gnu::noinline]] void fill_untyped_block() {
  auto_zone_t* zone = autogc::default_zone();
  static_cast<void**>(auto_zone_allocate_object(zone, 32, AUTO_MEMORY_SCANNED, true, true))[1] =
      autogc::make<Tyre>();
}

// The car points to an object, which holds the tyre. The marker asks for the object's layout after
// it has scanned the car and before it has found the tyre. So the layout callback can move the tyre
// into the car, where the marker will not look again.
[[gnu::noinline]] void move_tyre_behind_the_marker() {
  auto_zone_t* zone = autogc::default_zone();
  auto** object =
      static_cast<void**>(auto_zone_allocate_object(zone, 32, AUTO_OBJECT_SCANNED, false, true));
  auto_store(&g_car->year, object);
  auto_store(&object[1], autogc::make<Tyre>());
  autogc::collect();
  static Car* car = g_car;
  auto_collection_parameters(zone)->layout_for_address = [](auto_zone_t*, void* scanned) {
    void*& tyre = static_cast<void**>(scanned)[1];
    if (tyre != nullptr) car->spare = static_cast<Tyre*>(tyre);
    tyre = nullptr;
    return static_cast<const unsigned char*>(nullptr);
  };
}

int main(int argc, char** argv) {
  const std::string_view kind = argc > 1 ? argv[1] : "";
  autogc::use_barriers();
  stop_here();
  g_car = autogc::make<Car>();
  if (kind == "generational") autogc::collect();
  if (kind == "local" || kind == "generational") fit_spare(kind == "generational");
  if (kind == "untyped") fill_untyped_block();
  if (kind == "concurrent") move_tyre_behind_the_marker();
  scrub_stack();
  if (kind == "concurrent") autogc::collect();
  for (int i = 0; i < 200'000; ++i) autogc::make<Tyre>();
}
