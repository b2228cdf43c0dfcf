#include "debugger/analysis/memory_account.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "debugger/analysis/counted_pages.h"
#include "debugger/analysis/false_pointers.h"
#include "debugger/analysis/owned_malloc.h"
#include "debugger/heap/malloc/malloc_heap.h"
#include "debugger/heap/memory_cache.h"
#include "debugger/support/address_ranges.h"
#include "debugger/support/file.h"
#include "debugger/target/residency.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {
namespace {

constexpr std::size_t kFewRows = 3;

class Accountant {
 public:
  explicit Accountant(Session& session)
      : session_(session),
        target_(session.unwatched_target()),
        // Before anything else, because our own reads bring pages of the program's files in.
        residency_(read_residency(target_, session.progress())),
        heap_(session.heap()),
        view_(session.view()) {
    heap_.describe_pages(use_);
  }

  MemoryAccount take() {
    const std::vector<AddressRange> stacks = find_stacks();
    const CountedPages pages(residency_ ? residency_->pages : guess_pages(stacks));
    count_spans(pages);
    MemoryAccount& account = account_;
    const std::uint64_t in_spans = account.total();
    account[MemoryPart::kFreePages] = std::max(claim(pages, use_.pages), in_spans) - in_spans;
    account[MemoryPart::kMetadata] = claim(pages, heap_.collector_memory());
    account[MemoryPart::kStacks] = claim(pages, stacks);
    count_malloc(pages);
    list_other_mappings(pages);
    const std::uint64_t whole = residency_ ? residency_->resident_bytes : pages.bytes();
    account[MemoryPart::kOther] = std::max(whole, account.total()) - account.total();
    if (residency_) {
      account.resident_bytes = residency_->resident_bytes;
      account.swapped_bytes = residency_->swapped_bytes;
    }
    list_size_classes();
    account.false_pointers = explain_false_pointers(view_, use_);
    account.has_libauto_api = heap_.capabilities().has_libauto_api;
    for (const Zone& zone : heap_.zones()) {
      account.is_collection_disabled |=
          std::ranges::count(zone.figures, "disable_count", &Figure::key) != 0;
    }
    return std::move(account);
  }

 private:
  struct Class {
    SizeClass totals;
    std::vector<std::pair<std::uint64_t, const PageUse::Span*>> by_free_bytes;
  };

  // Counts the pages in `ranges` that no earlier part has claimed.
  std::uint64_t claim(const CountedPages& pages, const std::vector<AddressRange>& ranges) {
    const std::uint64_t bytes = pages.bytes_in(subtract_ranges(ranges, claimed_));
    claimed_.insert(claimed_.end(), ranges.begin(), ranges.end());
    return bytes;
  }

  std::vector<AddressRange> find_stacks() {
    std::vector<AddressRange> stacks;
    std::map<std::uint64_t, AddressRange> known;
    for (const HeapThread& thread : heap_.threads()) known[thread.os_id] = thread.stack;
    for (const Thread& thread : target_.threads()) {
      const Address top = find_stack_pointer(thread.registers).value_or(0);
      const Region* region = region_containing(target_, top);
      const AddressRange recorded = known[thread.os_id];
      // The main thread's stack could grow that far, but other mappings may lie there now.
      const bool takes_region =
          region != nullptr && (recorded.empty() || region->name == "[stack]");
      stacks.push_back(takes_region ? region->range : recorded);
    }
    account_.thread_count = stacks.size();
    for (const Registrations::Range& registered : heap_.registrations().ranges) {
      if (registered.kind == "fiber_stack") stacks.push_back(registered.range);
    }
    return stacks;
  }

  // Stacks are mostly untouched, and a thousand of them would take long to read.
  std::vector<AddressRange> guess_pages(std::vector<AddressRange> left_out) {
    std::vector<AddressRange> pages;
    for (const PageUse::Span& span : use_.spans) pages.push_back(span.range);
    for (const HeapThread& thread : heap_.threads()) {
      pages.insert(pages.end(), thread.live_stacks.begin(), thread.live_stacks.end());
    }
    left_out.insert(left_out.end(), pages.begin(), pages.end());
    for (const AddressRange run : find_written_pages(target_, left_out, session_.progress())) {
      pages.push_back(run);
    }
    return pages;
  }

  void count_spans(const CountedPages& pages) {
    const bool is_certain = view_.certainty().blind_spots.empty();
    const Reachability& reachability = view_.reachability();
    for (const PageUse::Span& span : use_.spans) {
      if (const std::size_t done = &span - use_.spans.data(); done % 1024 == 0) {
        session_.progress().step("going through the pages", double(done) / use_.spans.size());
      }
      const std::uint64_t counted = pages.bytes_in(span.range);
      const bool needs_extents = span.cell_bytes == 0 || counted != span.range.size();
      std::uint64_t free = counted;
      for (BlockId id = span.first_block; id < span.first_block + span.block_count; ++id) {
        const std::uint64_t bytes =
            needs_extents ? pages.bytes_in(heap_.extent(id)) : span.cell_bytes;
        const bool is_live = !is_certain || reachability.reachable(id);
        account_[is_live ? MemoryPart::kLive : MemoryPart::kGarbage] += bytes;
        free -= bytes;
      }
      account_[MemoryPart::kFragmentation] += free;
      Class& size_class = classes_[span.cell_bytes];
      size_class.totals.cell_bytes = span.cell_bytes;
      size_class.totals.page_bytes += counted;
      size_class.totals.free_bytes += free;
      if (free != 0) size_class.by_free_bytes.emplace_back(free, &span);
    }
  }

