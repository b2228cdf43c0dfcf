#include "debugger/heap/boehm/boehm_heap.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "debugger/heap/boehm/block_table.h"
#include "debugger/heap/boehm/descriptors.h"
#include "debugger/heap/boehm/finalization.h"
#include "debugger/heap/boehm/library.h"
#include "debugger/heap/boehm/running_finalizers.h"
#include "debugger/heap/boehm/thread_records.h"
#include "debugger/heap/freed_block.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/heap/page_use.h"
#include "debugger/heap/root_finder.h"
#include "debugger/heap/weak_references.h"
#include "debugger/support/address_ranges.h"

namespace inspector::boehm {
namespace {

class BoehmHeap final : public Heap {
 public:
  BoehmHeap(const Target& target, const Symbols& symbols, const Symbol& arrays, Progress& progress)
      : progress_(progress),
        library_(target, symbols, arrays),
        blocks_(library_, progress),
        descriptors_(library_),
        memory_(target, kPageBytes) {
    note_missing_pages();
    const std::vector<ThreadRecord> records = find_thread_records(library_, blocks_);
    remove_free_cells(records, progress);
    blocks_.number_blocks();
    finalization_ = read_finalization(library_, blocks_);
    threads_ = match_threads(library_, records);
    exited_threads_ = find_exited_threads(library_, records);
    progress.step("finding roots", 0);
    find_roots(records);
    find_marking_code();
    describe_zone();
  }

  std::string collector_name() const override { return std::string(kBoehmGc.name); }
  Capabilities capabilities() const override { return kBoehmGc.capabilities; }
  const std::vector<Zone>& zones() const override { return zones_; }
  BlockId block_count() const override { return blocks_.count(); }
  BlockId find(Address address) const override { return blocks_.find(address); }
  BlockId resolve(Address value) const override { return blocks_.resolve(value); }
  bool scans_in_parallel() const override { return library_.target.reads_in_parallel(); }
  std::span<const Root> roots() const override { return roots_; }
  std::vector<WeakSlot> weak_slots() const override { return finalization_.links; }
  std::vector<OrderedFinalizer> ordered_finalizers() const override {
    return finalization_.ordered;
  }

  bool list_finalizers(Finalizers& found) const override {
    found.all = find_running_finalizers(library_, blocks_, finalization_);
    found.all.insert(found.all.end(), finalization_.finalizers.begin(),
                     finalization_.finalizers.end());
    const std::optional<Symbol> flag = library_.symbols.find("GC_finalize_on_demand");
    const bool is_on_demand =
        flag && library_.target.read_value<std::int32_t>(flag->address).value_or(0) != 0;
    found.queue_waits_for = is_on_demand
                                ? "GC_invoke_finalizers(), since the program finalizes on demand"
                                : "the next allocation or collection";
    return true;
  }

  std::vector<std::string> blind_spots() const override {
    std::vector<std::string> spots =
        library_.blind_spots.empty() ? library_.target.blind_spots() : library_.blind_spots;
    for (const MarkingCode& code : marking_code_) {
      if (std::ranges::count(spots, code.blind_spot) == 0) spots.push_back(code.blind_spot);
    }
    return spots;
  }

  std::vector<MarkingCode> marking_code() const override { return marking_code_; }

  Block block(BlockId id) const override {
    const Span& span = blocks_.span_of(id);
    const bool condemned = finalization_.awaiting_finalizer.contains(id);
    return {.address = span.cell_address(span.allocated.nth(id - span.first_id)),
            .size = span.cell_bytes,
            .retain_count = is_uncollectable(span.kind) ? 1U : 0U,
            .scanning = descriptors_.scanning(span.descriptor),
            .finalized = condemned || finalization_.finalizable.contains(id),
            .large = span.large(),
            .condemned = condemned};
  }

  void sizes(BlockId first, std::span<std::uint64_t> sizes) const override {
    std::size_t next = 0;
    for_each_block(first, sizes.size(),
                   [&](const Span& span, Address) { sizes[next++] = span.cell_bytes; });
  }

