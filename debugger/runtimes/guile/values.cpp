#include "debugger/runtimes/guile/values.h"

#include <algorithm>

namespace inspector::guile {
namespace {

constexpr std::uint64_t kMostElements = 4096;
constexpr Value kTrue = 0x404;

}  // namespace

Tag Values::tag_of(Value value) {
  const std::uint64_t first = is_object(value) ? word(value, 0) : 0;
  return (first & 5) == 5 ? static_cast<Tag>(first & 0x7f) : Tag::kNone;
}

std::string Values::text_in(Value buffer, std::uint64_t start, std::uint64_t length) {
  constexpr std::uint64_t kIsWide = 0x400;
  if (tag_of(buffer) != Tag::kStringBuffer || start > word(buffer, 1)) return {};
  const bool is_wide = (word(buffer, 0) & kIsWide) != 0;
  return memory.code_points(buffer + 2 * kWordBytes + start * (is_wide ? 4 : 1),
                            std::min(length, word(buffer, 1) - start), is_wide);
}

std::string Values::symbol_name(Value value) {
  return tag_of(value) == Tag::kSymbol ? text_in(word(value, 1), 0, ObjectReader::kLongestName)
                                       : "";
}

std::vector<Value> Values::elements(Value value) {
  std::vector<Value> found;
  const std::uint64_t length = tag_of(value) == Tag::kVector ? word(value, 0) >> 8 : 0;
  while (found.size() < std::min(length, kMostElements))
    found.push_back(word(value, found.size() + 1));
  for (; is_pair(value) && found.size() < kMostElements; value = word(value, 1)) {
    found.push_back(word(value, 0));
  }
  return found;
}

// A table has a vector of buckets, and each bucket is a list of pairs of key and value.
void Values::for_each_entry(Value table, const std::function<void(Value, Value)>& visit) {
  const Value buckets = tag_of(table) == Tag::kHashTable ? word(table, 1) : kFalse;
  if (tag_of(buckets) != Tag::kVector) return;
  const std::uint64_t count =
      std::min(word(buckets, 0) >> 8, memory.block_at(buckets).size() / kWordBytes);
  std::uint64_t steps = 0;
  for (std::uint64_t bucket = 1; bucket <= count; ++bucket) {
    for (Value link = word(buckets, bucket); is_pair(link) && ++steps < most_;
         link = word(link, 1)) {
      if (const Value entry = word(link, 0); is_pair(entry)) visit(word(entry, 0), word(entry, 1));
    }
  }
}

std::string Values::write(Value value) {
  constexpr std::uint64_t kSharesAnotherString = 0x100;
  if ((value & 3) == 2) return std::to_string(static_cast<std::int64_t>(value) >> 2);
  if (value == kFalse || value == kTrue) return value == kTrue ? "#t" : "#f";
  if (value == kEmptyList) return "()";
  if (tag_of(value) == Tag::kKeyword) return "#:" + symbol_name(word(value, 1));
  if (tag_of(value) != Tag::kString) return symbol_name(value);
  std::uint64_t start = word(value, 2);
  const std::uint64_t length = word(value, 3);
  if ((word(value, 0) & kSharesAnotherString) != 0) {
    value = word(value, 1);
    start += word(value, 2);
  }
  return quoted_start(
      text_in(word(value, 1), start, std::min(length, ObjectReader::kLongestCaption)), length);
}

}  // namespace inspector::guile