  void count_malloc(const CountedPages& pages) {
    const std::vector<AddressRange> not_mallocs = heap_.collector_memory();
    const MallocHeap malloc =
        read_malloc_heap(target_, session_.symbols(), not_mallocs, session_.progress());
    account_[MemoryPart::kMalloc] = claim(pages, malloc.memory);
    std::uint64_t in_use = 0;
    for (ChunkId chunk = 0; chunk < malloc.chunks.count(); ++chunk) {
      in_use += pages.bytes_in(malloc.chunks.extent(chunk));
    }
    // A chunk that serves as a stack counts among the stacks.
    account_.malloc_in_use_bytes = std::min(in_use, account_[MemoryPart::kMalloc]);
    account_.malloc_shortfall = malloc.shortfall;
    if (const auto owned = find_owned_malloc(view_)) account_.malloc_owned_bytes = owned->bytes;
  }

  void list_other_mappings(const CountedPages& pages) {
    const CountedPages taken(claimed_);
    std::map<std::string, std::uint64_t> by_name;
    for (const Region& region : target_.regions()) {
      if (pages.bytes_in(region.range) == 0 || taken.bytes_in(region.range) == region.range.size())
        continue;
      const ModuleLayout* module = session_.symbols().module_at(region.range.begin);
      const std::string name = module != nullptr      ? module->name
                               : !region.name.empty() ? file_name_of(region.name)
                                                      : "anonymous memory";
      by_name[name] += taken.bytes_in(region.range) == 0
                           ? pages.bytes_in(region.range)
                           : pages.bytes_in(subtract_ranges({region.range}, claimed_));
    }
    std::vector<MemoryAccount::Mapping>& other = account_.other;
    for (const auto& [name, bytes] : by_name) {
      if (bytes != 0) other.push_back({name, bytes});
    }
    std::ranges::stable_sort(other, std::greater(), &MemoryAccount::Mapping::bytes);
    other.resize(std::min(other.size(), kFewRows));
  }

  // Nearly full pages pin little, however many blocks they have. So we blame the blocks in the
  // emptiest pages, taking pages until they explain most of the class's free bytes.
  void find_pins(Class& size_class) {
    SizeClass& totals = size_class.totals;
    std::ranges::stable_sort(size_class.by_free_bytes,
                             [](const auto& a, const auto& b) { return a.first > b.first; });
    FlatArray<BlockId> pinning;
    std::uint64_t explained = 0;
    for (const auto& [free, span] : size_class.by_free_bytes) {
      if (explained >= totals.free_bytes - totals.free_bytes / 10) break;
      explained += free;
      for (BlockId id = span->first_block; id < span->first_block + span->block_count; ++id) {
        if (view_.reachability().reachable(id)) pinning.push_back(id);
      }
    }
    Census census = take_census(view_, pinning);
    census.types.resize(std::min(census.types.size(), kFewRows));
    census.paths.resize(std::min(census.paths.size(), kFewRows));
    totals.pinning_types = std::move(census.types);
    for (const CensusRow& row : census.paths) {
      totals.pins.push_back({row.label, row.amount.count, heap_.extent(row.example).begin});
    }
  }

  void list_size_classes() {
    constexpr std::uint64_t kFairShare = 20;
    for (auto& [cell_bytes, size_class] : classes_) {
      const std::uint64_t free = size_class.totals.free_bytes;
      if (free == 0) continue;
      if (cell_bytes != 0 && free >= account_.total() / kFairShare) find_pins(size_class);
      account_.size_classes.push_back(std::move(size_class.totals));
    }
    std::ranges::stable_sort(account_.size_classes, std::greater(), &SizeClass::free_bytes);
  }

  Session& session_;
  const Target& target_;
  std::optional<Residency> residency_;
  const Heap& heap_;
  View& view_;
  PageUse use_;
  std::vector<AddressRange> claimed_;
  std::map<std::uint64_t, Class> classes_;  // By the size of their cells.
  MemoryAccount account_;
};

}  // namespace

std::uint64_t MemoryAccount::total() const {
  return std::accumulate(parts.begin(), parts.end(), std::uint64_t{0});
}

MemoryPart MemoryAccount::largest() const {
  return static_cast<MemoryPart>(std::ranges::max_element(parts) - parts.begin());
}

MemoryAccount take_memory_account(Session& session) { return Accountant(session).take(); }

}  // namespace inspector
