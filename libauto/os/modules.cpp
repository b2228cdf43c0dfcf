#include "libauto/os/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "libauto/os/virtual_memory.h"
#include "libauto/os/x86_64/processor.h"

namespace libauto {
namespace {

constexpr std::size_t kPairBytes = 2 * kWordBytes;
constexpr std::size_t kSpecificFanOut = 32;
constexpr std::size_t kSpecificBlockBytes = kSpecificFanOut * kPairBytes;

using Segments = std::span<const Elf64_Phdr>;

struct Module {
  Range range_of(const Elf64_Phdr& segment) const {
    return {bias + segment.p_vaddr, bias + segment.p_vaddr + segment.p_memsz};
  }

  Address bias;
  Segments segments;
  std::size_t storage_id;  // Its index in a thread's vector of storage blocks.
};

// The program's writable segments. We keep them ourselves, because _dl_find_object() knows only the
// code of a static program, or of one with gaps between its segments.
Range program_data;
// The list of namespaces that the loader keeps for debuggers.
const r_debug_extended* first_namespace;
// Where a link_map has its module's storage id; 0 in a static program.
std::size_t storage_id_offset;

Segments program_segments() {
  return {pointer_to<const Elf64_Phdr>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
}

// The loader holds its list lock meanwhile. `visit` returns true to stop.
void visit_own_namespace(FunctionRef<bool(const dl_phdr_info&)> visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* context) -> int {
        return (*static_cast<decltype(visit)*>(context))(*module);
      },
      &visit);
}

// Empty while the module is still being loaded, when none of its code has run.
Segments segments_of(const link_map& module) {
  if (&module == first_namespace->base.r_map) return program_segments();
  dl_find_object found;
  if (_dl_find_object(module.l_ld, &found) != 0) return {};
  const auto& header = *static_cast<const Elf64_Ehdr*>(found.dlfo_map_start);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  return {pointer_to<const Elf64_Phdr>(address_of(&header) + header.e_phoff), header.e_phnum};
}

// Visits the modules that dl_iterate_phdr leaves out, since it lists only its caller's namespace.
// We recognise that namespace by the name of its first module, `own_first_name`.
void visit_other_namespaces(const char* own_first_name, FunctionRef<void(const Module&)> visit) {
  // These loads pair with the release stores by which the loader links in a new namespace.
  if (load(first_namespace->base.r_version) < 2) return;  // There is only one.
  for (const auto* space = first_namespace; space != nullptr; space = load(space->r_next)) {
    const link_map* module = load(space->base.r_map);
    if (module == nullptr || module->l_name == own_first_name) continue;
    for (; module != nullptr; module = module->l_next) {
      visit({module->l_addr, segments_of(*module),
             storage_id_offset != 0 ? read_word(address_of(module) + storage_id_offset) : 0});
    }
  }
}

void for_each_module(FunctionRef<void(const Module&)> visit) {
  bool is_first = true;
  visit_own_namespace([&](const dl_phdr_info& module) {
    if (std::exchange(is_first, false)) visit_other_namespaces(module.dlpi_name, visit);
    visit({module.dlpi_addr, {module.dlpi_phdr, module.dlpi_phnum}, module.dlpi_tls_modid});
    return false;
  });
}

void for_each_segment(FunctionRef<void(const Module&, const Elf64_Phdr&)> visit) {
  for_each_module([&](const Module& module) {
    for (const Elf64_Phdr& segment : module.segments) visit(module, segment);
  });
}

bool is_writable(const Elf64_Phdr& segment) {
  return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0;
}

// We prefer the address in the program's DT_DEBUG entry to the symbol `_r_debug`. A program that
// names that symbol gets a copy of the struct, which the loader does not keep up to date.
const r_debug_extended* find_first_namespace() {
  const Elf64_Dyn* entry = _r_debug.r_map != nullptr ? _r_debug.r_map->l_ld : nullptr;
  for (; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr != 0) {
      return pointer_to<const r_debug_extended>(entry->d_un.d_ptr);
    }
  }
  Address shared = address_of(&_r_debug);
  // Hide the address from the compiler, which knows `_r_debug` only as the shorter `r_debug`.
  keep_visible(shared);
  return pointer_to<const r_debug_extended>(shared);
}

