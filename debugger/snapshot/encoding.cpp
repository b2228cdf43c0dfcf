// The layout of each named record. One list of members serves both directions, so writer and reader
// cannot drift apart. A change to any list needs a new kVersion.
#include "debugger/snapshot/encoding.h"

#include <fmt/core.h>

#include <concepts>
#include <limits>
#include <tuple>
#include <type_traits>

namespace inspector::snapshot {
namespace {

// Stored snapshots hold these numbers, so they never change.
constexpr bool count_from_zero(auto... values) {
  int expected = 0;
  return ((static_cast<int>(values) == expected++) && ...);
}
static_assert(count_from_zero(Scanning::kConservative, Scanning::kAllPointers, Scanning::kLayout,
                              Scanning::kNone, Scanning::kAllWeak));
static_assert(count_from_zero(ReferenceKind::kConservative, ReferenceKind::kExact,
                              ReferenceKind::kAssociation, ReferenceKind::kWeak));
static_assert(count_from_zero(RootKind::kGlobal, RootKind::kStack, RootKind::kRegister,
                              RootKind::kThreadStorage, RootKind::kRetained, RootKind::kAssociation,
                              RootKind::kFinalizer));
static_assert(count_from_zero(RootRole::kPlain, RootRole::kOfLanguage, RootRole::kOfRuntime));
static_assert(count_from_zero(Evidence::kRegistered, Evidence::kVtable, Evidence::kInferred));
static_assert(count_from_zero(Pointerness::kUnknown, Pointerness::kPointer,
                              Pointerness::kNotPointer));

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

auto members(Is<SnapshotOrigin> auto& r) { return std::tie(r.source, r.checkpoint, r.warnings); }
auto members(Is<Figure> auto& r) { return std::tie(r.key, r.value); }
auto members(Is<Zone> auto& r) { return std::tie(r.name, r.mode, r.phase, r.figures); }
auto members(Is<SourceLocation> auto& r) { return std::tie(r.function, r.file, r.line); }
auto members(Is<SlotPattern> auto& r) { return std::tie(r.name, r.index_at); }
auto members(Is<TypeName> auto& r) {
  return std::tie(r.name, r.qualified_name, r.bases, r.size, r.evidence);
}
// Two flags follow these, in one number.
auto members(Is<SlotName> auto& r) { return std::tie(r.field, r.pointerness, r.doubt); }
auto members(Is<RootName> auto& r) {
  return std::tie(r.name, r.member, r.file, r.line, r.thread_number, r.thread_name, r.frame,
                  r.function, r.doubt);
}
auto members(Is<Vocabulary> auto& r) {
  return std::tie(r.types, r.fields, r.globals, r.functions, r.files);
}
auto members(Is<Tables> auto& r) {
  return std::tie(r.origin, r.collector, r.zones, r.blind_spots, r.types, r.sites, r.slots, r.fates,
                  r.vocabulary);
}

constexpr auto largest(Evidence) { return Evidence::kInferred; }
constexpr auto largest(Pointerness) { return Pointerness::kNotPointer; }
template <std::integral T>
constexpr T largest(T) {
  return std::numeric_limits<T>::max();
}

template <typename T>
concept Number = std::integral<T> || std::is_enum_v<T>;
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <typename T>
void put(Encoder& out, const T& value) {
  if constexpr (std::signed_integral<T>) {
    out.number(value < 0 ? 0 : value);
  } else if constexpr (Number<T>) {
    out.number(static_cast<std::uint64_t>(value));
  } else if constexpr (std::same_as<T, std::string>) {
    out.text(value);
  } else if constexpr (Optional<T>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (List<T>) {
    out.table_entries(value.size());
    for (const auto& entry : value) put(out, entry);
  } else {
    std::apply([&](const auto&... member) { (put(out, member), ...); }, members(value));
    if constexpr (Is<T, SlotName>)
      out.number((value.container_detail ? 1 : 0) | (value.in_container ? 2 : 0));
  }
}

template <typename T>
void get(Decoder& in, T& value) {
  if constexpr (Number<T>) {
    const std::uint64_t number = in.number();
    if (number > static_cast<std::uint64_t>(largest(T{}))) fail_out_of_range("a number");
    value = static_cast<T>(number);
  } else if constexpr (std::same_as<T, std::string>) {
    value = in.text();
  } else if constexpr (Optional<T>) {
    value.reset();
    if (in.below(2, "a flag") != 0) get(in, value.emplace());
  } else if constexpr (List<T>) {
    // Grown as entries are read, not from the count that the file claims.
    for (auto left = in.table_entries(); left > 0; --left) {
      get(in, value.emplace_back());
    }
  } else {
    std::apply([&](auto&... member) { (get(in, member), ...); }, members(value));
    if constexpr (Is<T, SlotName>) {
      const std::uint64_t flags = in.below(4, "a flag");
      value.container_detail = (flags & 1) != 0;
      value.in_container = (flags & 2) != 0;
    }
  }
}

}  // namespace

void fail_damaged(std::string_view what) {
  throw Error(fmt::format("the snapshot is damaged: {}", what));
}

void fail_out_of_range(std::string_view what) {
  fail_damaged(fmt::format("{} is out of range", what));
}

void fail_past_limit(std::string_view what, std::uint64_t count, std::uint64_t limit) {
  throw Error(fmt::format("the snapshot has {} {}, and the limit is {}", count, what, limit));
}

void add_table_entries(std::uint64_t& total, std::uint64_t count) {
  total += count;
  if (total > kMaxTableEntries) fail_past_limit("entries in its tables", total, kMaxTableEntries);
}

void encode(Encoder& out, const Root& root) {
  out.number(static_cast<std::uint64_t>(root.kind));
  out.number(static_cast<std::uint64_t>(root.role) << 1 | (root.exact ? 1 : 0));
  out.number(root.block);
  out.number(root.slot);
  out.number(root.value);
  out.number(root.thread);
  out.text(root.detail);
}

Root decode_root(Decoder& in, std::uint64_t block_count) {
  constexpr auto kKinds = static_cast<std::uint64_t>(RootKind::kFinalizer) + 1;
  Root root;
  root.kind = static_cast<RootKind>(in.below(kKinds, "a root's kind"));
  constexpr auto kRoles = static_cast<std::uint64_t>(RootRole::kOfRuntime) + 1;
  const std::uint64_t flags = in.below(kRoles << 1, "a root's role");
  root.exact = (flags & 1) != 0;
  root.role = static_cast<RootRole>(flags >> 1);
  root.block = in.below(block_count, "a root's block");
  root.slot = in.number();
  root.value = in.number();
  root.thread = in.number();
  root.detail = in.text();
  return root;
}

void encode(Encoder& out, const Tables& tables) { put(out, tables); }
void decode(Decoder& in, Tables& tables) { get(in, tables); }
void encode(Encoder& out, const RootName& name) { put(out, name); }
void decode(Decoder& in, RootName& name) { get(in, name); }

}  // namespace inspector::snapshot
