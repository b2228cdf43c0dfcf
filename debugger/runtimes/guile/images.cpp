#include "debugger/runtimes/guile/images.h"

#include <elfutils/libdw.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "debugger/support/address_ranges.h"
#include "debugger/symbols/elf_file.h"
#include "debugger/target/elf_image.h"

namespace inspector::guile {
namespace {

constexpr std::uint64_t kMostImageBytes = std::uint64_t{1} << 30;
constexpr std::uint64_t kInstructionBytes = 4;

template <typename T>
std::optional<T> value_in(std::string_view section, std::uint64_t offset) {
  return value_at<T>(std::as_bytes(std::span(section)), offset);
}

std::string string_in(std::string_view table, std::uint64_t offset) {
  table.remove_prefix(std::min(offset, table.size()));
  return std::string(table.substr(0, table.find('\0')));
}

// Takes an unsigned LEB128 number off the front of `bytes`.
std::uint64_t take_number(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// An entry of the section .guile.arities. Its addresses count from the start of the bytecode.
struct Arity {
  static constexpr std::uint32_t kHasKeywords = 4, kOnlyGroupsOthers = 8;

  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t details_at;
  std::uint32_t flags;
  std::uint32_t required;
  std::uint32_t optional;
  std::uint32_t definitions;
};

}  // namespace

struct Images::Contents {
  ~Contents() { dwarf_end(dwarf); }

  std::unique_ptr<ElfFile> file;
  Dwarf* dwarf = nullptr;
  Address base = 0;
  Address bytecode = 0;
  std::string_view symbols;
  std::string_view symbol_names;
  std::string_view arities;
  std::string_view variable_names;
};

Images::Images(const RuntimeContext& context, ObjectReader& memory, AddressRange library)
    : target_(context.target), memory_(memory) {
  for (const Root& root : context.heap.roots()) {
    if (library.contains(root.slot) && empty()) read_table(memory_.block_at(root.value));
  }
}

Images::~Images() = default;

// Each entry has an image's start, its end and its frame maps. The entries are sorted, and their
// count is hidden, so the table ends with the first that is not an image.
void Images::read_table(AddressRange table) {
  constexpr std::uint64_t kEntryBytes = 3 * kWordBytes;
  for (Address entry = table.begin; entry + kEntryBytes <= table.end; entry += kEntryBytes) {
    const Image image{{memory_.word(entry), memory_.word(entry + kWordBytes)},
                      memory_.word(entry + 2 * kWordBytes)};
    const bool is_next = images_.empty() || images_.back().range.end <= image.range.begin;
    if (!is_next || image.range.empty() || image.range.size() > kMostImageBytes ||
        (image.frame_maps != 0 && !image.range.contains(image.frame_maps))) {
      return;
    }
    // A core may lack an image whose file is gone, so we go by its place if we cannot read it.
    Elf64_Ehdr header{};
    const auto bytes = std::as_writable_bytes(std::span(&header, 1));
    const bool is_image = target_.read_optional(image.range.begin, bytes) == bytes.size()
                              ? starts_with(bytes, ELFMAG) && header.e_machine == EM_NONE
                              : memory_.is_mapped(image.range.begin) && image.frame_maps != 0;
    if (!is_image) return;
    images_.push_back(image);
  }
}

bool Images::contains(Address address) const { return covering(images_, address) != nullptr; }

Images::Contents* Images::contents_at(Address code) {
  const Image* found = covering(images_, code);
  if (found == nullptr) return nullptr;
  Image& image = images_[found - images_.data()];
  if (image.contents) return image.contents->bytecode != 0 ? image.contents.get() : nullptr;

  Contents& contents = *(image.contents = std::make_shared<Contents>());
  std::vector<char> bytes(image.range.size());
  bytes.resize(target_.read_optional(image.range.begin, std::as_writable_bytes(std::span(bytes))));
  contents.file = ElfFile::from_bytes(std::move(bytes), EM_NONE);
  if (!contents.file) return nullptr;
  const std::vector<Elf_Scn*> bytecode = sections_named(contents.file->elf(), ".rtl-text");
  if (bytecode.empty()) return nullptr;
  try {
    contents.symbols = contents.file->read_section(".symtab");
    contents.symbol_names = contents.file->read_section(".strtab");
    contents.arities = contents.file->read_section(".guile.arities");
    contents.variable_names = contents.file->read_section(".guile.arities.strtab");
  } catch (const Error&) {
    return nullptr;  // The image is damaged, so its procedures go without names.
  }
  contents.dwarf = dwarf_begin_elf(contents.file->elf(), DWARF_C_READ, nullptr);
  contents.base = image.range.begin;
  contents.bytecode = contents.base + elf64_getshdr(bytecode.front())->sh_addr;
  return &contents;
}

SourceLocation Images::locate(Address code) {
  Contents* image = contents_at(code);
  if (image == nullptr) return {};
  SourceLocation location;
  Address procedure = code;
  for (std::uint64_t at = 0; const auto symbol = value_in<Elf64_Sym>(image->symbols, at);
       at += sizeof(Elf64_Sym)) {
    if (code - image->bytecode - symbol->st_value >= symbol->st_size) continue;
    location.function = string_in(image->symbol_names, symbol->st_name);
    procedure = image->bytecode + symbol->st_value;
    break;
  }
  // An image is one unit of debug info. A line from before the procedure would be another's.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  if (image->dwarf == nullptr ||
      dwarf_get_units(image->dwarf, nullptr, &unit, nullptr, nullptr, &die, nullptr) != 0) {
    return location;
  }
  Dwarf_Line* line = dwarf_getsrc_die(&die, code - image->base);
  Dwarf_Addr start = 0;
  if (dwarf_lineaddr(line, &start) != 0 || image->base + start < procedure) return location;
  if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) location.file = file;
  dwarf_lineno(line, &location.line);
  return location;
}

