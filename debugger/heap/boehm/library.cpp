#include "debugger/heap/boehm/library.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "debugger/heap/boehm/hidden_variables.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/support/address_ranges.h"
#include "debugger/support/word_lists.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::boehm {
namespace {

constexpr std::uint64_t kTopIndexEntries = 2048;
constexpr std::uint64_t kRootBuckets = 64;
constexpr std::uint64_t kFreeListsBytes = kFreeListsPerKind * kWordBytes;
constexpr std::uint64_t kMostArraysBytes = 64 << 20;
constexpr std::uint16_t kMostKinds = 64;

}  // namespace

Library::Library(const Target& stopped, const Symbols& names, const Symbol& symbol)
    : target(stopped),
      symbols(names),
      file_name(symbol.module),
      arrays{symbol.address, symbol.address + symbol.size} {
  release_ = &identify_release();
  if (symbol.size < 2 * kTopIndexEntries * kWordBytes || symbol.size > kMostArraysBytes) {
    refuse(fmt::format("GC_arrays has {} bytes", symbol.size));
  }
  words_.resize(symbol.size / kWordBytes);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(words_));
  if (target.read(arrays.begin, bytes) != bytes.size()) {
    throw Error(fmt::format("Boehm GC's tables at {} are missing from {}", hex(arrays.begin),
                            target.description()));
  }
  read_top_index();
  find_module();
  notice_interrupted_threads();

  all_interior_pointers = exported<std::int32_t>("GC_all_interior_pointers") != 0;
  scans_modules = exported<std::int32_t>("GC_no_dls") == 0;
  collections = exported<std::uint64_t>("GC_gc_no");
  main_stack_end = exported<Address>("GC_stackbottom");
  const auto callback = exported<Address>("GC_push_other_roots");
  root_callback = owns_code(callback) ? 0 : callback;
  // A static link may drop the first of these, but then it has a symbol for the second.
  has_threads = symbols.find_in_module(arrays.begin, "GC_pthread_create") ||
                symbols.find_in_module(arrays.begin, "GC_thr_init");

  const Address free_lists = find_free_lists();
  read_mode();
  read_counters();
  read_offset_tables(free_lists);
  read_kinds(free_lists);
  read_fields_before(free_lists);
}

void Library::refuse(const std::string& why) const {
  throw Error(
      fmt::format("cannot confirm the layout of {} in {}: {}; either its memory is damaged, or it "
                  "was built with unusual options{}",
                  name, file_name, why, suggest_drop_in()));
}

// The drop-in can stand in only for a shared library.
std::string Library::suggest_drop_in() const {
  const ModuleLayout* module = symbols.module_at(arrays.begin);
  return module != nullptr && !module->is_program ? "; try the program under `autogc run`" : "";
}

void Library::mismatch(const std::string& what) {
  if (!interrupted && !marking) refuse(what);
  blind_spots.push_back("Boehm GC was stopped in the middle of an update: " + what);
}

bool Library::owns_code(Address address) const {
  if (!code_.empty()) return any_contains(code_, address);
  const std::optional<Symbol> function = symbols.containing(address);
  return function && function->name.starts_with("GC_");
}

template <typename T>
T Library::exported(const char* variable) const {
  const std::optional<Symbol> symbol = symbols.find(variable);
  if (!symbol) refuse(fmt::format("it does not export {}", variable));
  const std::optional<T> value = target.read_value<T>(symbol->address);
  if (!value) throw Error(fmt::format("{} is missing from {}", variable, target.description()));
  return *value;
}

std::uint64_t Library::at(Address address) const {
  const std::uint64_t index = (address - arrays.begin) / kWordBytes;
  if (index >= words_.size()) refuse("a field that should be in GC_arrays lies outside it");
  return words_[index];
}

