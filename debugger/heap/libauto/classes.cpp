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

const RegisteredType* Classes::type(std::uint32_t number) const {
  return number < types_.size() && !types_[number].name.empty() ? &types_[number] : nullptr;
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