  void scan(BlockId first, std::span<std::uint32_t> counts,
            FlatArray<BlockId>& targets) const override {
    MemoryCache memory(library_.target);
    std::vector<AddressRange> runs;
    std::size_t next = 0;
    for_each_block(first, counts.size(), [&](const Span& span, Address address) {
      const std::size_t before = targets.size();
      for_each_reference(span, address, memory, runs,
                         [&](Address, Address, BlockId to) { targets.push_back(to); });
      counts[next++] = targets.size() - before;
    });
  }

  std::vector<Reference> references_from(BlockId id) const override {
    const Span& span = blocks_.span_of(id);
    const Address address = blocks_.address_of(id);
    const std::lock_guard lock(memory_mutex_);
    std::vector<AddressRange> runs;
    std::vector<Reference> references;
    // A layout marks the words that may be pointers, so even these are not exact.
    for_each_reference(span, address, memory_, runs, [&](Address slot, Address value, BlockId to) {
      references.push_back({id, to, slot - address, value, ReferenceKind::kConservative});
    });
    add_weak_references(finalization_.links, blocks_, id, {address, address + span.cell_bytes},
                        references);
    return references;
  }

  std::vector<HeapThread> threads() const override {
    std::vector<HeapThread> result;
    for (const KnownThread& known : threads_) result.push_back(known.thread);
    return result;
  }

  std::vector<Address> exited_threads() const override { return exited_threads_; }

  std::vector<BlockId> marked_with_roots_from_code() const override {
    if (marking_code_.empty() || blocks_.includes_dead_cells()) return {};
    std::vector<BlockId> marked;
    BlockId id = 0;
    for_each_block(0, blocks_.count(), [&](const Span& span, Address address) {
      if (span.marked.contains((address - span.address) / span.cell_bytes)) marked.push_back(id);
      ++id;
    });
    return marked;
  }

  // The library raises its count of collections as soon as it has finished marking.
  bool find_mark(BlockId id, MarkPlace& found) const override {
    const Span& span = blocks_.span_of(id);
    const std::uint64_t granule = (blocks_.address_of(id) - span.address) / kGranuleBytes;
    const auto counter = library_.symbols.find("GC_gc_no");
    if (!counter) throw Error("this libgc has no symbol GC_gc_no, which a watch needs");
    found = {counter->address, span.marks + (span.marks_are_bytes ? granule : granule / 8),
             static_cast<std::uint8_t>(span.marks_are_bytes ? 1 : 1 << granule % 8)};
    return true;
  }

  std::vector<std::string> warnings() const override {
    if (blocks_.includes_dead_cells()) {
      return {
          "Boehm GC was stopped while collecting: dead cells that wait to be swept are counted "
          "as blocks"};
    }
    if (library_.interrupted) {
      return {
          "a thread is stopped inside Boehm GC: cells that it is handing out may be counted as "
          "blocks"};
    }
    return {};
  }

  std::string_view freed_by(BlockId id) const override {
    if (finalization_.finalizable.contains(id)) return "the first collection after its finalizer";
    return finalization_.finalizable.empty()
               ? "the next collection"
               : "the next collection (later, if a finalizer can reach it)";
  }

  std::optional<std::string> describe_non_block(Address address) const override {
    return blocks_.describe_non_block(address);
  }

  std::vector<AddressRange> collector_memory() const override {
    std::vector<AddressRange> ranges = blocks_.extents();
    ranges.push_back(library_.arrays);
    ranges.insert(ranges.end(), library_.scratch.begin(), library_.scratch.end());
    for (const KnownThread& known : threads_) {
      if (known.thread.belongs_to_collector) ranges.push_back(known.thread.stack);
    }
    return merge_ranges(std::move(ranges));
  }

  bool describe_pages(PageUse& found) const override {
    found.pages = blocks_.extents();
    for (const Span& span : blocks_.spans()) {
      const unsigned count = span.allocated.count();
      if (count == 0) continue;
      found.spans.push_back(
          {span.range(), span.large() ? 0 : span.cell_bytes, span.first_id, count});
    }
    find_false_pointers(found.false_pointers);
    return true;
  }

