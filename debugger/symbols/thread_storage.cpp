#include "debugger/symbols/thread_storage.h"

#include <link.h>

#include <algorithm>
#include <cstddef>

#include "debugger/symbols/loaded_module.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

constexpr std::size_t kMaxModules = 1 << 14;
constexpr int kMaxNamespaces = 16;
// glibc keeps pthread_setspecific values in up to 32 blocks of 32 entries. An entry is a sequence
// number followed by the value.
constexpr std::uint64_t kKeyBytes = 16;
constexpr std::uint32_t kKeysPerBlock = 32;
constexpr std::uint32_t kKeyBlocks = 32;
// The second word at the thread pointer points to a vector with the address of each module's
// thread-local block. The vector's length is in its entry -1.
constexpr std::uint64_t kVectorEntryBytes = 16;
constexpr std::uint64_t kNotAllocated = ~std::uint64_t{0};

// 0 if it cannot be read.
std::uint64_t word_at(const Target& target, Address address) {
  return target.read_value<std::uint64_t>(address).value_or(0);
}

// The loader's record of each module, in all of dlmopen's namespaces.
std::vector<Address> link_maps(const Symbols& symbols, const Target& target) {
  // A program that names _r_debug has a copy of it, which knows only the first namespace.
  const auto in_loader = symbols.find("_rtld_global");
  const auto first =
      in_loader ? symbols.find_in_module(in_loader->address, "_r_debug") : symbols.find("_r_debug");
  std::vector<Address> maps;
  Address space = first ? first->address : 0;
  for (int spaces = 0; space != 0 && spaces < kMaxNamespaces; ++spaces) {
    for (Address entry = word_at(target, space + offsetof(r_debug, r_map));
         entry != 0 && maps.size() < kMaxModules;
         entry = word_at(target, entry + offsetof(link_map, l_next))) {
      maps.push_back(entry);
    }
    const bool has_next = target.read_value<int>(space).value_or(0) >= 2;  // By its version.
    space = has_next ? word_at(target, space + sizeof(r_debug)) : 0;
  }
  return maps;
}

}  // namespace

std::optional<std::uint32_t> ThreadStorageBlock::key_at(Address slot) const {
  const std::uint64_t offset = slot - range.begin;
  if (module != nullptr || offset % kKeyBytes != kWordBytes) return std::nullopt;
  return first_key + static_cast<std::uint32_t>(offset / kKeyBytes);
}

ThreadStorage::ThreadStorage(const Symbols& symbols)
    : symbols_(symbols),
      target_(symbols.modules().target()),
      keys_offset_(field_offset("_thread_db_pthread_specific")) {
  // The ABI puts the program's own block right below the thread pointer.
  for (const auto& module : symbols.modules().all()) {
    const Elf64_Phdr* segment = module->segment(PT_TLS);
    if (!module->layout().is_program || segment == nullptr) continue;
    const std::uint64_t alignment = std::max<std::uint64_t>(segment->p_align, 1);
    const std::uint64_t padding = -(segment->p_vaddr + segment->p_memsz) & (alignment - 1);
    slots_.push_back({module.get(), segment->p_memsz + padding, 0});
  }
  find_libraries();
}

std::optional<std::uint64_t> ThreadStorage::field_offset(std::string_view descriptor) const {
  struct Descriptor {
    std::uint32_t bits, count, offset;
  };
  const auto symbol = symbols_.find(descriptor);
  const auto field = symbol ? target_.read_value<Descriptor>(symbol->address) : std::nullopt;
  return field ? std::optional<std::uint64_t>(field->offset) : std::nullopt;
}

void ThreadStorage::find_libraries() {
  const auto id_field = field_offset("_thread_db_link_map_l_tls_modid");
  const auto offset_field = field_offset("_thread_db_link_map_l_tls_offset");
  if (!id_field || !offset_field) return;
  for (const Address entry : link_maps(symbols_, target_)) {
    LoadedModule* module =
        symbols_.modules().at(word_at(target_, entry + offsetof(link_map, l_ld)));
    if (module != nullptr && !module->layout().is_program &&
        module->layout().thread_storage_bytes != 0) {
      const auto offset = static_cast<std::int64_t>(word_at(target_, entry + *offset_field));
      slots_.push_back({module, static_cast<std::uint64_t>(std::max<std::int64_t>(offset, 0)),
                        word_at(target_, entry + *id_field)});
    }
  }
}

std::vector<ThreadStorageBlock> ThreadStorage::blocks(Address thread_pointer) const {
  std::vector<ThreadStorageBlock> found;
  if (thread_pointer == 0 || word_at(target_, thread_pointer) != thread_pointer) return found;
  const Address vector = word_at(target_, storage_vector_slot(thread_pointer));
  for (const ModuleSlot& slot : slots_) {
    Address start = 0;
    if (slot.static_offset != 0) {
      start = static_storage_at(thread_pointer, slot.static_offset);
    } else if (slot.id != 0 && slot.id <= word_at(target_, vector - kVectorEntryBytes)) {
      start = word_at(target_, vector + slot.id * kVectorEntryBytes);
    }
    if (start == 0 || start == kNotAllocated) continue;
    found.push_back({{start, start + slot.module->layout().thread_storage_bytes}, slot.module});
  }
  for (std::uint32_t block = 0; keys_offset_ && block < kKeyBlocks; ++block) {
    const Address start = word_at(target_, thread_pointer + *keys_offset_ + block * kWordBytes);
    if (start == 0) continue;
    found.push_back({{start, start + kKeysPerBlock * kKeyBytes}, nullptr, block * kKeysPerBlock});
  }
  return found;
}

}  // namespace inspector
