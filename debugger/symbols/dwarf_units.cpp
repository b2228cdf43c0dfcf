#include "debugger/symbols/dwarf_units.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <unordered_set>
#include <utility>

namespace inspector {
namespace {

// Contents for a section that has to exist and is never read: libdw ignores an empty one.
constexpr std::string_view kPlaceholder("\0", 1);

struct UnitList {
  std::vector<Die> roots;
  bool is_whole = true;
};

UnitList units_in(Dwarf* dwarf) {
  UnitList units;
  Die root;
  int status = 0;
  for (Dwarf_CU* unit = nullptr;
       (status = dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr)) == 0;) {
    const bool is_readable = root.addr != nullptr && tag_of(root) != DW_TAG_invalid;
    if (is_readable) units.roots.push_back(root);
    units.is_whole &= is_readable;
  }
  units.is_whole &= status > 0;
  return units;
}

std::uint8_t kind_of(Die unit) {
  std::uint8_t kind = 0;
  dwarf_cu_info(unit.cu, nullptr, &kind, nullptr, nullptr, nullptr, nullptr, nullptr);
  return kind;
}

// What pairs a skeleton with its split unit, or a type unit's signature.
std::uint64_t id_of(Die unit) {
  std::uint64_t id = 0;
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  return id;
}

}  // namespace

std::unique_ptr<DwarfUnits> DwarfUnits::open(ElfFile& file, const std::string& module,
                                             DebugFileFinder& finder, FoldedWarnings& warnings) {
  // libdw resolves these references in the wrong file, which would give wrong types.
  if (file.has_section(".debug_sup")) {
    warnings.add(file.path(),
                 "refers to a DWARF 5 supplementary file, which libdw misreads, so its debug info "
                 "is not used; run dwz without --dwarf-5");
    return nullptr;
  }
  std::unique_ptr<DwarfUnits> units(new DwarfUnits(file, module, finder, warnings));
  std::string_view dwz_link;
  try {
    units->sections_ = read_dwarf_sections(file);
    dwz_link = file.read_section(".gnu_debugaltlink");
  } catch (const Error& error) {
    warnings.add(file.path(), complaint_of_damage(error.what()));
    return nullptr;
  }
  if (units->handle_.emplace(units->sections_).get() == nullptr) {
    if (units->sections_.contains(".debug_info")) {
      warnings.add(file.path(), complaint_of_damage(dwarf_errmsg(-1)));
    }
    return nullptr;
  }
  if (!dwz_link.empty()) units->open_dwz_file(dwz_link);
  return units;
}

// The link is a path, a zero byte, and a build id.
void DwarfUnits::open_dwz_file(std::string_view link) {
  const std::size_t end = std::min(link.find('\0'), link.size() - 1);
  dwz_file_ =
      finder_.dwz_file(file_, std::string(link.substr(0, end)), std::string(link.substr(end + 1)));
  if (dwz_file_ == nullptr) return;
  try {
    DwarfSections sections = read_dwarf_sections(*dwz_file_);
    // libdw refuses a file that has nothing but strings.
    sections.try_emplace(".debug_line", kPlaceholder);
    dwarf_setalt(dwarf(), dwz_handle_.emplace(sections).get());
  } catch (const Error& error) {
    warnings_.add(dwz_file_->path(), complaint_of_damage(error.what()));
  }
}

const std::vector<Die>& DwarfUnits::own() {
  if (own_) return *own_;
  UnitList units = sections_.contains(".debug_info") ? units_in(dwarf()) : UnitList();
  if (!units.is_whole) warnings_.add(file_.path(), complaint_of_damage("a unit is damaged"));
  return own_.emplace(std::move(units.roots));
}

void DwarfUnits::open_package() {
  if (std::exchange(looked_for_package_, true)) return;
  for (const std::string& path : finder_.package_places(module_, file_)) {
    if (access(path.c_str(), F_OK) != 0) continue;
    std::string complaint = complaint_of_failed_open(path);
    try {
      if (auto file = ElfFile::open(path)) {
        DwarfPackage package(std::move(file));
        const auto is_in_it = [&](Die unit) {
          return package.compilation_unit(id_of(unit)).has_value();
        };
        if (std::ranges::any_of(own(), is_in_it)) {
          return adopt_package(std::move(package));
        }
        complaint = kComplaintOfOtherBuild;
      }
    } catch (const Error& error) {
      complaint = complaint_of_damage(error.what());
    }
    if (!refused_package_) refused_package_ = Refusal{path, complaint};
  }
}

