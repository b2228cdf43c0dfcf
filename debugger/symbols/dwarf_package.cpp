#include "debugger/symbols/dwarf_package.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "debugger/support/error.h"

namespace inspector {
namespace {

constexpr const char* kBadIndex = "its index of units makes no sense";

// The section that each column of an index stands for, by the column's number. Version 2 is GNU's
// extension of DWARF 4. Sections that the inspector does not use are left blank.
constexpr std::array<std::string_view, 9> kColumnsOfVersion2 = {
    "", "info", "types", "abbrev", "line", "loc", "str_offsets", "", ""};
constexpr std::array<std::string_view, 9> kColumnsOfVersion5 = {
    "", "info", "", "abbrev", "line", "loclists", "str_offsets", "", "rnglists"};

template <typename Number>
Number number_at(std::string_view bytes, std::uint64_t offset) {
  if (offset + sizeof(Number) > bytes.size()) throw Error(kBadIndex);
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

using Row = std::pair<std::uint64_t, DwarfSections>;  // A unit's id, and its slices.

// An index is a header, a hash table from ids to rows, and then two tables with a row for each unit
// and a column for each section: one of offsets, headed by the columns' numbers, and one of sizes.
std::vector<Row> read_index(std::string_view index, const DwarfSections& sections) {
  if (index.empty()) return {};
  const auto word = [&](std::uint64_t number) -> std::uint64_t {
    return number_at<std::uint32_t>(index, 4 * number);
  };
  const std::uint64_t version = word(0);
  const std::uint64_t column_count = word(1);
  const std::uint64_t row_count = word(2);
  const std::uint64_t slot_count = word(3);
  const auto& kinds = version == 2 ? kColumnsOfVersion2 : kColumnsOfVersion5;
  if ((version != 2 && version != 5) || column_count > kinds.size()) throw Error(kBadIndex);
  // These count words from the start of the index. An id takes two.
  const std::uint64_t ids = 4;
  const std::uint64_t row_numbers = ids + 2 * slot_count;
  const std::uint64_t offsets = row_numbers + slot_count;
  const std::uint64_t sizes = offsets + row_count * column_count;

  std::vector<Row> rows;
  for (std::uint64_t slot = 0; slot < slot_count; ++slot) {
    const std::uint64_t row = word(row_numbers + slot);  // From 1; 0 in an empty slot.
    if (row == 0) continue;
    if (row > row_count) throw Error(kBadIndex);
    DwarfSections slices;
    for (std::uint64_t column = 0; column < column_count; ++column) {
      const std::uint64_t kind = word(offsets + column);
      const std::uint64_t offset = word(offsets + row * column_count + column);
      const std::uint64_t size = word(sizes + row * column_count + column);
      if (kind >= kinds.size() || kinds[kind].empty() || size == 0) continue;
      const auto whole = sections.find(".debug_" + std::string(kinds[kind]) + ".dwo");
      if (whole == sections.end() || offset + size > whole->second.size()) throw Error(kBadIndex);
      slices[whole->first] = whole->second.substr(offset, size);
    }
    // All units share one table of strings.
    if (const auto strings = sections.find(".debug_str.dwo"); strings != sections.end()) {
      slices.insert(*strings);
    }
    rows.emplace_back(number_at<std::uint64_t>(index, 4 * (ids + 2 * slot)), std::move(slices));
  }
  return rows;
}

// A program may have a hundred thousand type units, too many to open one by one. Those from one
// .dwo file lie side by side and share their other sections, so they can be opened together.
std::vector<DwarfSections> join_neighbours(std::vector<Row> rows) {
  const auto entries = [](DwarfSections& unit) -> std::string_view& {
    return unit[unit.contains(".debug_types.dwo") ? ".debug_types.dwo" : ".debug_info.dwo"];
  };
  std::vector<std::pair<const char*, DwarfSections*>> in_file_order;
  for (auto& [id, unit] : rows) in_file_order.emplace_back(entries(unit).data(), &unit);
  std::ranges::sort(in_file_order,
                    [](const auto& a, const auto& b) { return std::less<>()(a.first, b.first); });

  std::vector<DwarfSections> groups;
  for (const auto& [start, unit] : in_file_order) {
    if (!groups.empty()) {
      std::string_view& run = entries(groups.back());
      if (run.data() + run.size() == start &&
          groups.back()[".debug_abbrev.dwo"].data() == (*unit)[".debug_abbrev.dwo"].data()) {
        run = {run.data(), run.size() + entries(*unit).size()};
        continue;
      }
    }
    groups.push_back(std::move(*unit));
  }
  return groups;
}

}  // namespace

DwarfPackage::DwarfPackage(std::unique_ptr<ElfFile> file) : file_(std::move(file)) {
  const DwarfSections sections = read_dwarf_sections(*file_, kSplitSuffix);
  for (Row& row : read_index(file_->read_section(".debug_cu_index"), sections)) {
    compilation_units_.insert(std::move(row));
  }
  if (compilation_units_.empty()) throw Error("it lists no units");
  type_units_ = join_neighbours(read_index(file_->read_section(".debug_tu_index"), sections));
}

std::optional<DwarfSections> DwarfPackage::compilation_unit(std::uint64_t id) const {
  const auto found = compilation_units_.find(id);
  return found != compilation_units_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace inspector
