// A small malloc heap with one of everything, laid out by hand as a release of glibc would. Its
// offsets are written out here, so that they check the reader's and do not merely repeat them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "debugger/heap/malloc/glibc_reader.h"
#include "debugger/target/target.h"

namespace inspector {

// The first stands for all releases from 2.35 to 2.41.
enum class Glibc : std::uint8_t { k235, k242, k243 };

class MadeUpMalloc final : public Target {
 public:
  // If `is_contiguous`, the main arena's second segment follows memory that the program took with
  // sbrk(). Otherwise it is a mapping.
  MadeUpMalloc(Glibc release, bool is_contiguous);

  MallocHeap read_heap() const;

  std::uint64_t word(Address address) const { return read_value<std::uint64_t>(address).value(); }
  void set(Address address, std::uint64_t value);
  // Makes the memory unreadable from this page to the end of its region.
  void cut_off_at(Address address);

  std::string description() const override { return "a made-up heap"; }
  std::size_t read(Address address, std::span<std::byte> into) const override;
  const std::vector<Region>& regions() const override { return regions_; }
  const std::vector<Module>& modules() const override { return modules_; }
  const std::vector<Thread>& threads() const override { return threads_; }

  glibc::Library library;
  std::map<Address, Address> live;        // The start and end of each chunk that is in use.
  std::map<std::string, Address> places;  // A chunk's is that of its first usable byte.
  std::vector<Address> meaningful_words;

 private:
  struct Arena {
    Address address = 0;
    Address body = 0;
    Address next_chunk = 0;
    std::uint64_t flag = 0;
    bool follows_free_chunk = false;
  };

  void add_region(Address begin, std::uint64_t bytes);
  Arena start_arena(Address address, Address first_chunk, std::uint64_t flag);
  Address add_chunk(Arena& arena, std::uint64_t size);
  Address add_live(Arena& arena, std::uint64_t size);
  Address add_binned(Arena& arena, std::uint64_t size);
  void add_fast(Arena& arena, std::uint64_t size);
  Address add_cache(Arena& arena);
  Address put_in_cache(Address cache, std::uint64_t list, Address chunk);
  void end_with_top(Arena& arena, Address end, std::uint64_t system_bytes);
  Address add_mapped(Address mapping, std::uint64_t bytes, std::uint64_t lead);
  void build_main_arena(Arena& arena, bool is_contiguous);
  void build_thread_arena(Arena& arena);
  void build_mappings();

  Glibc release_;
  std::vector<Region> regions_;
  std::vector<std::vector<std::uint64_t>> contents_;  // One for each region.
  std::vector<Module> modules_;
  std::vector<Thread> threads_;
};

}  // namespace inspector
