#include "debugger/heap/libauto/classes.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace inspector::auto_heap {
namespace {

constexpr std::uint64_t kIsArray = 1;
constexpr std::uint64_t kNameIsMangled = 2;

Layout parse_layout(std::string_view text) {
  Layout layout;
  for (const char letter : text) {
    const auto code = static_cast<std::uint8_t>(letter);
    const std::uint64_t begin = layout.tail + (code >> 4) * kWordBytes;
    layout.tail = begin + (code & 15) * kWordBytes;
    if (layout.tail == begin) continue;
    if (!layout.pointers.empty() && layout.pointers.back().end == begin) {
      layout.pointers.back().end = layout.tail;
    } else {
      layout.pointers.push_back({begin, layout.tail});
    }
  }
  return layout;
}

std::string demangled_type(const std::string& mangled) {
  // GCC marks the name of a type with internal linkage with a star.
  const char* name = mangled.c_str() + (mangled.starts_with('*') ? 1 : 0);
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), &std::free);
  return plain ? plain.get() : mangled;
}

// `bits_left` bounds the work for all rules together, since a damaged table may have many.
std::optional<ScanRule> read_rule(Collector& collector, const format::ScanRuleEntry& entry,
                                  std::uint64_t& bits_left) {
  constexpr std::uint64_t kLongestPeriodWords = std::uint64_t{1} << 48;
  if (entry.procedure != 0) return ScanRule{.procedure = entry.procedure};
  if (entry.map_bits > bits_left || entry.period_words > kLongestPeriodWords ||
      (entry.period_words != 0 && entry.map_bits > entry.period_words)) {
    collector.note_damage("a scan rule is damaged: its map is too long");
    return std::nullopt;
  }
  bits_left -= entry.map_bits;
  std::vector<std::uint64_t> map((entry.map_bits + 63) / 64);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(map));
  if (collector.target().read(entry.map, bytes) != bytes.size()) {
    collector.note_unreadable("the map of a scan rule", entry.map);
    return std::nullopt;
  }
  ScanRule rule{.period_bytes = entry.period_words * kWordBytes};
  for (std::uint64_t word = 0; word < entry.map_bits; ++word) {
    if ((map[word / 64] >> word % 64 & 1) == 0) continue;
    const std::uint64_t offset = word * kWordBytes;
    if (rule.pointers.empty() || rule.pointers.back().end != offset) {
      rule.pointers.push_back({offset, offset});
    }
    rule.pointers.back().end += kWordBytes;
  }
  return rule;
}

}  // namespace

Classes::Classes(Collector& collector, Progress& progress) {
  const auto read = [&](Address address, std::string_view what) {
    return address == 0 ? std::nullopt : collector.read_string(address, what);
  };
  for (const ZoneTables& zone : collector.zones()) {
    std::unordered_map<Address, Class>& classes = by_zone_.emplace_back();
    for (const format::ClassEntry& entry : zone.classes) {
      if (classes.size() % 1024 == 0) progress.step("reading classes", 0);
      Class& known = classes[entry.class_word];
      known.name = read(entry.name, "the name of a class").value_or("");
      if (const auto text = read(entry.layout, "the layout of a class")) {
        known.layout = parse_layout(*text);
      }
    }
  }
  annotations_ = collector.arena().annotations;
  std::uint64_t map_bits_left = std::uint64_t{1} << 26;
  for (const ZoneTables& zone : collector.zones()) {
    auto& rules = rules_by_zone_.emplace_back();
    for (const format::ScanRuleEntry& entry : zone.scan_rules) {
      if (auto rule = read_rule(collector, entry, map_bits_left))
        rules[entry.type] = std::move(*rule);
    }
  }
  collector.read_table<format::TypeEntry>(
      collector.published().types, "the table of types", progress,
      [&](std::uint64_t number, const format::TypeEntry& entry) {
        if (number >= format::kHasSite) return;
        const std::string name = read(entry.name, "the name of a type").value_or("");
        finalizers_.resize(number + 1);
        finalizers_[number] = entry.finalize;
        types_.resize(number + 1);
        types_[number] = {(entry.flags & kNameIsMangled) != 0 ? demangled_type(name) : name,
                          (entry.flags & kIsArray) != 0};
      });
}

const Class* Classes::find(std::uint32_t zone, Address class_word) const {
  const auto found = by_zone_[zone].find(class_word);
  return found == by_zone_[zone].end() ? nullptr : &found->second;
}

const ScanRule* Classes::rule(std::uint32_t zone, std::uint32_t type_number) const {
  const auto found = rules_by_zone_[zone].find(type_number);
  return found == rules_by_zone_[zone].end() ? nullptr : &found->second;
}

std::vector<std::string> Classes::names() const {
  std::vector<std::string> all;
  for (const RegisteredType& type : types_) {
    if (!type.name.empty()) all.push_back(type.name);
  }
  for (const auto& classes : by_zone_) {
    for (const auto& [word, known] : classes) {
      if (!known.name.empty()) all.push_back(known.name);
    }
  }
  return all;
}

}  // namespace inspector::auto_heap