  std::optional<RegisteredType> registered_type(BlockId id) const override {
    const auto found = finalization_.own_blocks.find(id);
    if (found == finalization_.own_blocks.end()) return {};
    return RegisteredType{std::string(found->second)};
  }

 private:
  template <typename Visit>
  void for_each_block(BlockId first, std::size_t count, Visit visit) const {
    if (count == 0) return;
    const Span* span = &blocks_.span_of(first);
    for (unsigned cell = span->allocated.nth(first - span->first_id); count > 0; ++span, cell = 0) {
      for (const unsigned end = span->cell_count(); cell < end && count > 0; ++cell) {
        if (!span->allocated.contains(cell)) continue;
        visit(*span, span->cell_address(cell));
        --count;
      }
    }
  }

  template <typename Visit>
  void for_each_reference(const Span& span, Address address, MemoryCache& memory,
                          std::vector<AddressRange>& runs, Visit visit) const {
    const auto follow = [&](Address slot, Address value) {
      const BlockId to = blocks_.resolve(value);
      if (to != kNoBlock) visit(slot, value, to);
    };
    if (tag_of(span.descriptor) == DescriptorTag::kLength) {
      memory.for_each_word({address, address + std::min(span.descriptor, span.cell_bytes)}, follow);
      return;
    }
    descriptors_.scanned_words({address, address + span.cell_bytes}, span.descriptor, memory, runs);
    for (const AddressRange run : runs) memory.for_each_word(run, follow);
  }

  // The marker puts a free page on its black list when it meets a word that points there.
  void find_false_pointers(std::vector<PageUse::FalsePointer>& found) const {
    constexpr std::size_t kMost = 1 << 20;
    const std::vector<AddressRange>& pages = blocks_.extents();
    if (pages.empty()) return;
    const AddressRange whole{pages.front().begin, pages.back().end};
    MemoryCache memory(library_.target);
    const auto search = [&](AddressRange range, BlockId holder) {
      memory.for_each_word(range, [&](Address slot, Address value) {
        if (!whole.contains(value) || blocks_.span_at(value) != nullptr) return;
        const auto run = std::ranges::upper_bound(pages, value, {}, &AddressRange::end);
        if (run->contains(value) && found.size() < kMost) found.push_back({holder, slot, value});
      });
    };
    // The library's own variables list its free pages, and count for nothing.
    const bool is_in_program = library_.symbols.module_at(library_.arrays.begin)->is_program;
    for (const AddressRange range :
         is_in_program ? globals_ : subtract_ranges(globals_, library_.data)) {
      search(range, kNoBlock);
    }
    for (const KnownThread& known : threads_) {
      for (const AddressRange range : known.thread.live_stacks) search(range, kNoBlock);
    }
    std::vector<AddressRange> runs;
    BlockId id = 0;
    for_each_block(0, blocks_.count(), [&](const Span& span, Address address) {
      descriptors_.scanned_words({address, address + span.cell_bytes}, span.descriptor, memory,
                                 runs);
      for (const AddressRange run : runs) search(run, id);
      if (span.large() || id % 4096 == 0) {
        progress_.step("looking for false pointers", double(id) / blocks_.count());
      }
      ++id;
    });
  }

  void note_missing_pages() {
    std::vector<AddressRange> used;
    for (const Span& span : blocks_.spans()) used.push_back(span.range());
    if (auto missing = describe_missing_heap(library_.target, std::move(used))) {
      library_.blind_spots.push_back(std::move(*missing));
    }
  }

  void remove_free_cells(const std::vector<ThreadRecord>& records, Progress& progress) {
    MemoryCache memory(library_.target, kPageBytes);
    for (unsigned kind = 0; kind < library_.kinds.size(); ++kind) {
      progress.step("reading free lists", double(kind) / double(library_.kinds.size()));
      for (std::size_t granules = 1; granules < kFreeListsPerKind; ++granules) {
        const Address head = library_.kinds[kind].free_lists + granules * kWordBytes;
        blocks_.remove_free_list(memory.word(head).value_or(0), kind, memory);
      }
    }
    for (const ThreadRecord& record : records) {
      if (record.finished) continue;
      for (const ThreadFreeList& list : record.free_lists) {
        thread_free_bytes_ += blocks_.remove_free_list(list.head, list.kind, memory);
      }
    }
  }

