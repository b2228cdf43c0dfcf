// A copy of what libauto publishes about itself: its zones with their tables, its threads and its
// monitors. Reading never fails half way: whatever is damaged or missing is named and left out.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"
#include "libauto/format/published_heap.h"

namespace inspector::auto_heap {

namespace format = ::libauto::format;

// A bounded list of lines, since one stray write can spoil a million records.
class Findings {
 public:
  void add(std::string line);
  bool empty() const { return lines_.empty(); }
  // Ends with a count of those that were not kept.
  std::vector<std::string> lines() const;

 private:
  std::vector<std::string> lines_;
  std::uint64_t dropped_ = 0;
};

// The tables hold only the entries that are in use.
struct ZoneTables {
  Address address = 0;
  format::ZoneRecord record{};
  std::string name;
  std::vector<format::RootEntry> roots;
  std::vector<format::RangeEntry> root_ranges;
  std::vector<format::RangeEntry> fiber_stacks;
  std::vector<format::FiberEntry> fibers;
  std::vector<format::RangeEntry> data_segments;
  std::vector<format::WeakEntry> weak_slots;
  std::vector<format::AssociationEntry> associations;
  std::vector<format::BlockNote> notes;
  std::vector<format::ClassEntry> classes;
  std::vector<format::FinalizerEntry> finalizers;
  std::vector<format::RangeEntry> excluded_ranges;
  std::vector<format::ScanRuleEntry> scan_rules;
  std::vector<format::PushEntry> pushes;

  bool is_plain() const { return (record.flags & format::kPlain) != 0; }
  // Its bit in a thread's zone_mask.
  std::uint32_t bit() const { return 1U << (record.number - 1); }
};

template <typename Record>
struct Located {
  Address address = 0;
  Record record{};
};

using ThreadEntry = Located<format::ThreadRecord>;
using MonitorEntry = Located<format::MonitorRecord>;

// The published struct, or the start of it. Throws Error if it is missing.
template <typename Struct>
Struct read_published(const Target& target, Address address) {
  if (const std::optional<Struct> found = target.read_value<Struct>(address)) return *found;
  throw Error("libauto's description of its heap, at " + hex(address) + ", is missing from " +
              target.description());
}

// A name in a record, which need not end in 0 if the record is damaged.
std::string bounded_name(const char (&name)[48]);

class Collector {
 public:
  // The caller has checked the format's version. Throws Error if nothing at all can be trusted.
  Collector(const Target& target, Address published_at, Progress& progress);

  const Target& target() const { return target_; }
  Address published_at() const { return published_at_; }
  const format::PublishedHeap& published() const { return published_; }
  const format::ArenaRecord& arena() const { return published_.arena; }

  const std::vector<ZoneTables>& zones() const { return zones_; }
  // The index in zones() of the zone with this number.
  std::optional<std::uint32_t> zone_index(std::uint32_t number) const;
  const std::vector<ThreadEntry>& threads() const { return threads_; }
  const std::vector<MonitorEntry>& monitors() const { return monitors_; }  // Not destroyed ones.

  // Whether some thread is at work in the collector, so that a span may be half opened or closed.
  bool is_busy() const { return is_busy_; }

  // Records that contradict themselves, and reasons of any other kind for which a live block might
  // look unreachable.
  const Findings& damage() const { return damage_; }
  const Findings& gaps() const { return gaps_; }
  bool was_read_whole() const { return damage_.empty() && gaps_.empty(); }
  void note_damage(std::string line) { damage_.add(std::move(line)); }
  void note_gap(std::string line) { gaps_.add(std::move(line)); }
  // Notes a failed read: as a gap if the address is mapped, and otherwise as damage to the record
  // that led there.
  void note_unreadable(std::string_view what, Address address);

  // A copy that lasts as long as this does, for a root's `detail`.
  std::string_view keep_text(std::string text) { return *texts_.insert(std::move(text)).first; }

  // The bytes before a 0. Nothing, and a finding, if they cannot be read or do not end.
  std::optional<std::string> read_string(Address address, std::string_view what);
  // Calls visit(number, entry) for each entry in use.
  template <typename Entry, typename Visit>
  void read_table(format::Table table, std::string_view what, Progress& progress, Visit visit) {
    std::vector<Entry> piece;
    for (std::uint64_t done = 0; done < table.count; done += piece.size()) {
      piece.resize(std::min(table.count - done, kTablePieceEntries));
      const std::span<std::byte> bytes = std::as_writable_bytes(std::span(piece));
      if (!read_table_piece(table, sizeof(Entry), done, bytes, what, progress)) return;
      for (std::size_t i = 0; i < piece.size(); ++i) {
        if (first_word(&piece[i]) != 0) visit(done + i + 1, piece[i]);
      }
    }
  }

 private:
  static constexpr std::uint64_t kTablePieceEntries = 1 << 14;

  static std::uint64_t first_word(const void* entry);
  bool read_table_piece(format::Table table, std::uint64_t entry_bytes, std::uint64_t first,
                        std::span<std::byte> into, std::string_view what, Progress& progress);
  void check_arena() const;
  void read_zone(std::uint32_t number, Progress& progress);
  template <typename Record>
  std::vector<Located<Record>> read_list(Address first, std::string_view what, Progress& progress);
  bool find_out_if_busy() const;

  const Target& target_;
  Address published_at_;
  format::PublishedHeap published_{};
  std::vector<ZoneTables> zones_;
  std::vector<ThreadEntry> threads_;  // By the address of their records.
  std::vector<MonitorEntry> monitors_;
  bool is_busy_ = false;
  std::uint64_t string_bytes_read_ = 0;
  std::unordered_set<std::string> texts_;
  Findings damage_;
  Findings gaps_;
};

}  // namespace inspector::auto_heap
