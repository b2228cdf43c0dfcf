#include "debugger/heap/boehm/hidden_variables.h"

#include <algorithm>

#include "debugger/heap/memory_cache.h"
#include "debugger/support/address_ranges.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/unwind.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector::boehm {
namespace {

constexpr std::uint64_t kMostCodeBytes = 512;

std::uint64_t word_at(const Library& library, Address address) {
  return library.target.read_value<std::uint64_t>(address).value_or(0);
}

// The words of the library's data that some code mentions, in address order.
std::vector<Address> variables_in(const Library& library, Address function, std::uint64_t bytes) {
  std::vector<std::byte> code(std::min(bytes, kMostCodeBytes));
  code.resize(library.target.read(function, code));
  std::vector<Address> found = find_address_operands(code, function);
  std::erase_if(found, [&](Address address) {
    return address % kWordBytes != 0 || !any_contains(library.data, address);
  });
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<Address> variables_in(const Library& library, const char* function) {
  const auto symbol = library.symbols.find_in_module(library.arrays.begin, function);
  return symbol ? variables_in(library, symbol->address, symbol->size) : std::vector<Address>();
}

// The head of the table comes just before the queue. Its size and count are elsewhere. The reader
// makes roots of both with better names, so they are left out of the global data.
void read_finalizers(Library& library) {
  const auto both = library.symbols.find_in_module(library.arrays.begin, "GC_fnlz_roots");
  const std::vector<Address> queue = both ? std::vector{both->address + kWordBytes}
                                          : variables_in(library, "GC_should_invoke_finalizers");
  if (queue.size() != 1) library.refuse("its queue of finalizers was not found");
  library.exclusions.push_back({queue[0] - kWordBytes, queue[0] + kWordBytes});
  library.finalizer_queue = word_at(library, queue[0]);
  library.finalizers = {.buckets = word_at(library, queue[0] - kWordBytes), .is_counted = false};
}

// The code pushes the word that points to each table, and may mention only the end of that word.
// Short and long links are read alike, so it does not matter which table is which.
void read_links(Library& library) {
  std::vector<Address> tables;
  for (const Address mentioned : variables_in(library, "GC_push_finalizer_structures")) {
    for (const Address table : {mentioned - kWordBytes, mentioned}) {
      const Address buckets = word_at(library, table);
      const bool is_table = buckets != library.finalizers.buckets &&
                            buckets != library.finalizer_queue &&
                            region_containing(library.target, buckets) != nullptr &&
                            word_at(library, table + kWordBytes) < 32;
      if (is_table && std::ranges::count(tables, table) == 0) tables.push_back(table);
    }
  }
  if (tables.size() > 2) library.refuse("its tables of disappearing links were not found");
  for (const Address table : tables) {
    library.exclusions.push_back({table, table + kWordBytes});
    (table == tables[0] ? library.short_links : library.long_links) =
        HashTable{.buckets = word_at(library, table),
                  .entries = word_at(library, table + 2 * kWordBytes),
                  .log_size = static_cast<std::uint32_t>(word_at(library, table + kWordBytes))};
  }
}

// The library's first mark procedure is for typed objects. Of the variables that it starts by
// reading, the descriptors are the one address that is no bound of the heap.
void read_descriptors(Library& library) {
  constexpr std::size_t kReservedProcedures = 8;
  constexpr std::uint64_t kOpeningBytes = 96, kMostDescriptors = 1 << 24;
  const auto typed = std::find_if(library.mark_procedures.begin() + kReservedProcedures,
                                  library.mark_procedures.end(),
                                  [&](Address procedure) { return library.owns_code(procedure); });
  if (typed == library.mark_procedures.end()) return;
  for (const Address variable : variables_in(library, *typed, kOpeningBytes)) {
    const std::optional<Symbol> symbol = library.symbols.containing(variable);
    if (symbol && symbol->name.ends_with("_plausible_heap_addr")) continue;
    if (region_containing(library.target, word_at(library, variable)) == nullptr) continue;
    library.extended_descriptors = word_at(library, variable);
    library.extended_descriptor_count = kMostDescriptors;
  }
}

// Their array is scanned like any other, so it is missed only if the library's data is not scanned.
void note_toggle_references(Library& library) {
  if (library.scans_modules) return;
  for (const Address variable : variables_in(library, "GC_get_toggleref_func")) {
    const Region* callback = region_containing(library.target, word_at(library, variable));
    if (callback == nullptr || !callback->executable) continue;
    library.blind_spots.push_back("the toggle references of " + library.name + " cannot be read");
  }
}

// A build that marks in parallel has one more mark stack, which has its own pages. The library
// takes no fewer than this many bytes from the system at a time, so nothing of the program's is
// hidden.
void note_scratch_memory(Library& library) {
  constexpr std::uint64_t kLeastBytes = 64 << 10;
  MemoryCache memory(library.target);
  for (const AddressRange range : library.data) {
    memory.for_each_word(range, [&](Address, Address value) {
      const Region* region =
          value % kPageBytes == 0 ? region_containing(library.target, value) : nullptr;
      if (region != nullptr && region->name.empty() &&
          library.symbols.module_at(value) == nullptr) {
        library.scratch.push_back({value, value + kLeastBytes});
      }
    });
  }
}

// Whether the program has called into the library on this thread. It may have been called back
// since, even in the middle of a collection. Where the library has started the thread, its frames
// come last.
bool is_in_library(const Library& library, const Thread& thread) {
  ModuleSet& modules = library.symbols.modules();
  bool has_seen_library = false;
  for (const Frame& frame : unwind(modules, thread.registers)) {
    const LoadedModule* module = modules.at(frame.instruction());
    if (library.owns_code(frame.instruction())) {
      // What GC_do_blocking() calls runs without the library's lock, so not in a collection.
      const std::optional<Symbol> function = library.symbols.containing(frame.instruction());
      has_seen_library = !function || function->name != "GC_do_blocking";
    } else if (has_seen_library && module != nullptr && !module->is_runtime()) {
      return true;
    }
  }
  return false;
}

// No exported function reads the marker's state. Without a symbol for that state, we must assume
// that the library is marking whenever it could be.
bool may_be_marking(const Library& library) {
  if (const auto state = library.symbols.find_in_module(library.arrays.begin, "GC_mark_state")) {
    return library.target.read_value<std::int32_t>(state->address) != 0;
  }
  return library.is_incremental ||
         std::ranges::any_of(library.target.threads(),
                             [&](const Thread& thread) { return is_in_library(library, thread); });
}

}  // namespace

void read_hidden_variables(Library& library) {
  read_finalizers(library);
  read_links(library);
  read_descriptors(library);
  note_toggle_references(library);
  // In a static link, the library's data cannot be told from the program's.
  if (!library.symbols.module_at(library.arrays.begin)->is_program) note_scratch_memory(library);
  library.marking = may_be_marking(library);
}

}  // namespace inspector::boehm