void DwarfUnits::adopt_package(DwarfPackage package) {
  refused_package_.reset();
  for (const DwarfSections& group : package_.emplace(std::move(package)).type_units()) {
    DwarfSections sections = group;
    // libdw looks for DWARF 4's type units only in a file that also has a .debug_info.
    sections.try_emplace(".debug_info.dwo", kPlaceholder);
    Dwarf* dwarf = type_unit_handles_.emplace_back(sections).get();
    const bool is_version_4 = sections.contains(".debug_types.dwo");
    std::size_t header_size = 0;
    std::uint64_t signature = 0;
    Dwarf_Off type_offset = 0;
    for (Dwarf_Off start = 0, next = 0;
         dwarf_next_unit(dwarf, start, &next, &header_size, nullptr, nullptr, nullptr, nullptr,
                         is_version_4 ? &signature : nullptr, &type_offset) == 0;
         start = next) {
      Die root;
      Die type{};
      const auto entry_at = is_version_4 ? dwarf_offdie_types : dwarf_offdie;
      if (entry_at(dwarf, start + header_size, &root) == nullptr) break;
      dwarf_cu_info(root.cu, nullptr, nullptr, nullptr, &type, &signature, nullptr, nullptr);
      packaged_type_units_.push_back(root);
      if (type.addr != nullptr) packaged_types_.emplace(signature, type);
    }
  }
}

std::unique_ptr<SplitUnit> DwarfUnits::open_split_unit(Die skeleton) {
  open_package();
  // Why the unit could not be had, if it comes to that. The first reason is the likeliest.
  std::optional<Refusal> refusal = refused_package_;
  const auto attempt = [&](const std::string& path, const auto& join) {
    std::unique_ptr<SplitUnit> unit;
    std::string complaint = kComplaintOfOtherBuild;
    try {
      unit = join();
    } catch (const Error& error) {
      complaint = complaint_of_damage(error.what());
    }
    if (!refusal) refusal = Refusal{path, complaint};
    return unit;
  };

  if (const auto sections = package_ ? package_->compilation_unit(id_of(skeleton)) : std::nullopt) {
    auto unit = attempt(package_->path(),
                        [&] { return SplitUnit::from_package(skeleton, sections_, *sections); });
    if (unit != nullptr) return unit;
  }
  std::string_view name = text_of(skeleton, DW_AT_dwo_name);
  if (name.empty()) name = text_of(skeleton, DW_AT_GNU_dwo_name);
  const std::vector<std::string> places = finder_.dwo_places(
      module_, file_, std::string(text_of(skeleton, DW_AT_comp_dir)), std::string(name));
  for (const std::string& path : places) {
    if (access(path.c_str(), F_OK) != 0) continue;
    if (const auto file = ElfFile::open(path)) {
      auto unit = attempt(path, [&] { return SplitUnit::from_file(skeleton, sections_, *file); });
      if (unit != nullptr) return unit;
    } else if (!refusal) {
      refusal = Refusal{path, complaint_of_failed_open(path)};
    }
  }
  if (refusal) {
    warnings_.add(refusal->path, refusal->complaint);
  } else {
    warnings_.add(places.front(),
                  "is missing, so its types and variables are not known; put it, or a .dwp package "
                  "with it, beside the program or library");
  }
  return nullptr;
}

Die DwarfUnits::full_unit(Die unit) {
  if (kind_of(unit) != DW_UT_skeleton) return unit;
  auto known = split_units_.find(unit.cu);
  if (known == split_units_.end()) {
    known = split_units_.emplace(unit.cu, open_split_unit(unit)).first;
  }
  return known->second != nullptr ? known->second->root() : unit;
}

// The file also serves other modules, whose types may have the same names as this one's.
std::vector<Die> DwarfUnits::imported_from_dwz_file() {
  if (!dwz_handle_) return {};
  std::vector<Die> units = own();
  std::unordered_set<const Dwarf_CU*> seen;
  for (const Die& unit : units) seen.insert(unit.cu);
  for (std::size_t next = 0; next < units.size(); ++next) {
    for (const Die& child : children_of(units[next])) {
      if (tag_of(child) != DW_TAG_imported_unit) continue;
      const auto imported = referred_to(child, DW_AT_import);
      if (imported && seen.insert(imported->cu).second) units.push_back(*imported);
    }
  }
  return {units.begin() + static_cast<std::ptrdiff_t>(own().size()), units.end()};
}

std::vector<Die> DwarfUnits::all(Progress& progress) {
  std::vector<Die> units;
  for (std::size_t done = 0; done < own().size(); ++done) {
    const Die unit = own()[done];
    if (kind_of(unit) != DW_UT_skeleton) {
      units.push_back(unit);
      continue;
    }
    progress.step("opening split debug info", double(done) / double(own().size()));
    // A .dwo file may have type units beside its compilation unit.
    if (const Die split = full_unit(unit); split.cu != unit.cu) {
      for (const Die& root : units_in(dwarf_cu_getdwarf(split.cu)).roots) units.push_back(root);
    }
  }
  units.insert(units.end(), packaged_type_units_.begin(), packaged_type_units_.end());
  for (const Die& imported : imported_from_dwz_file()) units.push_back(imported);
  return units;
}

std::optional<Die> DwarfUnits::referred_type(Die die, int attribute) const {
  if (const auto type = referred_to(die, attribute); type || packaged_types_.empty()) return type;
  Dwarf_Attribute value;
  if (dwarf_attr_integrate(&die, attribute, &value) == nullptr) return std::nullopt;
  if (dwarf_whatform(&value) != DW_FORM_ref_sig8) return std::nullopt;
  std::uint64_t signature = 0;
  std::memcpy(&signature, value.valp, sizeof signature);
  const auto found = packaged_types_.find(signature);
  return found != packaged_types_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace inspector