std::size_t static_storage_bytes() {
  // Only glibc knows how much it set aside for libraries that are loaded later.
  using GetInfo = void (*)(std::size_t * bytes, std::size_t * alignment);
  auto get_info = reinterpret_cast<GetInfo>(dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info"));
  auto* descriptor_bytes =
      static_cast<const std::uint32_t*>(dlsym(RTLD_DEFAULT, "_thread_db_sizeof_pthread"));
  std::size_t bytes = 0;
  if (get_info != nullptr && descriptor_bytes != nullptr) {
    std::size_t alignment = 0;
    get_info(&bytes, &alignment);
    return bytes - *descriptor_bytes;
  }
  // The program is static, so its storage is one block that ends at the thread pointer.
  for_each_segment([&](const Module&, const Elf64_Phdr& segment) {
    if (segment.p_type == PT_TLS) bytes += round_up(segment.p_memsz, segment.p_align);
  });
  return round_up(bytes, kWordBytes);
}

// Finds the table of pthread_setspecific values in glibc's descriptor of a thread. We know it by
// its first entry, which points at a block of values that lies directly before the table.
std::size_t find_specific_offset() {
  constexpr std::size_t kLeastDescriptorBytes = 2048;
  const Address self = pthread_self();
  for (std::size_t offset = kSpecificBlockBytes; offset < kLeastDescriptorBytes;
       offset += kWordBytes) {
    if (read_word(self + offset) == self + offset - kSpecificBlockBytes) return offset;
  }
  return 0;
}

// The thread may have been stopped while it was freeing or replacing a block of storage, so we
// check that each block is mapped before we visit it.
void for_each_dynamic_storage(Address thread_pointer, FunctionRef<void(Range)> visit) {
  const Address vector = thread_storage_vector(thread_pointer);
  for_each_segment([&](const Module& module, const Elf64_Phdr& segment) {
    if (segment.p_type != PT_TLS || module.storage_id - 1 >= read_word(vector - kPairBytes)) return;
    const Address pair = vector + module.storage_id * kPairBytes;
    const Range block{read_word(pair), read_word(pair) + segment.p_memsz};
    if (read_word(pair + kWordBytes) != 0 && block.begin < block.end && is_mapped(block)) {
      visit(block);
    }
  });
}

}  // namespace

void with_modules_fixed(FunctionRef<void()> action) {
  visit_own_namespace([&](const dl_phdr_info&) {
    action();
    return true;
  });
}

// With several namespaces, glibc's count of unloads can fall as well as rise, so we take both.
LoaderCounts loader_counts() {
  LoaderCounts counts;
  visit_own_namespace([&](const dl_phdr_info& module) {
    counts = {module.dlpi_adds, module.dlpi_subs};
    return true;
  });
  return counts;
}

void find_program_and_loader() {
  first_namespace = find_first_namespace();
  // glibc describes this field for debuggers by its bits, count and offset.
  const auto* field =
      static_cast<const std::uint32_t*>(dlsym(RTLD_DEFAULT, "_thread_db_link_map_l_tls_modid"));
  storage_id_offset = field != nullptr ? field[2] : 0;

  const Module program{_r_debug.r_map != nullptr ? _r_debug.r_map->l_addr : 0, program_segments()};
  program_data = {~Address{0}, 0};
  for (const Elf64_Phdr& segment : program.segments) {
    if (!is_writable(segment)) continue;
    program_data.begin = std::min(program_data.begin, program.range_of(segment).begin);
    program_data.end = std::max(program_data.end, program.range_of(segment).end);
  }
}

bool is_in_module(Address address) {
  dl_find_object found;
  return _dl_find_object(pointer_to(address), &found) == 0 || program_data.contains(address);
}

// The loader lists the program first, then the libraries that it names, and itself before any that
// dlopen adds. That start of the list never changes, so it can be walked without a lock.
bool is_never_unloaded(Address address) {
  dl_find_object found;
  if (_dl_find_object(pointer_to(address), &found) != 0) return false;
  const Address loader = getauxval(AT_BASE);
  for (const link_map* module = first_namespace->base.r_map; module != nullptr;
       module = module->l_next) {
    if (module == found.dlfo_link_map) return true;
    if (loader == 0 || module->l_addr == loader) break;
  }
  return false;
}

void for_each_data_range(FunctionRef<void(Range)> visit) {
  for_each_module([&](const Module& module) {
    Range fixed;
    for (const Elf64_Phdr& segment : module.segments) {
      if (segment.p_type == PT_GNU_RELRO) fixed = module.range_of(segment);
    }
    for (const Elf64_Phdr& segment : module.segments) {
      if (!is_writable(segment)) continue;
      const Range whole = module.range_of(segment);
      if (whole.begin < fixed.begin) visit({whole.begin, std::min(whole.end, fixed.begin)});
      if (whole.end > fixed.end) visit({std::max(whole.begin, fixed.end), whole.end});
    }
  });
}

format::ThreadStorageLayout find_thread_storage_layout() {
  return {static_storage_bytes(), find_specific_offset()};
}

void for_each_thread_storage(const format::ThreadStorageLayout& layout, Address thread_pointer,
                             FunctionRef<void(Range)> visit) {
  visit(static_thread_storage(thread_pointer, layout.static_bytes));
  for_each_dynamic_storage(thread_pointer, visit);
  if (layout.specific_offset == 0) return;
  for (std::size_t index = 0; index < kSpecificFanOut; ++index) {
    const Address block = read_word(thread_pointer + layout.specific_offset + index * kWordBytes);
    if (block != 0) visit({block, block + kSpecificBlockBytes});
  }
}

}  // namespace libauto