  std::vector<AddressRange> global_data() {
    std::vector<AddressRange> ranges = library_.added_roots;
    if (library_.scans_modules) {
      for (const ModuleLayout& module : library_.symbols.module_layouts()) {
        ranges.insert(ranges.end(), module.data.begin(), module.data.end());
        if (!module.range.empty()) continue;
        library_.blind_spots.push_back("the global data of " + module.name + " cannot be found");
      }
    }
    return subtract_ranges(std::move(ranges), library_.exclusions);
  }

  void find_roots(const std::vector<ThreadRecord>& records) {
    RootFinder finder(library_.target, roots_);
    const RootFinder::Resolve in_data = [&](Address value) { return blocks_.resolve(value); };
    const RootFinder::Resolve on_stack = [&](Address value) {
      return blocks_.resolve_on_stack(value);
    };
    globals_ = global_data();
    for (const AddressRange range : globals_) finder.add_range(range, {}, in_data);
    for (const KnownThread& known : threads_) {
      const std::uint64_t os_id = known.thread.os_id;
      for (const AddressRange range : known.thread.live_stacks) {
        finder.add_range(range, {.kind = RootKind::kStack, .thread = os_id}, on_stack);
      }
      if (known.scans_registers) finder.add_registers(os_id, known.in_target->registers, on_stack);
    }
    for (const ThreadRecord& record : records) {
      finalization_.own_blocks.emplace(blocks_.find(record.address), "GC_thread");
      if (any_contains(globals_, record.slot) || blocks_.find(record.slot) != kNoBlock) continue;
      finder.add_value(record.slot, record.address, {.exact = true}, in_data);
    }
    add_library_roots(finder, in_data);
    add_roots_by_kind();
    for (std::string& gap : finder.blind_spots()) library_.blind_spots.push_back(std::move(gap));
  }

  // The library leaves its own tables out of the global data that it scans, and marks these blocks
  // explicitly instead.
  void add_library_roots(RootFinder& finder, const RootFinder::Resolve& resolve) {
    const auto add = [&](Address value, RootKind kind, std::string_view detail) {
      finder.add_value(0, value, {.kind = kind, .exact = true, .detail = detail}, resolve);
    };
    add(library_.finalizers.buckets, RootKind::kFinalizer, "Boehm GC's table of finalizers");
    add(library_.finalizer_queue, RootKind::kFinalizer, "waiting for its finalizer");
    add(library_.short_links.buckets, RootKind::kRetained, "Boehm GC's disappearing links");
    add(library_.long_links.buckets, RootKind::kRetained, "Boehm GC's disappearing links");
    add(library_.extended_descriptors, RootKind::kRetained, "Boehm GC's type descriptors");
    for (const Kind& kind : library_.kinds) {
      add(kind.free_lists, RootKind::kRetained, "Boehm GC's free lists");
      finalization_.own_blocks.emplace(blocks_.find(kind.free_lists), "GC_free_lists");
    }
    finalization_.own_blocks.emplace(blocks_.find(library_.extended_descriptors), "GC_descriptors");
    const Address toggles = library_.toggle_references;
    const BlockId array = blocks_.find(toggles);
    if (array == kNoBlock || library_.toggle_reference_count == 0) return;
    add(toggles, RootKind::kRetained, "Boehm GC's toggle references");
    if (blocks_.span_of(array).descriptor != 0) return;  // This version scans the array.
    const std::uint64_t count =
        std::min(library_.toggle_reference_count, blocks_.span_of(array).cell_bytes / kWordBytes);
    // A weak toggle reference is stored complemented, so only the strong ones resolve to a block.
    finder.add_range({toggles, toggles + count * kWordBytes},
                     {.kind = RootKind::kRetained, .exact = true, .detail = "toggle reference"},
                     resolve);
  }

