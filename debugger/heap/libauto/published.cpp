#include "debugger/heap/libauto/published.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/support/word_lists.h"

namespace inspector::auto_heap {
namespace {

struct Preamble {
  std::uint64_t magic;
  std::uint32_t version;
};

template <typename Reader>
std::unique_ptr<Heap> open_with(const Target& target, const Symbols& symbols, Address published,
                                Progress& progress) {
  return std::make_unique<Reader>(target, symbols, published, progress);
}

constexpr FormatVersion kVersions[] = {
    {.number = 1,
     .arena_base_offset = offsetof(format::PublishedHeap, arena.base),
     .log_switch_offset = offsetof(format::PublishedHeap, log_switch),
     .open = open_with<LibautoHeap>},
    // It only adds to the records of version 1, so one reader serves both.
    {.number = 2,
     .arena_base_offset = offsetof(format::PublishedHeap, arena.base),
     .log_switch_offset = offsetof(format::PublishedHeap, log_switch),
     .open = open_with<LibautoHeap>},
};
static_assert(kVersions[std::size(kVersions) - 1].number == format::kVersion,
              "the format that libauto writes needs an entry");

const FormatVersion* find_version(std::uint32_t number) {
  for (const FormatVersion& version : kVersions) {
    if (version.number == number) return &version;
  }
  return nullptr;
}

}  // namespace

const FormatVersion& format_version_at(const Target& target, Address published) {
  const auto preamble = read_published<Preamble>(target, published);
  if (preamble.magic != format::kMagic) {
    throw Error(fmt::format("libauto's description of its heap, at {} in {}, is damaged",
                            hex(published), target.description()));
  }
  if (const FormatVersion* version = find_version(preamble.version)) return *version;
  std::vector<std::string> known;
  for (const FormatVersion& version : kVersions)
    known.push_back(fmt::format("version {}", version.number));
  throw Error(fmt::format(
      "the heap in {} has format version {}, and this autogc reads {}: use the autogc that came "
      "with the program's libauto",
      target.description(), preamble.version, list_in_words(known)));
}

bool has_started(const Target& target, Address published) {
  const auto preamble = target.read_value<Preamble>(published);
  const FormatVersion* version = preamble ? find_version(preamble->version) : nullptr;
  return version == nullptr ||
         target.read_value<Address>(published + version->arena_base_offset) != Address{0};
}

std::optional<Address> search_for_published_heap(const Target& target, const Symbols& symbols) {
  constexpr std::uint64_t kMostBytes = 16 << 20;
  constexpr std::uint32_t kLastSignal = 64;
  MemoryCache memory(target);
  std::optional<Address> found;
  for (const ModuleLayout& module : symbols.module_layouts()) {
    for (AddressRange data : module.data) {
      data.end = std::min(data.end, data.begin + kMostBytes);
      memory.for_each_word(data, [&](Address slot, std::uint64_t word) {
        if (word != format::kMagic || found) return;
        const auto signal =
            target.read_value<std::uint32_t>(slot + offsetof(format::PublishedHeap, stop_signal));
        if (signal && *signal != 0 && *signal <= kLastSignal) found = slot;
      });
      if (found) return found;
    }
  }
  return std::nullopt;
}

std::optional<Address> find_published_heap(const Target& target, const Symbols& symbols) {
  const std::optional<Symbol> first = symbols.find(format::kSymbol);
  if (!first) return std::nullopt;
  if (has_started(target, first->address)) return first->address;
  // A program that refers to the symbol gets a copy of its own, which the library never writes.
  for (const Module& module : target.modules()) {
    if (module.is_program) continue;
    if (const auto own = symbols.find_in_module(module.base, format::kSymbol)) return own->address;
  }
  return first->address;
}

}  // namespace inspector::auto_heap
