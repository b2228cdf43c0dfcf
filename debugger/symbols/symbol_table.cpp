#include "debugger/symbols/symbol_table.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

constexpr std::uint64_t kMaxSymbols = 1 << 22;
constexpr std::uint64_t kMaxNameBytes = 1 << 28;

struct DynamicTables {
  Address symbols = 0;
  Address names = 0;
  std::uint64_t name_bytes = 0;
  Address hash = 0;
  Address gnu_hash = 0;
};

DynamicTables read_dynamic_section(const Target& target, AddressRange section, AddressRange module,
                                   Address bias) {
  constexpr int kMaxEntries = 1024;
  DynamicTables tables;
  for (int index = 0; index < kMaxEntries; ++index) {
    const auto entry = target.read_value<Elf64_Dyn>(section.begin + index * sizeof(Elf64_Dyn));
    if (!entry || entry->d_tag == DT_NULL) break;
    // glibc relocates these entries in place, unless the section is read-only.
    const Address value = entry->d_un.d_ptr;
    const Address address = module.contains(value) ? value : value + bias;
    if (entry->d_tag == DT_SYMTAB) tables.symbols = address;
    if (entry->d_tag == DT_STRTAB) tables.names = address;
    if (entry->d_tag == DT_STRSZ) tables.name_bytes = value;
    if (entry->d_tag == DT_HASH) tables.hash = address;
    if (entry->d_tag == DT_GNU_HASH) tables.gnu_hash = address;
  }
  return tables;
}

// The dynamic section does not say how many symbols there are. The old hash table does. With GNU's,
// we follow the chain that starts at the highest index: it ends at the last symbol.
std::uint64_t count_symbols(const Target& target, const DynamicTables& tables) {
  using Word = std::uint32_t;
  if (tables.hash != 0) return target.read_value<Word>(tables.hash + sizeof(Word)).value_or(0);
  struct Header {
    Word bucket_count, first_hashed, filter_words, filter_shift;
  };
  const auto header = target.read_value<Header>(tables.gnu_hash);
  if (!header || header->bucket_count == 0 || header->bucket_count > kMaxSymbols) return 0;
  const Address first_bucket = tables.gnu_hash + sizeof(Header) + header->filter_words * kWordBytes;
  std::vector<Word> buckets(header->bucket_count);
  target.read(first_bucket, std::as_writable_bytes(std::span(buckets)));
  const Address chains = first_bucket + buckets.size() * sizeof(Word);
  std::uint64_t last = *std::ranges::max_element(buckets);
  if (last < header->first_hashed) return header->first_hashed;
  for (; last < kMaxSymbols; ++last) {
    const auto hash =
        target.read_value<Word>(chains + (last - header->first_hashed) * sizeof(Word));
    if (!hash || (*hash & 1) != 0) break;
  }
  return last + 1;
}

}  // namespace

void SymbolTable::add(const Elf64_Sym& symbol, const char* name) {
  if (name == nullptr || *name == '\0') return;
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) return;
  const int type = ELF64_ST_TYPE(symbol.st_info);
  if (type == STT_SECTION || type == STT_FILE) return;
  (type == STT_TLS ? thread_locals_ : symbols_)
      .push_back({name, symbol.st_value, symbol.st_size, ELF64_ST_BIND(symbol.st_info) != STB_LOCAL,
                  type == STT_FUNC});
}

void SymbolTable::add_from_file(const ElfFile& file) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file.elf(), section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (header == nullptr) continue;
    if (header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) continue;
    for (const Elf64_Sym& symbol :
         std::span(static_cast<const Elf64_Sym*>(data->d_buf), data->d_size / sizeof(Elf64_Sym))) {
      add(symbol, elf_strptr(file.elf(), header->sh_link, symbol.st_name));
    }
  }
}

void SymbolTable::add_from_memory(const Target& target, AddressRange dynamic_section,
                                  AddressRange module, Address bias) {
  const DynamicTables tables = read_dynamic_section(target, dynamic_section, module, bias);
  if (tables.symbols == 0 || tables.names == 0) return;
  const std::uint64_t count = count_symbols(target, tables);
  if (count > std::min(kMaxSymbols, module.size() / sizeof(Elf64_Sym))) return;
  if (tables.name_bytes > std::min(kMaxNameBytes, module.size())) return;

  std::string& names = names_from_memory_;
  names.resize(tables.name_bytes);
  names.resize(target.read(tables.names, std::as_writable_bytes(std::span(names))));
  names.resize(names.rfind('\0') + 1);  // A name that was cut off is no name.
  std::vector<Elf64_Sym> symbols(count);
  target.read(tables.symbols, std::as_writable_bytes(std::span(symbols)));
  for (const Elf64_Sym& symbol : symbols) {
    if (symbol.st_name < names.size()) add(symbol, names.c_str() + symbol.st_name);
  }
}

const ElfSymbol* SymbolTable::find(std::string_view name) const {
  auto known = found_.find(name);
  if (known == found_.end()) known = found_.emplace(name, search(name)).first;
  return known->second;
}

const ElfSymbol* SymbolTable::search(std::string_view name) const {
  if (name.empty()) return nullptr;
  // Demangling is slow, so we skip symbols that do not contain the name's last identifier, which a
  // mangled name always spells out.
  const std::string identifier(name.substr(name.rfind(':') + 1));
  const ElfSymbol* local = nullptr;
  for (const ElfSymbol& symbol : symbols_) {
    if (std::strstr(symbol.name, identifier.c_str()) == nullptr) continue;
    if (symbol.name != name && source_name(symbol.name) != name) continue;
    if (symbol.is_global) return &symbol;
    if (local == nullptr || symbol.name == name) local = &symbol;
  }
  return local;
}

const ElfSymbol* SymbolTable::containing(std::uint64_t value) {
  if (by_value_.empty()) {
    for (const ElfSymbol& symbol : symbols_) {
      if (symbol.size != 0) by_value_.push_back(&symbol);
    }
    // An address may have several names. The search below takes the last one, so global names
    // without a leading underscore sort last.
    const auto key = [](const ElfSymbol* symbol) {
      return std::tuple(symbol->value, symbol->name[0] != '_', symbol->is_global, symbol);
    };
    std::ranges::sort(by_value_, [&](const ElfSymbol* a, const ElfSymbol* b) {
      return a->value != b->value ? a->value < b->value : key(a) < key(b);
    });
  }
  auto after = std::ranges::partition_point(
      by_value_, [&](const ElfSymbol* symbol) { return symbol->value <= value; });
  // A small symbol may lie inside a larger one.
  constexpr int kMaxNested = 8;
  for (int tried = 0; tried < kMaxNested && after != by_value_.begin(); ++tried) {
    const ElfSymbol* symbol = *--after;
    if (value - symbol->value < symbol->size) return symbol;
  }
  return nullptr;
}

const ElfSymbol* SymbolTable::thread_local_containing(std::uint64_t offset) const {
  for (const ElfSymbol& symbol : thread_locals_) {
    if (offset >= symbol.value && offset - symbol.value < symbol.size) return &symbol;
  }
  return nullptr;
}

}  // namespace inspector