// GC_get_version() returns a constant, with a byte for each of the three numbers. If that cannot be
// read we assume the newest release, and rely on the checks of its layout.
const Release& Library::identify_release() {
  const std::optional<Symbol> function = symbols.find("GC_get_version");
  const auto version = function ? constant_returned_by(target, function->address) : std::nullopt;
  if (!version || *version >> 24 != 0) return kReleases[std::size(kReleases) - 1];
  const unsigned major = *version >> 16, minor = *version >> 8 & 0xff;
  name += fmt::format(" {}.{}.{}", major, minor, *version & 0xff);
  std::vector<std::string> confirmed;
  for (const Release& release : kReleases) {
    if (release.major == major && release.minor == minor) return release;
    confirmed.push_back(fmt::format("version {}.{}", release.major, release.minor));
  }
  throw Error(fmt::format("cannot read the heap of {} in {}: only the layout of {} is confirmed{}",
                          name, file_name, list_in_words(confirmed), suggest_drop_in()));
}

void Library::find_module() {
  const ModuleLayout* module = symbols.module_at(arrays.begin);
  if (module == nullptr) refuse("its program headers cannot be read");
  data = subtract_ranges(module->data, {arrays});
  if (!module->is_program) code_ = module->code;
}

void Library::notice_interrupted_threads() {
  for (const Thread& thread : target.threads()) {
    const Address instruction = find_program_counter(thread.registers).value_or(0);
    if (owns_code(instruction)) {
      const std::optional<Symbol> function = symbols.containing(instruction);
      interrupted |= !function || instruction - function->address > kPrologueBytes;
    } else if (const auto caller = find_leaf_return_address(target, thread)) {
      interrupted |= owns_code(*caller);  // In a leaf that the library called, such as memset.
    }
  }
}

// The top index ends the structure. Most of its entries point to one shared, empty second level.
void Library::read_top_index() {
  const std::span<const std::uint64_t> top = std::span(words_).last(kTopIndexEntries);
  std::unordered_map<Address, std::size_t> uses;
  for (const Address entry : top) ++uses[entry];
  const auto commonest =
      std::ranges::max_element(uses, {}, [](const auto& use) { return use.second; });
  if (commonest->first == 0 && words_[release_->words.heap_bytes] == 0) {
    throw Error("Boehm GC is loaded in " + target.description() +
                " but has not started: stop after the program's first allocation");
  }
  // A heap of 8 GiB can use every entry, so that none points to the empty level. It is then found
  // at the end of a chain.
  constexpr std::uint64_t kHashLinkOffset = 1024 * kWordBytes + 24;
  empty_index = commonest->first;
  for (int hops = 0; commonest->second == 1 && hops < 4096; ++hops) {
    const Address next = target.read_value<Address>(empty_index + kHashLinkOffset).value_or(0);
    if (next == 0) break;
    empty_index = next;
  }
  if (uses.contains(0)) refuse("GC_arrays does not end with the index of block headers");
  std::ranges::copy_if(top, std::back_inserter(index_chains),
                       [&](Address entry) { return entry != empty_index; });
}

// A shared library hides its flag for incremental mode, but exports a function that returns it.
void Library::read_mode() {
  disable_count = exported<std::uint32_t>("GC_dont_gc");
  std::optional<Address> flag;
  if (const std::optional<Symbol> variable = symbols.find("GC_incremental")) {
    flag = variable->address;
  } else if (const std::optional<Symbol> function = symbols.find("GC_is_incremental_mode")) {
    flag = variable_returned_by(target, function->address);
  }
  // A build that has no such mode has no flag.
  is_incremental = flag && target.read_value<std::int32_t>(*flag) != 0;
}

// The lists of the normal kind. read_kinds() checks that those of the other kinds follow them.
Address Library::find_free_lists() const {
  // Linking with --gc-sections drops the exported pointers, since the library does not use them.
  // Such a program has a symbol for the table of kinds, which starts with the pointer-free kind.
  if (!symbols.find("GC_objfreelist_ptr") && symbols.find("GC_obj_kinds")) {
    return exported<Address>("GC_obj_kinds") - kFreeListsBytes;
  }
  const auto lists = exported<Address>("GC_objfreelist_ptr");
  if (exported<Address>("GC_aobjfreelist_ptr") != lists + kFreeListsBytes ||
      exported<Address>("GC_auobjfreelist_ptr") != lists + 3 * kFreeListsBytes) {
    refuse("its free lists are not those of 4 KiB blocks and 16-byte granules");
  }
  return lists;
}

