// Every call that promises a result for what is not a block gives it for any address.
#include <malloc.h>
#include <sys/mman.h>

#include <cstring>
#include <thread>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

constexpr std::size_t kPage = 4096;

char* map_pages(int protection, int fill = 0) {
  auto* pages = static_cast<char*>(
      mmap(nullptr, 4 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(pages, fill, 4 * kPage);
  mprotect(pages, 4 * kPage, PROT_NONE);
  mprotect(pages + kPage, 2 * kPage, protection);
  return pages + kPage;
}

// Places that are not the start of a block or of malloc memory, nor is anything just after them.
std::vector<char*> foreign_places() {
  alignas(16) static char global[256];
  static char* from_malloc = static_cast<char*>(std::memset(std::malloc(512), 'a', 512));
  auto* block = reinterpret_cast<char*>(allocate_retained(512));
  char* unmapped = map_pages(PROT_READ);
  std::vector<char*> places = {global,
                               from_malloc + 64,
                               block + 16,
                               block - (1 << 20),
                               block + (1L << 30),
                               reinterpret_cast<char*>(zone),
                               reinterpret_cast<char*>(pthread_self()),
                               reinterpret_cast<char*>(&foreign_places),
                               static_cast<char*>(__builtin_frame_address(0)),
                               map_pages(PROT_NONE),
                               map_pages(PROT_READ),
                               map_pages(PROT_READ, 0xff),
                               map_pages(PROT_READ, 0x21) + 2 * kPage - 32,
                               unmapped};
  munmap(unmapped, 2 * kPage);
  for (const std::uintptr_t number : {0UL, kPage, 1UL << 47, (1UL << 47) - 32, 1UL << 63, ~63UL}) {
    places.push_back(reinterpret_cast<char*>(number));
  }
  return places;
}

void expect_no_block(void* pointer) {
  SCOPED_TRACE(pointer);
  EXPECT_EQ(auto_zone_create_copy(zone, pointer), nullptr);
  auto_zone_retain(zone, pointer);
  EXPECT_EQ(auto_zone_retain_count(zone, pointer), 0U);
  EXPECT_EQ(auto_zone_release(zone, pointer), 0U);
  EXPECT_FALSE(auto_zone_is_valid_pointer(zone, pointer));
  EXPECT_FALSE(auto_zone_is_finalized(zone, pointer));
  EXPECT_EQ(auto_zone_size(zone, pointer), 0U);
  EXPECT_EQ(auto_zone_get_layout_type(zone, pointer), AUTO_TYPE_UNKNOWN);
  EXPECT_EQ(auto_zone_probe_unlocked(zone, pointer), auto_is_not_auto);
  EXPECT_EQ(auto_zone_from_pointer(pointer) != nullptr,
            auto_zone_base_pointer(zone, pointer) != nullptr);
  EXPECT_EQ(auto_zone_get_associative_ref(zone, pointer, zone), nullptr);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, static_cast<void**>(pointer), 4), nullptr);
  if (pointer != nullptr) {
    EXPECT_EQ(auto_zone_realloc(zone, pointer, 8), nullptr);
  }
  auto_zone_free(zone, pointer);
  auto_zone_set_nofinalize(zone, pointer);
  auto_zone_set_unscanned(zone, pointer);
  auto_zone_set_scan_exactly(zone, pointer);
  auto_zone_share(zone, pointer);
  auto_zone_track_pointer(zone, pointer);
  auto_zone_get_associative_hash(zone, pointer);
  auto_zone_erase_associative_refs(zone, pointer);
  auto_zone_remove_root(zone, pointer);
  auto_zone_unregister_stack(zone, pointer);
  auto_zone_scan_exact(
      zone, pointer, [](auto, auto, auto, auto) { ADD_FAILURE() << "scanned"; }, nullptr);
}

void expect_to_be_stored_as_it_is(void* value, void** holder) {
  SCOPED_TRACE(value);
  static const void* weak;
  static void* root;
  uintptr_t hidden = 0;
  auto_store(holder, value);
  auto_zone_add_root(zone, &root, value);
  auto_zone_set_associative_ref(zone, holder, zone, value);
  auto_assign_weak_reference(zone, value, &weak, nullptr);
  auto_assign_hidden_weak_reference(value, &hidden);
  collect();
  EXPECT_EQ(*holder, value);
  EXPECT_EQ(auto_zone_get_associative_ref(zone, holder, zone), value);
  EXPECT_EQ(auto_read_weak_reference(zone, const_cast<void**>(&weak)), value);
  EXPECT_EQ(auto_read_hidden_weak_reference(&hidden), value);
  auto_assign_hidden_weak_reference(nullptr, &hidden);
}

using ForeignPointers = EitherZone;
RUN_IN_EITHER_ZONE(ForeignPointers);

TEST_P(ForeignPointers, GetEachCallsStatedResult) {
  auto_zone_enable_collection_checking(zone);
  const std::vector<char*> places = foreign_places();
  void** holder = allocate_retained();
  for (char* place : places) {
    expect_to_be_stored_as_it_is(place, holder);
    log_of([&] {
      for (const std::uintptr_t offset : {0, 1, 8, 16, 63}) {
        expect_no_block(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(place) + offset));
      }
    });
  }
}

TEST_P(ForeignPointers, MallocMemoryOfEveryKindIsCopied) {
  const auto copy_each_kind = [] {
    auto_zone_register_thread(zone);
    for (const std::size_t bytes : {1, 24, 25, 1000, 100'000, 40'000'000}) {
      for (const std::size_t alignment : {16, 64, 8192}) {
        void* original = std::memset(memalign(alignment, bytes), 7, bytes);
        void* copy = auto_zone_create_copy(zone, original);
        ASSERT_GE(auto_zone_size(zone, copy), bytes) << alignment;
        EXPECT_EQ(std::memcmp(copy, original, bytes), 0);
        std::free(original);
      }
    }
  };
  copy_each_kind();
  std::thread(copy_each_kind).join();  // From an arena of its own.
}

}  // namespace
}  // namespace zone_test
