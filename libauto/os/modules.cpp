#include "libauto/os/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <span>

#include "libauto/os/virtual_memory.h"

namespace libauto {
namespace {

constexpr std::size_t kPairBytes = 2 * kWordBytes;
constexpr std::size_t kSpecificFanOut = 32;
constexpr std::size_t kSpecificBlockBytes = kSpecificFanOut * kPairBytes;

// In a static program, and in one with gaps between its segments, glibc finds only the code.
Range program_data;

// `visit` returns true to stop.
void for_each_module(FunctionRef<bool(const dl_phdr_info&)> visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* context) -> int {
        return (*static_cast<decltype(visit)*>(context))(*module);
      },
      &visit);
}

void for_each_segment(FunctionRef<void(const dl_phdr_info&, const Elf64_Phdr&)> visit) {
  for_each_module([&](const dl_phdr_info& module) {
    for (int index = 0; index < module.dlpi_phnum; ++index) visit(module, module.dlpi_phdr[index]);
    return false;
  });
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
  // A static program, whose one block ends at the thread pointer.
  for_each_segment([&](const dl_phdr_info&, const Elf64_Phdr& segment) {
    if (segment.p_type == PT_TLS) bytes += round_up(segment.p_memsz, segment.p_align);
  });
  return round_up(bytes, kWordBytes);
}

// The table's first pointer is to a block that lies directly before the table.
std::size_t find_specific_offset() {
  constexpr std::size_t kLeastDescriptorBytes = 2048;
  const Address self = pthread_self();
  for (std::size_t offset = kSpecificBlockBytes; offset < kLeastDescriptorBytes;
       offset += kWordBytes) {
    if (read_word(self + offset) == self + offset - kSpecificBlockBytes) return offset;
  }
  return 0;
}

// The thread may be stopped while it frees or replaces any of these, so each is probed first.
void for_each_dynamic_storage(Address thread_pointer, FunctionRef<void(Range)> visit) {
  const Address vector = read_word(thread_pointer + kWordBytes);
  for_each_segment([&](const dl_phdr_info& module, const Elf64_Phdr& segment) {
    if (segment.p_type != PT_TLS || module.dlpi_tls_modid > read_word(vector - kPairBytes)) return;
    const Address pair = vector + module.dlpi_tls_modid * kPairBytes;
    const Range block{read_word(pair), read_word(pair) + segment.p_memsz};
    if (read_word(pair + kWordBytes) != 0 && block.begin < block.end && is_mapped(block)) {
      visit(block);
    }
  });
}

}  // namespace

void with_modules_fixed(FunctionRef<void()> action) {
  for_each_module([&](const dl_phdr_info&) {
    action();
    return true;
  });
}

std::uint64_t module_unload_count() {
  std::uint64_t count = 0;
  for_each_module([&](const dl_phdr_info& module) {
    count = module.dlpi_subs;
    return true;
  });
  return count;
}

bool is_in_module(Address address) {
  dl_find_object found;
  return _dl_find_object(pointer_to(address), &found) == 0 || program_data.contains(address);
}

void find_program_data() {
  program_data = {~Address{0}, 0};
  const auto* headers = pointer_to<const Elf64_Phdr>(getauxval(AT_PHDR));
  const Address bias = _r_debug.r_map != nullptr ? _r_debug.r_map->l_addr : 0;
  for (const Elf64_Phdr& segment : std::span(headers, getauxval(AT_PHNUM))) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    program_data.begin = std::min(program_data.begin, bias + segment.p_vaddr);
    program_data.end = std::max(program_data.end, bias + segment.p_vaddr + segment.p_memsz);
  }
}

void for_each_writable_segment(FunctionRef<void(Range)> visit) {
  for_each_segment([&](const dl_phdr_info& module, const Elf64_Phdr& segment) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) return;
    const Address begin = module.dlpi_addr + segment.p_vaddr;
    visit({begin, begin + segment.p_memsz});
  });
}

format::ThreadStorageLayout find_thread_storage_layout() {
  return {static_storage_bytes(), find_specific_offset()};
}

void for_each_thread_storage(const format::ThreadStorageLayout& layout, Address thread_pointer,
                             FunctionRef<void(Range)> visit) {
  visit({thread_pointer - layout.static_bytes, thread_pointer});
  for_each_dynamic_storage(thread_pointer, visit);
  if (layout.specific_offset == 0) return;
  for (std::size_t index = 0; index < kSpecificFanOut; ++index) {
    const Address block = read_word(thread_pointer + layout.specific_offset + index * kWordBytes);
    if (block != 0) visit({block, block + kSpecificBlockBytes});
  }
}

}  // namespace libauto