// The counters are at the start of GC_arrays.
void Library::read_counters() {
  const auto& index = release_->words;
  heap_bytes = words_[index.heap_bytes];
  bytes_allocated_before_collection = words_[index.allocated_before_collection];
  bytes_allocated_since_collection = words_[index.allocated_since_collection];
  bytes_live_at_collection = words_[index.scanned_in_use] + words_[index.unscanned_in_use];
  scratch.push_back({words_[index.mark_stack], words_[index.mark_stack_limit]});
  if (release_->has_all_in_arrays) read_marker_state();
}

// The marker's state is further on, at a place that varies. It follows the size of the mark stack,
// which we recognise because it must agree with the stack's two ends.
void Library::read_marker_state() {
  const auto& index = release_->words;
  free_headers = words_[index.free_headers];
  const auto end = words_.begin() + index.end_of_marker_state;
  const auto empty = std::find(words_.begin() + index.unscanned_in_use, end, empty_index);
  const auto size =
      std::find(empty, end, (words_[index.mark_stack_limit] - words_[index.mark_stack]) / 16);
  if (size == end || *size == 0) return mismatch("the marker's state is not where it should be");
  marking = static_cast<std::uint32_t>(size[1]) != 0;
  constexpr std::uint64_t kLocalMarkStackBytes = 64 << 10;
  const bool marks_in_parallel = size - empty == 4;
  if (marks_in_parallel && empty[2] != 0) {
    scratch.push_back({empty[2], empty[2] + kLocalMarkStackBytes});
  }
}

// After the free lists come the table of sizes, a map for each size, and the valid offsets.
void Library::read_offset_tables(Address free_lists) {
  const Address sizes = free_lists + 4 * kFreeListsBytes;
  if (at(sizes) != 1 || at(sizes + 24 * kWordBytes) != 2) {
    mismatch("the table of sizes does not follow the free lists");
  }
  const Address maps = sizes + (kLargestSmallBytes + 1) * kWordBytes;
  for (std::size_t i = 0; i < size_maps.size(); ++i) size_maps[i] = at(maps + i * kWordBytes);
  for (std::uint64_t offset = 0; offset < kPageBytes; ++offset) {
    const std::uint64_t flag = at(maps + kFreeListsBytes + offset) >> (offset % 8 * 8) & 0xff;
    if (flag > 1) refuse("the table of displacements is not where it should be");
    valid_offsets[offset] = flag != 0;
  }
  if (!valid_offsets[0]) mismatch("the table of displacements does not allow an object's base");
}

// The table of kinds is hidden, but its first records point to the exported free lists. The
// distance between those pointers is the size of a record.
void Library::read_kinds(Address normal_lists) {
  MemoryCache memory(target);
  std::vector<Address> candidates;
  for (const AddressRange range : data) {
    memory.for_each_word(range, [&](Address slot, Address value) {
      if (value == normal_lists + kFreeListsBytes) candidates.push_back(slot);
    });
  }
  for (const Address table : candidates) {
    for (const std::uint64_t record_bytes : release_->kind_record_bytes) {
      if (memory.word(table + record_bytes) != normal_lists ||
          memory.word(table + 2 * record_bytes) != normal_lists + 2 * kFreeListsBytes) {
        continue;
      }
      for (Address record = table; kinds.size() < kMostKinds; record += record_bytes) {
        const Kind kind{memory.word(record).value_or(0), memory.word(record + 16).value_or(0)};
        if (kind.free_lists == 0) break;
        kinds.push_back(kind);
        const Address sweep_queues = memory.word(record + 8).value_or(0);
        if (sweep_queues != 0) scratch.push_back({sweep_queues, sweep_queues + kFreeListsBytes});
      }
      return;
    }
  }
  refuse("its table of object kinds was not found");
}

