#include "debugger/heap/libauto/format_versions.h"

#include <fmt/core.h>

#include <cstddef>

#include "debugger/heap/libauto/libauto_heap.h"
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

}  // namespace inspector::auto_heap
