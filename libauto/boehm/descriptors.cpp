// Boehm GC's descriptors, which say where an object's pointers are: by a length, a bitmap or a mark
// procedure, or by the place in each object of one of those.
//
// A descriptor that is the same for all of its blocks becomes a map in a scan rule, which the
// collector and the inspector both read. For the others the rule has a procedure.
#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "libauto/boehm/allocation.h"

namespace libauto::boehm {
namespace {

enum Tag : Word { kLength, kBitmap, kProcedure, kPerObject };
constexpr Word kTagMask = 3;
constexpr std::size_t kBitmapBits = 62;
// A negative offset leads to the descriptor by way of the block's first word, less this bias.
constexpr Word kIndirectBias = 0x10;
constexpr unsigned kProcedureCount = 64;
// The procedures below this one are the program's to number. This one stands for a bitmap that is
// too long for a descriptor, and its environment is an index into Tables::long_maps.
constexpr unsigned kLongMapProcedure = 8;
// A longer map would take more memory than it is worth, so such a length is left to a procedure.
constexpr Word kLongestMappedBytes = 64 << 10;
// The collector has 32,767 types for all purposes.
constexpr std::size_t kMostTypedShapes = 30'000;

using Map = std::vector<bool>;
// A program passes the mark stack on and returns it, but never looks inside.
using MarkStack = void*;
using Procedure = MarkStack (*)(void* block, MarkStack top, MarkStack limit, Word environment);

// Under the lock, which a collection holds too.
struct Tables {
  Procedure procedures[kProcedureCount] = {};
  unsigned procedure_count = kLongMapProcedure + 1;
  std::vector<Map> long_maps;
  std::map<std::pair<Word, std::size_t>, Shape> typed_shapes;  // By descriptor and period.
};

// Never destroyed: threads may allocate while the program exits.
Tables& tables() {
  static auto* const made = new Tables;
  return *made;
}

unsigned index_of(Word descriptor) { return descriptor >> 2 & (kProcedureCount - 1); }
Word environment_of(Word descriptor) { return descriptor >> 8; }
bool has_bit(Word descriptor, std::size_t word) { return (descriptor >> (63 - word) & 1) != 0; }

const Map* long_map_of(Word descriptor) {
  const bool is_one = (descriptor & kTagMask) == kProcedure &&
                      index_of(descriptor) == kLongMapProcedure &&
                      environment_of(descriptor) < tables().long_maps.size();
  return is_one ? &tables().long_maps[environment_of(descriptor)] : nullptr;
}

// 0 for a block whose first word is not set yet.
Word descriptor_in(Address block, Word where) {
  const Word offset = where & ~kTagMask;
  if (static_cast<long>(where) >= 0) return read_word(block + offset);
  const Address vtable = read_word(block);
  return vtable != 0 ? read_word(vtable - offset - kIndirectBias) : 0;
}

// In a pause.
void mark_by_descriptor(void* block, std::size_t bytes, Word descriptor) {
  while ((descriptor & kTagMask) == kPerObject) {
    descriptor = descriptor_in(address_of(block), descriptor);
  }
  void** const words = static_cast<void**>(block);
  const auto push_words = [&](std::size_t count, const auto& is_pointer) {
    for (std::size_t word = 0; word < std::min(count, bytes / kWordBytes); ++word) {
      if (is_pointer(word)) auto_private_push(zone(), words[word], &words[word]);
    }
  };
  if ((descriptor & kTagMask) == kLength) {
    auto_private_push_range(zone(), words, words + std::min(descriptor, bytes) / kWordBytes);
  } else if ((descriptor & kTagMask) == kBitmap) {
    push_words(kBitmapBits, [&](std::size_t word) { return has_bit(descriptor, word); });
  } else if (const Map* map = long_map_of(descriptor)) {
    push_words(map->size(), [&](std::size_t word) { return (*map)[word]; });
  } else if (const Procedure procedure = tables().procedures[index_of(descriptor)]) {
    // The procedure is promised room on the stack.
    char stack[64];
    procedure(block, std::begin(stack), std::end(stack), environment_of(descriptor));
  } else {
    push_words(bytes, [](std::size_t) { return true; });
  }
}

void mark_by_descriptor_plus_size(void* block, std::size_t bytes, Word descriptor) {
  mark_by_descriptor(block, bytes, descriptor + bytes);
}

std::optional<Map> map_of(Word descriptor) {
  if ((descriptor & kTagMask) == kLength && descriptor <= kLongestMappedBytes) {
    return Map(descriptor / kWordBytes, true);
  }
  if (const Map* map = long_map_of(descriptor)) return *map;
  if ((descriptor & kTagMask) != kBitmap) return std::nullopt;
  Map map;
  for (std::size_t word = 0; word < kBitmapBits; ++word) map.push_back(has_bit(descriptor, word));
  while (!map.empty() && !map.back()) map.pop_back();
  return map;
}

Shape add_mapped_shape(const Map& map, std::size_t period_words) {
  if (map.empty()) return {AUTO_MEMORY_UNSCANNED, auto_private_add_type(zone(), nullptr)};
  std::vector<std::uint64_t> words(map.size() / 64 + 1);
  for (std::size_t bit = 0; bit < map.size(); ++bit) {
    if (map[bit]) words[bit / 64] |= std::uint64_t{1} << bit % 64;
  }
  ScanRule rule{};
  rule.map = address_of(words.data());
  rule.map_bits = period_words != 0 ? std::min(map.size(), period_words) : map.size();
  rule.period_words = period_words;
  return {AUTO_MEMORY_ALL_POINTERS, auto_private_add_type(zone(), &rule)};
}

// An array whose elements have no map is scanned whole, as is any block once the types run out.
Shape find_typed_shape(Word descriptor, std::size_t period_words) {
  zone();
  const Locked locked;
  auto& shapes = tables().typed_shapes;
  const std::pair key(descriptor, period_words);
  if (const auto known = shapes.find(key); known != shapes.end()) return known->second;
  if (shapes.size() == kMostTypedShapes) return {};
  if (period_words == 0) return shapes[key] = add_shape(descriptor, false);
  const std::optional<Map> map = map_of(descriptor);
  return shapes[key] = map ? add_mapped_shape(*map, period_words) : Shape{};
}

// Each thread remembers its last few answers, so that most allocations take no lock.
Shape typed_shape(Word descriptor, std::size_t period_words) {
  struct Answer {
    Word descriptor;
    std::size_t period_words;
    Shape shape;
  };
  thread_local Answer answers[16];
  Answer& answer = answers[(descriptor + period_words) * 0x9e3779b97f4a7c15 >> 60];
  if (answer.shape.type == 0 || answer.descriptor != descriptor ||
      answer.period_words != period_words) {
    answer = {descriptor, period_words, find_typed_shape(descriptor, period_words)};
  }
  return answer.shape;
}

}  // namespace

Shape add_shape(Word descriptor, bool adds_size) {
  if (adds_size && (descriptor & kTagMask) == kLength && static_cast<long>(descriptor) >= 0) {
    return {AUTO_MEMORY_SCANNED, auto_private_add_type(zone(), nullptr)};
  }
  if (const std::optional<Map> map = adds_size ? std::nullopt : map_of(descriptor)) {
    return add_mapped_shape(*map, 0);
  }
  ScanRule rule{};
  rule.call = adds_size ? mark_by_descriptor_plus_size : mark_by_descriptor;
  rule.context = descriptor;
  const Procedure named =
      (descriptor & kTagMask) == kProcedure ? tables().procedures[index_of(descriptor)] : nullptr;
  rule.procedure =
      named != nullptr ? reinterpret_cast<Address>(named) : reinterpret_cast<Address>(rule.call);
  return {AUTO_MEMORY_ALL_POINTERS, auto_private_add_type(zone(), &rule)};
}

void set_mark_procedure(unsigned index, void* procedure) {
  if (index >= kProcedureCount || index == kLongMapProcedure) {
    fail("%u cannot be the number of a mark procedure", index);
  }
  tables().procedures[index] = reinterpret_cast<Procedure>(procedure);
}

extern "C" {

unsigned GC_new_proc(void* procedure) {
  const Locked locked;
  set_mark_procedure(tables().procedure_count, procedure);
  return tables().procedure_count++;
}

[[gnu::alias("GC_new_proc")]] unsigned GC_new_proc_inner(void* procedure);

MarkStack GC_mark_and_push(void* value, MarkStack top, MarkStack /*limit*/, void** slot) {
  auto_private_push(zone(), value, slot);
  return top;
}

Word GC_make_descriptor(const Word* bitmap, std::size_t bits) {
  Map map;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    map.push_back((bitmap[bit / 64] >> bit % 64 & 1) != 0);
  }
  while (!map.empty() && !map.back()) map.pop_back();
  if (std::find(map.begin(), map.end(), false) == map.end()) return map.size() * kWordBytes;
  if (map.size() <= kBitmapBits) {
    Word descriptor = kBitmap;
    for (std::size_t word = 0; word < map.size(); ++word) {
      if (map[word]) descriptor |= Word{1} << (63 - word);
    }
    return descriptor;
  }
  const Locked locked;
  tables().long_maps.push_back(std::move(map));
  return procedure_descriptor(kLongMapProcedure, tables().long_maps.size() - 1);
}

void* GC_malloc_explicitly_typed(std::size_t bytes, Word descriptor) {
  return allocate(bytes, typed_shape(descriptor, 0), CALL_SITE);
}

[[gnu::alias("GC_malloc_explicitly_typed")]] void* GC_malloc_explicitly_typed_ignore_off_page(
    std::size_t bytes, Word descriptor);

void* GC_calloc_explicitly_typed(std::size_t count, std::size_t element_bytes, Word descriptor) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) bytes = SIZE_MAX;
  const bool has_whole_words = element_bytes % kWordBytes == 0 || descriptor == 0;
  return allocate(bytes,
                  has_whole_words ? typed_shape(descriptor, element_bytes / kWordBytes) : Shape{},
                  CALL_SITE);
}

}  // extern "C"
}  // namespace libauto::boehm