// The table of exclusions lies just before the top index, and its capacity depends on the build.
// The library always excludes GC_arrays itself, so the right capacity is the one that yields that
// entry.
bool Library::read_exclusions(std::optional<std::uint64_t> count) {
  constexpr std::uint64_t kExclusionBytes = 16;
  const Address top_index = arrays.end - kTopIndexEntries * kWordBytes;
  for (const std::uint64_t capacity : release_->exclusion_capacities) {
    const Address table = top_index - capacity * kExclusionBytes;
    if (count > capacity || !arrays.contains(table)) continue;
    exclusions.clear();
    for (Address entry = table; exclusions.size() < count.value_or(capacity);
         entry += kExclusionBytes) {
      if (!count && at(entry + kWordBytes) == 0) break;
      exclusions.push_back({at(entry), at(entry + kWordBytes)});
    }
    if (any_contains(exclusions, arrays.begin)) return true;
  }
  return false;
}

void Library::read_roots(Address root_hash, std::optional<std::uint32_t> count) {
  constexpr std::uint32_t kMostRoots = 8192;
  if (count > kMostRoots) refuse("its count of roots is not where it should be");
  std::uint32_t found = 0;
  for (std::uint64_t bucket = 0; bucket < kRootBuckets; ++bucket) {
    Address entry = at(root_hash + bucket * kWordBytes);
    for (; entry != 0 && found <= count.value_or(kMostRoots); entry = at(entry + 16), ++found) {
      // Temporary entries are the modules' data as of the last collection. The next collection
      // lists the modules again, and so do we.
      const bool temporary = static_cast<std::uint32_t>(at(entry + 24)) != 0;
      if (!temporary) added_roots.push_back({at(entry), at(entry + kWordBytes)});
    }
  }
  if (count ? found != *count : found > kMostRoots)
    mismatch("its roots do not add up to their count");
}

// Before the free lists come the mark procedures, a word of valid offsets, and the roots' hash
// table.
void Library::read_fields_before(Address free_lists) {
  const Address root_hash = free_lists - kRootBuckets * kWordBytes;
  const Address procedures = root_hash - (1 + kMarkProcedures) * kWordBytes;
  for (std::size_t i = 0; i < kMarkProcedures; ++i) {
    mark_procedures[i] = at(procedures + i * kWordBytes);
  }
  if (release_->has_all_in_arrays) return read_tables_before(procedures, root_hash);
  if (at(procedures - kWordBytes) != empty_index) refuse("its mark procedures were not found");
  if (!read_exclusions({})) refuse("its table of excluded roots was not found");
  read_roots(root_hash, {});
  read_hidden_variables(*this);
}

// Walks backwards from the mark procedures. The counts read here are checked against their tables.
void Library::read_tables_before(Address procedures, Address root_hash) {
  Address cursor = procedures;
  const auto previous = [&](std::uint64_t words = 1) { return cursor -= words * kWordBytes; };
  const auto previous_links = [&] {
    const Address table = previous(3);
    return HashTable{at(table), at(table + 8), static_cast<std::uint32_t>(at(table + 16))};
  };

  extended_descriptors = at(previous());
  // Between here and the count of exclusions are two counts of descriptors and the flags; later
  // releases of 8.2 have one more word.
  const std::uint64_t flag_words = has_threads ? 2 : 1;
  const std::uint64_t distance = (flag_words + 3) * kWordBytes;
  if (!read_exclusions(at(cursor - distance)) && !read_exclusions(at(previous() - distance))) {
    refuse("its table of excluded roots was not found");
  }
  extended_descriptor_count = at(previous());
  if (extended_descriptor_count > at(previous())) mismatch("it has too many type descriptors");
  previous(flag_words + 1);
  read_roots(root_hash, static_cast<std::uint32_t>(at(previous()) >> 32));

  const std::uint64_t toggle_capacity = at(previous());
  toggle_reference_count = at(previous());
  toggle_references = at(previous());
  if (toggle_reference_count > toggle_capacity) refuse("it has too many toggle references");
  finalizers.log_size = static_cast<std::uint32_t>(at(previous()));
  finalizer_queue = at(previous());
  finalizers.buckets = at(previous());
  short_links = previous_links();
  long_links = previous_links();
  finalizers.entries = at(previous());
}

}  // namespace inspector::boehm
