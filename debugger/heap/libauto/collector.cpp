#include "debugger/heap/libauto/collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_set>

#include "debugger/heap/memory_cache.h"

namespace inspector::auto_heap {
namespace {

constexpr std::size_t kMostFindings = 20;
constexpr std::uint64_t kMostTableEntries = std::uint64_t{1} << 28;
constexpr std::size_t kMostListRecords = 1 << 22;
constexpr std::size_t kLongestString = 1 << 20;
constexpr std::uint64_t kMostStringBytes = 256 << 20;
constexpr Address kEndOfAddresses = Address{1} << 57;

// Why the arena's record cannot be right; empty if it can.
std::string fault_in(const format::ArenaRecord& arena) {
  if (arena.base % format::kPageBytes != 0 || arena.base >= kEndOfAddresses) {
    return "its address is " + hex(arena.base);
  }
  if (arena.reserved_pages > std::uint64_t{1} << 32 || arena.used_pages > arena.reserved_pages) {
    return fmt::format("it uses {} of {} pages", arena.used_pages, arena.reserved_pages);
  }
  for (const Address table : {arena.cross_map, arena.spans, arena.states, arena.annotations,
                              arena.cards, arena.block_sites}) {
    if (table % kWordBytes != 0 || table >= kEndOfAddresses) return "a table is at " + hex(table);
  }
  return {};
}

std::string fault_in(const format::ZoneRecord& zone, std::uint32_t number) {
  if (zone.number != number) return fmt::format("it calls itself zone {}", zone.number);
  if (zone.phase > format::Phase::kFinalizing) {
    return fmt::format("its phase is {}", static_cast<std::uint32_t>(zone.phase));
  }
  if (zone.marked_life != format::kMarkedEven && zone.marked_life != format::kMarkedOdd) {
    return fmt::format("its mark is {}", zone.marked_life);
  }
  return {};
}

// The fields that a later version has added are 0 in the record of an earlier one.
std::optional<format::ZoneRecord> read_zone_record(const Target& target, Address address,
                                                   std::uint32_t version) {
  format::ZoneRecord record{};
  const auto bytes =
      std::as_writable_bytes(std::span(&record, 1))
          .first(version == 1 ? offsetof(format::ZoneRecord, fibers) : sizeof record);
  return target.read(address, bytes) == bytes.size() ? std::optional(record) : std::nullopt;
}

format::PublishedHeap read_published_heap(const Target& target, Address address) {
  constexpr std::size_t kFirstVersionBytes = offsetof(format::PublishedHeap, history);
  format::PublishedHeap published{};
  const auto first = read_published<std::array<std::byte, kFirstVersionBytes>>(target, address);
  std::memcpy(&published, first.data(), first.size());
  if (published.version != 1) {
    published.history = read_published<format::History>(target, address + kFirstVersionBytes);
  }
  return published;
}

}  // namespace

void Findings::add(std::string line) {
  if (std::ranges::find(lines_, line) != lines_.end()) return;
  if (lines_.size() < kMostFindings) {
    lines_.push_back(std::move(line));
  } else {
    ++dropped_;
  }
}

std::vector<std::string> Findings::lines() const {
  std::vector<std::string> all = lines_;
  if (dropped_ != 0) all.back() += fmt::format(" (and {} more findings)", dropped_);
  return all;
}

std::string bounded_name(const char (&name)[48]) { return {name, strnlen(name, sizeof name)}; }

Collector::Collector(const Target& target, Address published_at, Progress& progress)
    : target_(target),
      published_at_(published_at),
      published_(read_published_heap(target, published_at)) {
  check_arena();
  for (std::uint32_t number = 1; number <= format::kMaxZones; ++number) {
    if (published_.zones[number - 1] != 0) read_zone(number, progress);
  }
  threads_ = read_list<format::ThreadRecord>(published_.threads, "list of threads", progress);
  // In version 1, what follows a shorter record is the collector's own.
  for (ThreadEntry& thread : threads_) {
    if (published_.version != 1) break;
    thread.record.finalizing_block = 0;
    thread.record.watch_event = {};
    thread.record.stack_end_slot = 0;
  }
  std::ranges::sort(threads_, {}, &ThreadEntry::address);
  monitors_ = read_list<format::MonitorRecord>(published_.monitors, "list of monitors", progress);
  std::erase_if(monitors_, [](const MonitorEntry& monitor) { return monitor.record.name[0] == 0; });
  is_busy_ = find_out_if_busy();
}

void Collector::check_arena() const {
  const std::string where = target_.description();
  if (arena().base == 0) {
    throw Error("libauto is loaded in " + where + " but has no heap yet: no zone has been created");
  }
  if (const std::string fault = fault_in(arena()); !fault.empty()) {
    throw Error(fmt::format("the record of libauto's arena in {} is damaged: {}", where, fault));
  }
}

void Collector::read_zone(std::uint32_t number, Progress& progress) {
  ZoneTables zone{.address = published_.zones[number - 1]};
  const auto record = read_zone_record(target_, zone.address, published_.version);
  if (!record) return note_unreadable(fmt::format("the record of zone {}", number), zone.address);
  if (const std::string fault = fault_in(*record, number); !fault.empty()) {
    return note_damage(fmt::format("the record of zone {} is damaged: {}", number, fault));
  }
  zone.record = *record;
  zone.name = bounded_name(record->name);

  const auto read = [&]<typename Entry>(format::Table table, std::string_view what,
                                        std::vector<Entry>& into) {
    read_table<Entry>(table, fmt::format("zone \"{}\"'s table of {}", zone.name, what), progress,
                      [&](std::uint64_t, const Entry& entry) { into.push_back(entry); });
  };
  read(record->roots, "roots", zone.roots);
  read(record->root_ranges, "root ranges", zone.root_ranges);
  read(record->fiber_stacks, "stacks", zone.fiber_stacks);
  read(record->fibers, "fibers", zone.fibers);
  read(record->data_segments, "data segments", zone.data_segments);
  read(record->weak_slots, "weak slots", zone.weak_slots);
  read(record->associations, "associations", zone.associations);
  read(record->notes, "retain counts", zone.notes);
  read(record->classes, "classes", zone.classes);
  read(record->finalizers, "finalizers", zone.finalizers);
  read(record->excluded_ranges, "excluded ranges", zone.excluded_ranges);
  read(record->scan_rules, "scan rules", zone.scan_rules);
  read(record->pushes, "pushes", zone.pushes);
  zones_.push_back(std::move(zone));
}

template <typename Record>
std::vector<Located<Record>> Collector::read_list(Address first, std::string_view what,
                                                  Progress& progress) {
  std::vector<Located<Record>> list;
  std::unordered_set<Address> seen;
  MemoryCache memory(target_, 4096);
  for (Address next = first; next != 0; next = list.back().record.next) {
    if (list.size() % 4096 == 0) progress.step("reading the collector's records", 0);
    if (!seen.insert(next).second) {
      note_damage(fmt::format("the {} is damaged: it leads back to {}", what, hex(next)));
      break;
    }
    if (list.size() == kMostListRecords) {
      note_damage(fmt::format("the {} is damaged: it has over {} records", what, list.size()));
      break;
    }
    const std::optional<Record> record = memory.value<Record>(next);
    if (!record) {
      note_unreadable(fmt::format("the {}", what), next);
      break;
    }
    list.push_back({next, *record});
  }
  return list;
}

bool Collector::find_out_if_busy() const {
  const auto is_active = [](const ThreadEntry& thread) {
    return thread.record.activity != format::kIdle;
  };
  const auto is_held = [](const MonitorEntry& monitor) {
    return monitor.record.belongs_to_program == 0 && monitor.record.owner != 0;
  };
  return std::ranges::any_of(threads_, is_active) || std::ranges::any_of(monitors_, is_held);
}

std::optional<std::uint32_t> Collector::zone_index(std::uint32_t number) const {
  for (std::uint32_t index = 0; index < zones_.size(); ++index) {
    if (zones_[index].record.number == number) return index;
  }
  return std::nullopt;
}

void Collector::note_unreadable(std::string_view what, Address address) {
  const Region* region = region_containing(target_, address);
  if (region != nullptr && region->readable) {
    note_gap(fmt::format("{} at {} is missing from {}", what, hex(address), target_.description()));
  } else {
    note_damage(
        fmt::format("{} is damaged: it leads to {}, where there is no memory", what, hex(address)));
  }
}

std::optional<std::string> Collector::read_string(Address address, std::string_view what) {
  std::string text;
  while (text.size() < kLongestString && string_bytes_read_ < kMostStringBytes) {
    const std::size_t done = text.size();
    const std::size_t wanted = std::max<std::size_t>(done, 64);
    text.resize(done + wanted);
    const std::size_t got =
        target_.read(address + done, std::as_writable_bytes(std::span(text).subspan(done)));
    string_bytes_read_ += got;
    text.resize(done + got);
    if (const std::size_t end = text.find('\0', done); end != std::string::npos) {
      return text.substr(0, end);
    }
    if (got < wanted) {
      note_unreadable(what, address + text.size());
      return std::nullopt;
    }
  }
  note_damage(fmt::format("{} at {} is damaged: it does not end", what, hex(address)));
  return std::nullopt;
}

std::uint64_t Collector::first_word(const void* entry) {
  std::uint64_t word = 0;
  std::memcpy(&word, entry, sizeof word);
  return word;
}

bool Collector::read_table_piece(format::Table table, std::uint64_t entry_bytes,
                                 std::uint64_t first, std::span<std::byte> into,
                                 std::string_view what, Progress& progress) {
  if (table.count > kMostTableEntries) {
    note_damage(fmt::format("{} is damaged: it claims {} entries", what, table.count));
    return false;
  }
  progress.step("reading the collector's tables", double(first) / double(table.count));
  // We try the table's last byte first. Otherwise a damaged count would make entries out of
  // whatever memory follows the table.
  const Address last_byte = table.entries + table.count * entry_bytes - 1;
  if (first == 0 && !target_.read_value<std::byte>(last_byte)) {
    note_unreadable(what, last_byte);
    return false;
  }
  const Address start = table.entries + first * entry_bytes;
  const std::size_t got = target_.read(start, into);
  if (got != into.size()) note_unreadable(what, start + got);
  return got == into.size();
}

}  // namespace inspector::auto_heap
