// The reader of libauto's own heap, in every format version. Only the commands and calls that show
// libauto's insides, such as `cards` and `verify`, ask for this class with as_libauto(). Everything
// else sees a Heap.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "debugger/heap/heap.h"
#include "debugger/heap/libauto/block_table.h"
#include "debugger/heap/libauto/classes.h"
#include "debugger/heap/libauto/collector.h"
#include "debugger/heap/libauto/known_threads.h"
#include "debugger/heap/libauto/push_recorder.h"
#include "debugger/heap/libauto/scanner.h"
#include "debugger/heap/memory_cache.h"

namespace inspector::auto_heap {

class LibautoHeap final : public Heap, public PushRecorder {
 public:
  LibautoHeap(const Target& target, const Symbols& symbols, Address published_at,
              Progress& progress);

  const Collector& collector() const { return collector_; }
  const BlockTable& blocks() const { return blocks_; }
  const std::vector<KnownThread>& known_threads() const { return threads_; }
  // The thread that the collector knows by this OS id, or null.
  const KnownThread* thread_with_recorded_id(std::uint64_t os_id) const;
  // The thread that allocates from a span, or null.
  const KnownThread* owner_of(const Span& span) const;
  // For walking blocks in address order, up to `limit`.
  Scanner scanner(Address limit = ~Address{0}) const {
    return {collector_.target(), classes_, limit};
  }
  // The number of the site that allocated a block, or 0.
  std::uint32_t site_of(BlockId id) const;
  // Empty if there is no such site.
  std::vector<Address> site_stack(std::uint32_t site) const;
  // The site of the last logged block that started at an address, or 0.
  std::uint32_t last_site_at(Address address) const;

  std::string collector_name() const override { return std::string(kLibauto.name); }
  Capabilities capabilities() const override { return kLibauto.capabilities; }
  const std::vector<Zone>& zones() const override { return zones_; }
  BlockId block_count() const override { return blocks_.count(); }
  Block block(BlockId id) const override;
  AddressRange extent(BlockId id) const override { return blocks_.extent(id); }
  BlockId find(Address address) const override { return blocks_.find(address); }
  void sizes(BlockId first, std::span<std::uint64_t> sizes) const override;
  void summarize(BlockId first, std::span<BlockSummary> summaries) const override;
  void scan(BlockId first, std::span<std::uint32_t> counts,
            FlatArray<BlockId>& targets) const override;
  bool scans_in_parallel() const override { return collector_.target().reads_in_parallel(); }
  std::vector<Reference> references_from(BlockId id) const override;
  void append_references(std::span<const BlockId> blocks,
                         FlatArray<Reference>& references) const override;
  std::vector<Reference> references_along(std::span<const BlockId> path) const override;
  bool is_list(std::span<const BlockId> path, const ListLink& link) const override;
  std::span<const Root> roots() const override { return roots_; }
  std::vector<WeakSlot> weak_slots() const override { return weak_slots_; }
  std::vector<OrderedFinalizer> ordered_finalizers() const override;
  bool list_finalizers(Finalizers& found) const override;
  std::vector<HeapThread> threads() const override;
  std::vector<ThreadActivity> thread_activities(std::optional<std::uint32_t> zone) const override;
  Registrations registrations() const override;
  std::vector<std::string> blind_spots() const override;
  std::vector<std::string> warnings() const override;
  std::vector<MarkingCode> marking_code() const override { return marking_code_; }
  Pushes pushes_of(const MarkingCode& code) const override;
  std::string_view freed_by(BlockId id) const override;
  std::optional<std::string> describe_non_block(Address address) const override;
  std::optional<FormerBlock> former_block(Address address) const override;
  std::vector<AddressRange> collector_memory() const override;
  bool describe_pages(PageUse& found) const override;
  std::optional<RegisteredType> registered_type(BlockId id) const override;
  std::vector<std::string> registered_type_names() const override { return classes_.names(); }
  std::vector<Address> allocation_stack(BlockId id) const override;
  bool has_logged_stores() const override {
    return collector_.published().history.store_log != 0 || !logged_roots_.empty();
  }
  std::vector<Address> store_stack(Address slot, Address value) const override;
  std::vector<AddressRange> quarantined_memory() const override { return blocks_.quarantined(); }
  bool find_freed(Address address, FreedBlock& found) const override;

 private:
  void index_tables();
  void note_missing_pages();
  void note_unknown_layouts(Progress& progress);
  void find_marking_code(Progress& progress);
  Address root_callback_of(const ZoneTables& zone) const;
  void add_pushed_roots(const ZoneTables& zone, std::uint32_t bit, Pushes& pushes) const;
  void add_pushed_references(const MarkingCode& code, std::uint32_t zone, Pushes& pushes) const;
  BlockId find_survivor(Address value, std::uint32_t zones) const;
  void note_gap_in_scan(const Scanner& scanner) const;
  std::span<const Reference> associations_from(BlockId id) const;
  template <typename List>
  void add_references(const Cell& cell, Scanner& scanner, List& references) const;
  bool has_finalizer_entry(BlockId id) const {
    return !with_finalizers_.empty() && with_finalizers_.contains(id);
  }
  const Class* class_of(const Cell& cell) const;
  Scanning scanning_of(const Cell& cell) const;
  std::uint16_t annotation(const Cell& cell) const;
  // For a caller that holds memory_mutex_.
  std::uint16_t read_annotation(const Cell& cell) const;
  const format::QuarantineEntry* quarantine_entry(std::uint32_t zone, Address block) const;
  template <typename T>
  std::optional<T> cached(Address address) const {
    const std::lock_guard lock(memory_mutex_);
    return memory_.value<T>(address);
  }

  const Symbols& symbols_;
  Collector collector_;
  BlockTable blocks_;
  Classes classes_;
  std::vector<KnownThread> threads_;
  std::unordered_map<Address, const KnownThread*> threads_by_record_;
  std::vector<Root> roots_;
  std::vector<Zone> zones_;
  std::vector<Reference> associations_;  // Of blocks, by owner.
  std::vector<WeakSlot> weak_slots_;     // By slot.
  std::unordered_map<BlockId, format::BlockNote> notes_;
  std::unordered_set<BlockId> with_finalizers_;
  std::unordered_map<Address, format::RootEntry> logged_roots_;  // By slot.
  std::vector<AddressRange> library_data_;
  std::vector<std::string> warnings_;
  std::vector<MarkingCode> marking_code_;

  mutable std::atomic<Address> gap_in_scan_ = 0;
  // These serve questions about one block. They keep what they have read, because the next question
  // is often about a neighbouring block.
  mutable std::mutex memory_mutex_;
  mutable MemoryCache memory_;
  mutable Scanner scanner_;
  mutable std::unordered_map<std::uint32_t, std::vector<format::QuarantineEntry>> quarantines_;
};

// Null for another collector's heap, and for a snapshot.
inline const LibautoHeap* as_libauto(const Heap& heap) {
  return dynamic_cast<const LibautoHeap*>(&heap.reader());
}

}  // namespace inspector::auto_heap
