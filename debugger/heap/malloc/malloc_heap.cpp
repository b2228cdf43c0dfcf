#include "debugger/heap/malloc/malloc_heap.h"

#include "debugger/heap/malloc/glibc_reader.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/thread_storage.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

// Malloc's inner functions have no symbols in a stripped library, but they lie this near to it.
constexpr std::uint64_t kMallocCodeBytes = 24 << 10;

struct KnownAllocator {
  const char* symbol;
  const char* name;
};

constexpr KnownAllocator kKnownAllocators[] = {
    {"__asan_init", "AddressSanitizer"},
    {"__tsan_init", "ThreadSanitizer"},
    {"__msan_init", "MemorySanitizer"},
    {"__lsan_init", "LeakSanitizer"},
    {"mallctl", "jemalloc"},
    {"tc_malloc", "tcmalloc"},
    {"mi_malloc", "mimalloc"},
};

// The module that has the C library's code: the program itself, if that is linked statically.
LoadedModule* find_c_library(const Symbols& symbols) {
  if (const auto symbol = symbols.find("gnu_get_libc_version")) {
    return symbols.modules().at(symbol->address);
  }
  const auto& modules = symbols.modules().all();
  if (modules.empty()) return nullptr;
  LoadedModule* program = modules.front().get();
  return program->layout().is_program && !program->segment(PT_INTERP) ? program : nullptr;
}

std::optional<Address> malloc_of(LoadedModule& module) {
  const ElfSymbol* symbol = module.symbols().find("malloc");
  return symbol != nullptr ? std::optional(symbol->value + module.bias()) : std::nullopt;
}

// Says whose malloc the program calls, unless it is the C library's.
std::string describe_other_allocator(const Symbols& symbols, const LoadedModule& c_library) {
  for (const auto& module : symbols.modules().all()) {
    const ElfSymbol* symbol =
        module.get() != &c_library ? module->symbols().find("malloc") : nullptr;
    if (symbol == nullptr || !symbol->is_global || !symbol->is_function) continue;
    for (const KnownAllocator& known : kKnownAllocators) {
      if (module->symbols().find(known.symbol) == nullptr) continue;
      return std::string("the program uses the malloc of ") + known.name;
    }
    return module->layout().is_program ? "the program has a malloc of its own"
                                       : "the program uses the malloc of " + module->name();
  }
  return {};
}

glibc::Activity describe_activity(const Target& target, std::optional<Address> entry) {
  glibc::Activity activity;
  std::vector<std::uint64_t> words;
  bool knows_all = entry.has_value();
  for (const Thread& thread : target.threads()) {
    const std::optional<Address> pc = find_program_counter(thread.registers);
    if (!pc) knows_all = false;
    if (!pc || !entry || *pc - (*entry - kMallocCodeBytes) >= 2 * kMallocCodeBytes) continue;
    activity.may_be_inside_malloc = true;
    for (const Register& one : thread.registers) {
      words.insert(words.end(), one.words.begin(), one.words.end());
    }
  }
  if (knows_all) activity.registers = std::move(words);
  return activity;
}

glibc::Library describe_library(const Target& target, const Symbols& symbols,
                                LoadedModule& c_library) {
  glibc::Library library{c_library.layout().writable};
  const ThreadStorage storage(symbols);
  for (const Thread& thread : target.threads()) {
    const Address pointer = find_thread_pointer(thread.registers).value_or(0);
    std::byte probe{};
    if (target.read_optional(pointer, {&probe, 1}) == 0) continue;
    for (const ThreadStorageBlock& block : storage.blocks(pointer)) {
      // The program's own variables may point to any chunk, and would pass for a thread's cache.
      if (block.module != &c_library || c_library.layout().is_program) continue;
      library.thread_storage.push_back(block.range);
    }
  }
  library.activity = describe_activity(target, malloc_of(c_library));
  return library;
}

}  // namespace

MallocHeap read_malloc_heap(const Target& target, const Symbols& symbols,
                            std::span<const AddressRange> other_memory, Progress& progress) {
  LoadedModule* c_library = find_c_library(symbols);
  if (c_library == nullptr) return {.shortfall = "glibc is not among the program's libraries"};
  const glibc::Library library = describe_library(target, symbols, *c_library);

  std::vector<AddressRange> foreign(other_memory.begin(), other_memory.end());
  int copies = 0;
  for (const auto& module : symbols.modules().all()) {
    const std::vector<AddressRange>& writable = module->layout().writable;
    foreign.insert(foreign.end(), writable.begin(), writable.end());
    if (module->name() == c_library->name()) ++copies;
  }
  MallocHeap heap = glibc::read_chunks(target, library, std::move(foreign), progress);

  // The library calls malloc through a table that the loader fills in. If its own is there, another
  // module's malloc has not replaced it, as when that module was loaded later.
  const std::optional<Address> own = malloc_of(*c_library);
  if (copies > 1) {
    heap.shortfall = "the program has loaded the C library more than once";
  } else if (!own || !glibc::refers_to(target, library, *own)) {
    std::string other = describe_other_allocator(symbols, *c_library);
    if (!other.empty()) heap.shortfall = std::move(other);
  }
  return heap;
}

}  // namespace inspector
