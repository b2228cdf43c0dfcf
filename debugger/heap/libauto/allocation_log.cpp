#include "debugger/heap/libauto/allocation_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

namespace inspector::auto_heap {
namespace {

struct PageHead {
  std::uint64_t thread;
  std::uint64_t sequence;
  std::uint64_t count;
};
static_assert(sizeof(PageHead) == offsetof(format::LogPage, entries));

struct Page {
  PageHead head;
  std::vector<format::LogEntry> entries;
};

std::optional<Page> read_page(const Target& target, Address address) {
  const auto head = target.read_value<PageHead>(address);
  if (!head || head->count > format::kLogPageEntries) return std::nullopt;
  Page page{*head, std::vector<format::LogEntry>(head->count)};
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(page.entries));
  if (target.read(address + sizeof(PageHead), bytes) != bytes.size()) return std::nullopt;
  return page;
}

std::vector<Page> read_pages(const Collector& collector, std::vector<std::string>& warnings) {
  const auto& history = collector.published().log_history;
  std::set<Address> addresses(std::begin(history), std::end(history));
  for (const ThreadEntry& thread : collector.threads()) addresses.insert(thread.record.log_page);
  addresses.erase(0);
  std::vector<Page> pages;
  for (const Address address : addresses) {
    if (std::optional<Page> page = read_page(collector.target(), address)) {
      pages.push_back(std::move(*page));
    } else {
      warnings.push_back(fmt::format("the log page at {} is missing or damaged", hex(address)));
    }
  }
  std::ranges::sort(pages,
                    [](const Page& a, const Page& b) { return a.head.sequence < b.head.sequence; });
  return pages;
}

}  // namespace

AllocationLog read_allocation_log(const LibautoHeap& heap) {
  AllocationLog log;
  for (const Page& page : read_pages(heap.collector(), log.warnings)) {
    for (const format::LogEntry& entry : page.entries) {
      log.allocations.push_back({page.head.thread, entry});
    }
  }
  std::unordered_set<Address> claimed;
  for (auto newest = log.allocations.rbegin(); newest != log.allocations.rend(); ++newest) {
    const format::LogEntry& entry = newest->entry;
    const BlockId id = heap.find(entry.block);
    newest->is_still_there = id != kNoBlock && heap.blocks().cell(id).address == entry.block &&
                             heap.site_of(id) == entry.site && claimed.insert(entry.block).second;
  }
  return log;
}

std::optional<FormerBlock> LibautoHeap::former_block(Address address) const {
  if (collector_.arena().block_sites == 0) return std::nullopt;
  const std::vector<LoggedAllocation> history = read_allocation_log(*this).allocations;
  for (auto newest = history.rbegin(); newest != history.rend(); ++newest) {
    const format::LogEntry& entry = newest->entry;
    // The table of sites never forgets, so it overrules a page that outlasted a later one.
    if (address - entry.block < std::max<std::uint64_t>(entry.size, 1) &&
        last_site_at(entry.block) == entry.site) {
      return FormerBlock{entry.block, entry.size, site_stack(entry.site)};
    }
  }
  Address start = address & ~(format::kGranuleBytes - 1);
  if (const Span* span = blocks_.span_covering(address); span && !last_site_at(start)) {
    start = address - (address - span->address) % span->cell_bytes;
  }
  std::vector<Address> stack = site_stack(last_site_at(start));
  if (stack.empty()) return std::nullopt;
  return FormerBlock{start, std::nullopt, std::move(stack)};
}

}  // namespace inspector::auto_heap