  void add_roots_by_kind() {
    MemoryCache memory(library_.target);
    std::vector<AddressRange> runs;
    for (const Span& span : blocks_.spans()) {
      if (!is_uncollectable(span.kind) && !span.marks_from_dead_cells) continue;
      BlockId id = span.first_id;
      for_each_block(id, span.allocated.count(), [&](const Span&, Address address) {
        if (is_uncollectable(span.kind)) {
          roots_.push_back({RootKind::kRetained, true, id++, 0, address, 0, "uncollectable"});
          return;
        }
        for_each_reference(span, address, memory, runs,
                           [&](Address slot, Address value, BlockId to) {
                             roots_.push_back({RootKind::kFinalizer, false, to, slot, value, 0,
                                               "kept for a disclaim procedure"});
                           });
      });
    }
  }

  std::string function_name(Address address) const {
    const std::optional<Symbol> symbol = library_.symbols.containing(address);
    if (symbol) return symbol->name;
    const Region* region = region_containing(library_.target, address);
    if (region == nullptr || region->name.empty()) return hex(address);
    return "in " + region->name.substr(region->name.rfind('/') + 1);
  }

  void find_marking_code() {
    if (const Address callback = library_.root_callback; callback != 0) {
      marking_code_.push_back(
          {callback, 0,
           fmt::format(
               "the program gives Boehm GC roots from a callback ({}), which cannot be run here",
               function_name(callback))});
    }
    std::set<std::pair<Address, std::uint64_t>> seen;
    for (const Span& span : blocks_.spans()) {
      if (!descriptors_.may_call_program(span.descriptor) || span.allocated.count() == 0) continue;
      const Address procedure = descriptors_.program_procedure(span.descriptor);
      if (!seen.emplace(procedure, span.cell_bytes).second) continue;
      marking_code_.push_back(
          {procedure, span.cell_bytes,
           fmt::format("the program marks some blocks with a mark procedure ({}), which cannot be "
                       "run here",
                       function_name(procedure))});
    }
  }

  // The first five figures are those of GC_get_heap_usage_safe().
  void describe_zone() {
    const std::uint64_t since = library_.bytes_allocated_since_collection;
    zones_.push_back(
        {.name = library_.file_name,
         .mode = library_.name + (library_.all_interior_pointers ? "" : ", no interior pointers"),
         .phase = blocks_.includes_dead_cells() ? "marking" : "idle",
         .figures = {{"heap_bytes", library_.heap_bytes - blocks_.unmapped_bytes()},
                     {"free_page_bytes", blocks_.free_bytes()},
                     {"unmapped_bytes", blocks_.unmapped_bytes()},
                     {"allocated_since_collection_bytes", since},
                     {"allocated_bytes", library_.bytes_allocated_before_collection + since},
                     {"live_at_last_collection_bytes", library_.bytes_live_at_collection},
                     {"thread_free_list_bytes", thread_free_bytes_},
                     {"collections", library_.collections},
                     {"finalizers", library_.finalizers.entries},
                     {"disappearing_links", finalization_.links.size()}}});
    std::vector<Figure>& figures = zones_.back().figures;
    // In incremental mode some collections are partial, and the library does not count which.
    if (!library_.is_incremental) figures.push_back({"full_collections", library_.collections});
    if (library_.disable_count != 0) figures.push_back({"disable_count", library_.disable_count});
  }

  Progress& progress_;
  Library library_;
  BlockTable blocks_;
  Descriptors descriptors_;
  Finalization finalization_;
  std::vector<KnownThread> threads_;
  std::vector<Address> exited_threads_;
  std::vector<AddressRange> globals_;
  std::vector<Root> roots_;
  std::vector<MarkingCode> marking_code_;
  std::vector<Zone> zones_;
  std::uint64_t thread_free_bytes_ = 0;

  mutable std::mutex memory_mutex_;
  mutable MemoryCache memory_;  // For questions about one block.
};

}  // namespace

std::unique_ptr<Heap> open_heap(const Target& target, const Symbols& symbols, Progress& progress) {
  const std::optional<Symbol> arrays = symbols.find("GC_arrays");
  if (!arrays) return nullptr;
  return std::make_unique<BoehmHeap>(target, symbols, *arrays, progress);
}

}  // namespace inspector::boehm
