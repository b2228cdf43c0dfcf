#include "debugger/heap/libauto/libauto_heap.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "debugger/heap/libauto/find_roots.h"
#include "debugger/heap/libauto/target_list.h"
#include "debugger/heap/weak_references.h"
#include "debugger/support/address_ranges.h"

namespace inspector::auto_heap {
namespace {

constexpr std::size_t kUsualReferences = 8;

// The name of a coming collection. Both forms are kept, because freed_by() returns a view.
struct ComingCollection {
  std::string name;
  std::string while_disabled = name + ", once collections are enabled again";
};

Zone describe_zone(const ZoneTables& zone) {
  constexpr const char* kPhases[] = {"idle", "paused", "marking", "finalizing"};
  const format::ZoneRecord& record = zone.record;
  Zone described{.name = zone.name,
                 .mode = zone.is_plain() ? "plain" : "barriered",
                 .phase = kPhases[static_cast<std::size_t>(record.phase)],
                 .figures = {{"heap_bytes", record.span_bytes},
                             {"live_at_last_collection_bytes", record.marked_bytes},
                             {"full_collections", record.full_collections}}};
  std::vector<Figure>& figures = described.figures;
  if (!zone.is_plain()) {
    figures.push_back({"generational_collections", record.generational_collections});
    figures.push_back({"local_collections", record.local_collections});
  }
  if ((record.flags & format::kTracksPages) != 0) figures.push_back({"tracks_pages", 1});
  if ((record.flags & format::kCannotTrackPages) != 0) figures.push_back({"cannot_track_pages", 1});
  figures.push_back({"longest_pause_microseconds", record.longest_pause_nanoseconds / 1000});
  if (record.heap_limit_bytes != 0)
    figures.push_back({"heap_limit_bytes", record.heap_limit_bytes});
  if (record.disable_count != 0) figures.push_back({"disable_count", record.disable_count});
  return described;
}

}  // namespace

LibautoHeap::LibautoHeap(const Target& target, const Symbols& symbols, Address published_at,
                         Progress& progress)
    : symbols_(symbols),
      collector_(target, published_at, progress),
      blocks_(collector_, progress),
      classes_(collector_, progress),
      threads_(find_threads(collector_, symbols, progress)),
      roots_(find_roots(collector_, symbols, blocks_, classes_, threads_, progress)),
      memory_(target, 16 << 10),
      scanner_(target, classes_, Scanner::kInAnyOrder) {
  for (const ZoneTables& zone : collector_.zones()) zones_.push_back(describe_zone(zone));
  for (const KnownThread& known : threads_) {
    if (known.entry != nullptr) threads_by_record_.emplace(known.entry->address, &known);
  }
  if (const ModuleLayout* library = symbols.module_at(published_at);
      library && !library->is_program) {
    library_data_ = library->writable;
  }
  index_tables();
  note_missing_pages();
  note_unknown_layouts(progress);
  find_marking_code(progress);
}

void LibautoHeap::index_tables() {
  for (std::size_t index = 0; index < collector_.zones().size(); ++index) {
    const ZoneTables& zone = collector_.zones()[index];
    const std::uint32_t bit = 1U << index;
    for (const format::AssociationEntry& entry : zone.associations) {
      const BlockId from = blocks_.find(entry.owner, bit);
      const BlockId to = blocks_.resolve(entry.value, bit);
      if (from == kNoBlock || to == kNoBlock) continue;
      associations_.push_back({from, to, entry.key, entry.value, ReferenceKind::kAssociation});
    }
    for (const format::RootEntry& entry : zone.roots) {
      if (entry.site != 0) logged_roots_[entry.slot] = entry;
    }
    for (const format::WeakEntry& entry : zone.weak_slots) {
      weak_slots_.push_back({entry.slot, entry.value, entry.callback != 0});
    }
    for (const format::BlockNote& note : zone.notes) {
      if (const BlockId id = blocks_.find(note.block, bit); id != kNoBlock) notes_[id] = note;
    }
    for (const format::FinalizerEntry& entry : zone.finalizers) {
      with_finalizers_.insert(blocks_.find(entry.block, bit));
    }
  }
  std::ranges::sort(associations_, {},
                    [](const Reference& one) { return std::pair(one.from, one.offset); });
  std::ranges::sort(weak_slots_, {}, &WeakSlot::slot);
}

void LibautoHeap::note_missing_pages() {
  std::vector<AddressRange> used;
  for (const Span& span : blocks_.spans()) {
    if (span.block_count != 0) used.push_back(span.range());
  }
  if (auto missing = describe_missing_heap(collector_.target(), std::move(used))) {
    collector_.note_gap(std::move(*missing));
  }
}

// Scanning too much can only make a dead block look alive, so this is no blind spot.
void LibautoHeap::note_unknown_layouts(Progress& progress) {
  std::vector<bool> asks_program;
  for (const ZoneTables& zone : collector_.zones()) {
    asks_program.push_back((zone.record.flags & format::kHasLayoutCallback) != 0);
  }
  Scanner classes = scanner();
  std::uint64_t unknown = 0;
  for (const Span& span : blocks_.spans()) {
    if (!asks_program[span.zone]) continue;
    progress.step("reading layouts", double(span.first_id) / (double(blocks_.count()) + 1));
    blocks_.for_each(span.first_id, span.block_count, [&](const Cell& cell) {
      unknown += (cell.state & format::kTypeMask) == format::kObject && !classes.class_of(cell);
    });
  }
  if (unknown == 0) return;
  warnings_.push_back(fmt::format(
      "the collector has yet to ask the program for the layouts of some objects ({}), so all of "
      "their words are taken for pointers",
      unknown));
}

const KnownThread* LibautoHeap::thread_with_recorded_id(std::uint64_t os_id) const {
  const KnownThread* unregistered = nullptr;
  for (const KnownThread& known : threads_) {
    if (known.entry != nullptr && known.entry->record.os_id == os_id) return &known;
    if (known.thread.os_id == os_id) unregistered = &known;
  }
  return unregistered;
}

const KnownThread* LibautoHeap::owner_of(const Span& span) const {
  const auto found = threads_by_record_.find(span.owner);
  return found == threads_by_record_.end() ? nullptr : found->second;
}

const Class* LibautoHeap::class_of(const Cell& cell) const {
  if ((cell.state & format::kObject) == 0 || !classes_.has_classes(cell.span->zone)) return nullptr;
  return classes_.find(cell.span->zone, cached<Address>(cell.address).value_or(0));
}

Scanning LibautoHeap::scanning_of(const Cell& cell) const {
  const bool only_pointers = (cell.state & format::kPointersOnly) != 0;
  if ((cell.state & format::kUnscanned) != 0) {
    return only_pointers ? Scanning::kAllWeak : Scanning::kNone;
  }
  if (only_pointers) {
    const std::lock_guard lock(memory_mutex_);
    const ScanRule* rule = scanner_.rule_of(cell);
    if (rule == nullptr) return Scanning::kAllPointers;
    return rule->procedure != 0 ? Scanning::kConservative : Scanning::kLayout;
  }
  const Class* known = class_of(cell);
  return known != nullptr && known->layout ? Scanning::kLayout : Scanning::kConservative;
}

Block LibautoHeap::block(BlockId id) const {
  const Cell cell = blocks_.cell(id);
  const auto found = notes_.empty() ? notes_.end() : notes_.find(id);
  const format::BlockNote note = found == notes_.end() ? format::BlockNote{} : found->second;
  const KnownThread* owner = cell.is_local() ? owner_of(*cell.span) : nullptr;
  return {.address = cell.address,
          .size = cell.span->cell_bytes,
          .zone = cell.span->zone,
          .retain_count = (cell.state & format::kRetained) != 0 ? 1 + note.extra_retains : 0,
          .local_to = owner != nullptr ? owner->thread.os_id : 0,
          .scanning = scanning_of(cell),
          .finalized = (cell.state & format::kObject) != 0 || has_finalizer_entry(id),
          .large = cell.span->large,
          .young = cell.is_local() || cell.life() == format::kYoung,
          .tracked = note.tracked != 0,
          .condemned = cell.is_condemned()};
}

void LibautoHeap::sizes(BlockId first, std::span<std::uint64_t> sizes) const {
  if (sizes.empty()) return;
  for (const Span* span = blocks_.cell(first).span; !sizes.empty(); ++span) {
    const std::size_t count =
        std::min<std::size_t>(sizes.size(), span->first_id + span->block_count - first);
    std::fill_n(sizes.begin(), count, span->cell_bytes);
    sizes = sizes.subspan(count);
    first += count;
  }
}

std::span<const Reference> LibautoHeap::associations_from(BlockId id) const {
  return {std::ranges::lower_bound(associations_, id, {}, &Reference::from),
          std::ranges::upper_bound(associations_, id, {}, &Reference::from)};
}

void LibautoHeap::note_gap_in_scan(const Scanner& scanner) const {
  if (scanner.first_gap() != 0) gap_in_scan_ = scanner.first_gap();
}

void LibautoHeap::scan(BlockId first, std::span<std::uint32_t> counts,
                       FlatArray<BlockId>& targets) const {
  if (counts.empty()) return;
  Scanner words(collector_.target(), classes_, blocks_.cell(first + counts.size() - 1).range().end);
  auto association = std::ranges::lower_bound(associations_, first, {}, &Reference::from);
  TargetList list(blocks_, first, counts, targets);
  blocks_.for_each(first, counts.size(), [&](const Cell& cell) {
    list.begin_block(cell);
    words.for_each_run(cell, [&](const Run& run) { list.add_words(run.words); });
    for (; association != associations_.end() && association->from == cell.id; ++association) {
      list.add_target(association->to);
    }
  });
  list.flush();
  note_gap_in_scan(words);
}

template <typename List>
void LibautoHeap::add_references(const Cell& cell, Scanner& scanner, List& references) const {
  const std::uint32_t zone = 1U << cell.span->zone;
  scanner.for_each_run(cell, [&](const Run& run) {
    for (std::size_t i = 0; i < run.words.size(); ++i) {
      const Address value = run.words[i];
      const BlockId to =
          cell.is_condemned() ? blocks_.find(value, zone) : blocks_.resolve(value, zone);
      if (to == kNoBlock) continue;
      references.push_back(reference_in(cell, run, i, to));
      references.back().is_to_start = blocks_.is_start_of_small_cell(value);
    }
  });
  for (const Reference& association : associations_from(cell.id)) references.push_back(association);
  add_weak_references(weak_slots_, blocks_, cell.id, cell.range(), references);
}

std::vector<Reference> LibautoHeap::references_from(BlockId id) const {
  const Cell cell = blocks_.cell(id);
  std::vector<Reference> references;
  if ((cell.state & format::kUnscanned) == 0) references.reserve(kUsualReferences);
  const std::lock_guard lock(memory_mutex_);
  add_references(cell, scanner_, references);
  note_gap_in_scan(scanner_);
  return references;
}

void LibautoHeap::append_references(std::span<const BlockId> blocks,
                                    FlatArray<Reference>& references) const {
  if (blocks.empty()) return;
  // Reading far ahead pays only if a fair share of the blocks there are wanted.
  constexpr std::size_t kFairShare = 64;
  const bool is_dense = blocks.back() - blocks.front() < kFairShare * blocks.size();
  const AddressRange all{blocks_.extent(blocks.front()).begin, blocks_.extent(blocks.back()).end};
  Scanner words = scanner(is_dense ? all.end : Scanner::kInAnyOrder);
  // A few blocks are found before any is read, so that their cache misses overlap.
  const std::byte* in_place = collector_.target().view(all);
  std::array<Cell, 16> cells{};
  for (std::size_t first = 0; first < blocks.size(); first += cells.size()) {
    const std::size_t count = std::min(cells.size(), blocks.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      cells[i] = blocks_.cell(blocks[first + i]);
      if (in_place != nullptr) __builtin_prefetch(in_place + (cells[i].address - all.begin));
    }
    for (std::size_t i = 0; i < count; ++i) add_references(cells[i], words, references);
  }
  note_gap_in_scan(words);
}

std::vector<Reference> LibautoHeap::references_along(std::span<const BlockId> path) const {
  std::vector<Reference> references;
  if (path.empty()) return references;
  references.reserve(path.size());
  const std::lock_guard lock(memory_mutex_);
  Cell from = blocks_.cell(path.front());
  for (const BlockId next : path.subspan(1)) {
    const Cell to = blocks_.cell(next);
    if (to.span->zone == from.span->zone && (from.is_condemned() || !to.is_condemned())) {
      scanner_.for_each_run(from, [&, wanted = to.range()](const Run& run) {
        for (std::size_t i = 0; i < run.words.size(); ++i) {
          if (wanted.contains(run.words[i])) references.push_back(reference_in(from, run, i, next));
        }
      });
    }
    for (const Reference& association : associations_from(from.id)) {
      if (association.to == next) references.push_back(association);
    }
    from = to;
  }
  note_gap_in_scan(scanner_);
  return references;
}

bool LibautoHeap::is_list(std::span<const BlockId> path, const ListLink& link) const {
  if (path.empty()) return true;
  const std::lock_guard lock(memory_mutex_);
  AddressRange from = blocks_.extent(path.front());
  for (const BlockId next : path.subspan(1)) {
    const AddressRange to = blocks_.extent(next);
    if (to.size() != link.next_size || link.offset >= from.size() ||
        scanner_.word_at(from.begin + link.offset) != to.begin + link.points_at) {
      return false;
    }
    from = to;
  }
  return true;
}

std::vector<HeapThread> LibautoHeap::threads() const {
  std::vector<HeapThread> all;
  for (const KnownThread& known : threads_) all.push_back(known.thread);
  return all;
}

Registrations LibautoHeap::registrations() const {
  Registrations found;
  MemoryCache memory(collector_.target(), kTargetPageBytes);
  for (std::uint32_t index = 0; index < collector_.zones().size(); ++index) {
    const ZoneTables& zone = collector_.zones()[index];
    for (const format::RootEntry& entry : zone.roots) {
      const bool was_unloaded = entry.in_module != 0 && symbols_.module_at(entry.slot) == nullptr;
      if (was_unloaded) continue;
      const Address value = memory.word(entry.slot).value_or(0);
      const BlockId held = blocks_.resolve(value, 1U << index);
      found.slots.push_back({{RootKind::kGlobal, true, held, entry.slot, value}, index});
    }
    const auto add_ranges = [&](std::string_view kind, const auto& entries) {
      for (const format::RangeEntry& entry : entries) {
        found.ranges.push_back({kind, {entry.begin, entry.end}, index});
      }
    };
    add_ranges("root_range", zone.root_ranges);
    add_ranges("fiber_stack", zone.fiber_stacks);
    add_ranges("data_segment", zone.data_segments);
  }
  std::ranges::stable_sort(found.slots,
                           [](const auto& a, const auto& b) { return a.root.slot < b.root.slot; });
  return found;
}

std::vector<std::string> LibautoHeap::blind_spots() const {
  std::vector<std::string> all = collector_.gaps().lines();
  for (std::string& line : collector_.damage().lines()) all.push_back(std::move(line));
  if (all.empty() && gap_in_scan_ != 0) {
    all.push_back(fmt::format("part of the heap at {} cannot be read", hex(gap_in_scan_)));
  }
  if (all.empty()) all = collector_.target().blind_spots();
  for (const MarkingCode& code : marking_code_) {
    if (code.blind_spot.empty() || std::ranges::count(all, code.blind_spot) != 0) continue;
    all.push_back(code.blind_spot);
  }
  return all;
}

std::vector<OrderedFinalizer> LibautoHeap::ordered_finalizers() const {
  std::vector<OrderedFinalizer> ordered;
  for (const ZoneTables& zone : collector_.zones()) {
    for (const format::FinalizerEntry& entry : zone.finalizers) {
      if (entry.due != 0 || entry.order == format::FinalizerOrder::kUnordered) continue;
      const BlockId block = blocks_.find(entry.block);
      if (block == kNoBlock) continue;
      ordered.push_back({block, entry.order == format::FinalizerOrder::kOrderedIgnoringSelf});
    }
  }
  return ordered;
}

std::vector<std::string> LibautoHeap::warnings() const {
  std::vector<std::string> all = blind_spots();
  // A runtime may account for the marking code. If none does, an answer that it affects says so.
  for (const MarkingCode& code : marking_code_) std::erase(all, code.blind_spot);
  all.insert(all.end(), warnings_.begin(), warnings_.end());
  return all;
}

std::string_view LibautoHeap::freed_by(BlockId id) const {
  const Cell cell = blocks_.cell(id);
  const ZoneTables& zone = collector_.zones()[cell.span->zone];
  if (cell.is_condemned()) return "the collection that is now running finalizers";
  if (cell.is_local()) return "its thread's next local collection";
  if (has_finalizer_entry(id)) return "the first collection after its finalizer has run";
  const bool is_tracing =
      zone.record.phase == format::Phase::kPaused || zone.record.phase == format::Phase::kMarking;
  if (is_tracing) {
    return cell.life() == zone.record.marked_life ? "the next full collection after this one"
                                                  : "this collection, or the next full one";
  }
  static const ComingCollection any{"the next collection"};
  static const ComingCollection full{"the next full collection"};
  static const ComingCollection generational{
      "the next generational collection (a full one, if old garbage refers to it)"};
  const bool needs_full = cell.is_old() || zone.record.marks_are_stale != 0;
  const ComingCollection& next = zone.is_plain() ? any : needs_full ? full : generational;
  return zone.record.disable_count == 0 ? next.name : next.while_disabled;
}

std::optional<std::string> LibautoHeap::describe_non_block(Address address) const {
  if (const Span* span = blocks_.span_covering(address)) {
    const std::string& zone = collector_.zones()[span->zone].name;
    if (blocks_.is_quarantined(address)) {
      return fmt::format("in a freed block that the quarantine of zone \"{}\" holds", zone);
    }
    if (span->large) return fmt::format("in a freed large block of zone \"{}\"", zone);
    if ((address - span->address) / span->cell_bytes >= span->cell_count) {
      return fmt::format("in the unused end of a span of zone \"{}\"", zone);
    }
    return fmt::format("in a free {}-byte cell of zone \"{}\"", span->cell_bytes, zone);
  }
  const format::ArenaRecord& arena = collector_.arena();
  if (address - arena.base < arena.used_pages * format::kPageBytes) {
    return collector_.was_read_whole() ? "in a free page of the heap"
                                       : "in a page of the heap that is in no known span";
  }
  if (address - arena.base < arena.reserved_pages * format::kPageBytes) {
    return "in the part of the heap that has not been used yet";
  }
  if (address - arena.reservation < arena.reservation_bytes) return "in the collector's own tables";
  return std::nullopt;
}

std::vector<AddressRange> LibautoHeap::collector_memory() const {
  const format::ArenaRecord& arena = collector_.arena();
  std::vector<AddressRange> ranges{
      {arena.reservation, arena.reservation + arena.reservation_bytes}};
  if (const Address log = collector_.published().history.store_log; log != 0) {
    ranges.push_back({log, log + arena.reserved_pages * format::kPageBytes});
  }
  ranges.insert(ranges.end(), library_data_.begin(), library_data_.end());
  for (const KnownThread& known : threads_) {
    if (known.thread.belongs_to_collector) ranges.push_back(known.thread.stack);
  }
  return merge_ranges(std::move(ranges));
}

std::uint16_t LibautoHeap::read_annotation(const Cell& cell) const {
  if ((cell.state & format::kAnnotated) == 0) return cell.span->common_type & ~format::kHasSite;
  const std::uint64_t entry = format::cell_entry(cell.span->first_page, cell.index());
  return memory_.value<std::uint16_t>(collector_.arena().annotations + entry * 2).value_or(0);
}

std::uint16_t LibautoHeap::annotation(const Cell& cell) const {
  const std::lock_guard lock(memory_mutex_);
  return read_annotation(cell);
}

std::optional<RegisteredType> LibautoHeap::registered_type(BlockId id) const {
  const bool may_be_typed = collector_.published().types.count != 0;
  if (!may_be_typed && (blocks_.state(id) & format::kObject) == 0) return std::nullopt;
  const Cell cell = blocks_.cell(id);
  if (const RegisteredType* type = classes_.type(annotation(cell) & ~format::kHasSite))
    return *type;
  const Class* known = class_of(cell);
  if (known == nullptr || known->name.empty()) return std::nullopt;
  return RegisteredType{known->name};
}

void LibautoHeap::summarize(BlockId first, std::span<BlockSummary> summaries) const {
  const bool may_be_typed = collector_.published().types.count != 0;
  const std::lock_guard lock(memory_mutex_);
  blocks_.for_each(first, summaries.size(), [&](const Cell& cell) {
    const std::uint32_t number = may_be_typed ? read_annotation(cell) & ~format::kHasSite : 0;
    const std::uint8_t scanning = cell.state & (format::kUnscanned | format::kPointersOnly);
    summaries[cell.id - first] = {cell.range(), classes_.type(number) != nullptr ? number : 0,
                                  scanning != format::kUnscanned};
  });
}

std::uint32_t LibautoHeap::last_site_at(Address address) const {
  const format::ArenaRecord& arena = collector_.arena();
  const std::uint64_t offset = address - arena.base;
  if (arena.block_sites == 0 || offset >= arena.used_pages * format::kPageBytes) return 0;
  return cached<std::uint32_t>(arena.block_sites + offset / format::kGranuleBytes * 4).value_or(0);
}

std::vector<Address> LibautoHeap::site_stack(std::uint32_t site) const {
  const format::Table& sites = collector_.published().sites;
  if (site == 0 || site > sites.count) return {};
  const auto entry =
      cached<format::SiteEntry>(sites.entries + (site - 1) * sizeof(format::SiteEntry));
  if (!entry) return {};
  return {std::begin(entry->frames),
          std::find(std::begin(entry->frames), std::end(entry->frames), 0)};
}

std::uint32_t LibautoHeap::site_of(BlockId id) const {
  if ((blocks_.state(id) & format::kAnnotated) == 0) return 0;
  const Cell cell = blocks_.cell(id);
  return (annotation(cell) & format::kHasSite) != 0 ? last_site_at(cell.address) : 0;
}

std::vector<Address> LibautoHeap::allocation_stack(BlockId id) const {
  return site_stack(site_of(id));
}

}  // namespace inspector::auto_heap