// The frame maps start with the bytecode's offset and the end of a sorted index. Each entry of the
// index has a return address and the offset of its map, which has two bits for each slot. Guile
// marks from every slot of a frame that has no map.
std::optional<std::vector<bool>> Images::live_slots(Address code, std::uint64_t count) {
  std::vector<bool> live(count, true);
  const Image* image = covering(images_, code);
  if (image == nullptr || image->frame_maps == 0) return live;
  const Address maps = image->frame_maps;
  if (contents_at(code) == nullptr) return std::nullopt;
  const std::uint64_t wanted = code - image->range.begin - memory_.half(maps);
  std::uint64_t low = 1;
  std::uint64_t high = memory_.half(maps + 4) / kWordBytes;
  while (low < high) {
    const std::uint64_t middle = low + (high - low) / 2;
    const Address entry = maps + middle * kWordBytes;
    if (memory_.half(entry) == wanted) {
      constexpr unsigned kMayHoldValue = 2;
      const Address map = maps + memory_.half(entry + 4);
      for (std::uint64_t slot = 0; slot < count; ++slot) {
        live[slot] = (memory_.byte(map + slot / 4) >> (slot % 4 * 2) & kMayHoldValue) != 0;
      }
      break;
    }
    if (memory_.half(entry) < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return live;
}

// An arity lists the names of its definitions, and then for each its place in the code and its
// slot. Which one reaches a given call depends on the jumps between, which we do not decode.
std::string Images::variable_name(Address code, std::uint64_t slot) {
  const Contents* image = contents_at(code);
  if (image == nullptr) return {};
  const std::uint64_t call = code - kInstructionBytes - image->bytecode;
  const std::uint32_t headers_end = value_in<std::uint32_t>(image->arities, 0).value_or(0);
  for (std::uint64_t at = sizeof headers_end; at < headers_end; at += sizeof(Arity)) {
    const std::optional<Arity> arity = value_in<Arity>(image->arities, at);
    if (!arity) break;
    if (call < arity->begin || call >= arity->end ||
        (arity->flags & Arity::kOnlyGroupsOthers) != 0) {
      continue;
    }
    const std::uint64_t start =
        std::uint64_t{arity->details_at} + ((arity->flags & Arity::kHasKeywords) != 0 ? 4 : 0);
    std::string_view details = image->arities.substr(std::min(start, image->arities.size()));
    std::vector<std::uint64_t> names(std::min<std::size_t>(arity->definitions, details.size()));
    for (std::uint64_t& name : names) name = take_number(details);
    std::set<std::string> candidates;
    for (const std::uint64_t name : names) {
      const bool is_earlier = arity->begin + take_number(details) <= call;
      if (take_number(details) >> 3 == slot && is_earlier) {
        candidates.insert(string_in(image->variable_names, name));
      }
    }
    return candidates.size() == 1 ? *candidates.begin() : "";
  }
  return {};
}

}  // namespace inspector::guile
