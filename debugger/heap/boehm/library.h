// Finds the state of a stock Boehm GC in a stripped library. Nearly all of it lies in one exported
// structure, GC_arrays, whose fields move with the version and the build flags. So each field is
// located from an exported pointer or from an end of the structure, and then checked against
// another. A build that fails a check is refused, never guessed at.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "debugger/heap/boehm/releases.h"
#include "debugger/heap/root_finder.h"
#include "debugger/symbols/symbols.h"
#include "debugger/target/target.h"

namespace inspector::boehm {

inline constexpr std::uint64_t kPageBytes = 4096;  // The library's "heap block".
inline constexpr std::uint64_t kGranuleBytes = 16;
inline constexpr std::uint64_t kLargestSmallBytes = kPageBytes / 2;
inline constexpr std::size_t kFreeListsPerKind = kLargestSmallBytes / kGranuleBytes + 1;
inline constexpr std::size_t kMarkProcedures = 64;

// A class of objects that share free lists and a way of being scanned.
struct Kind {
  Address free_lists = 0;
  std::uint64_t descriptor = 0;
};

inline bool is_uncollectable(unsigned kind) { return kind == 2 || kind == 3; }

// A chained hash table whose entries are blocks of the heap.
struct HashTable {
  Address buckets = 0;
  std::uint64_t entries = 0;
  std::uint32_t log_size = 0;
  bool is_counted = true;  // Otherwise the two numbers above are not known until it is walked.
};

class Library {
 public:
  // Throws Error if the collector has not started, or if its layout cannot be confirmed.
  Library(const Target& target, const Symbols& symbols, const Symbol& arrays);

  [[noreturn]] void refuse(const std::string& why) const;
  // For a check that also fails halfway through an update. If a thread is stopped inside the
  // library it is a blind spot; otherwise the heap is refused.
  void mismatch(const std::string& what);
  bool owns_code(Address address) const;

  const Target& target;
  const Symbols& symbols;
  std::string name = "Boehm GC";  // With its version, if that can be read.
  std::string file_name;
  AddressRange arrays;
  std::vector<AddressRange> data;  // The library's other variables.
  // Mark stacks, headers and queues: full of addresses of blocks, and none of the program's doing.
  std::vector<AddressRange> scratch;
  std::vector<std::string> blind_spots;

  bool marking = false;
  bool interrupted = false;  // A thread is stopped in the library's code.
  bool is_incremental = false;
  bool has_threads = true;
  std::uint32_t disable_count = 0;
  bool all_interior_pointers = false;
  bool scans_modules = false;
  Address root_callback = 0;  // The program's own; 0 if the library's is still in place.
  Address main_stack_end = 0;
  std::bitset<kPageBytes> valid_offsets;

  std::uint64_t collections = 0;
  std::uint64_t heap_bytes = 0;  // Unmapped pages included.
  std::uint64_t bytes_live_at_collection = 0;
  std::uint64_t bytes_allocated_before_collection = 0;
  std::uint64_t bytes_allocated_since_collection = 0;

  std::vector<Address> index_chains;  // The top index, less its empty entries.
  Address empty_index = 0;
  Address free_headers = 0;
  std::array<Address, kFreeListsPerKind> size_maps{};
  std::vector<Kind> kinds;
  std::array<Address, kMarkProcedures> mark_procedures{};
  Address extended_descriptors = 0;
  std::uint64_t extended_descriptor_count = 0;

  std::vector<AddressRange> added_roots;  // By GC_add_roots.
  std::vector<AddressRange> exclusions;
  HashTable finalizers;
  HashTable short_links;
  HashTable long_links;
  Address finalizer_queue = 0;
  Address toggle_references = 0;
  std::uint64_t toggle_reference_count = 0;

 private:
  template <typename T>
  T exported(const char* variable) const;
  // The word of GC_arrays at an address.
  std::uint64_t at(Address address) const;

  std::string suggest_drop_in() const;
  const Release& identify_release();
  void find_module();
  void notice_interrupted_threads();
  void read_top_index();
  void read_mode();
  Address find_free_lists() const;
  void read_counters();
  void read_offset_tables(Address free_lists);
  void read_kinds(Address normal_lists);
  void read_marker_state();
  // Each checks its table against the count, if that is known.
  bool read_exclusions(std::optional<std::uint64_t> count);
  void read_roots(Address root_hash, std::optional<std::uint32_t> count);
  void read_fields_before(Address free_lists);
  void read_tables_before(Address procedures, Address root_hash);

  const Release* release_ = nullptr;
  std::vector<std::uint64_t> words_;  // A copy of GC_arrays.
  std::vector<AddressRange> code_;    // Empty if the library is linked into the program.
};

}  // namespace inspector::boehm
