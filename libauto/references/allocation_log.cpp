#include "libauto/references/allocation_log.h"

#include <fcntl.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "libauto/heap/arena.h"
#include "libauto/heap/table.h"
#include "libauto/os/log.h"

namespace libauto {

constinit Monitor log_monitor("allocation log");

namespace {

using Frames = std::array<Address, format::kMaxSiteDepth>;

struct Page : format::LogPage {
  std::uint64_t written;  // How many entries are in the file.
};

struct Sites {
  Table<format::SiteEntry> table{published.sites};
  Map<Frames, std::uint32_t> numbers;
};

// All under log_monitor.
Sites* sites;
std::uint64_t pages_begun;
std::uint64_t pages_handed_on;
int file = -1;

Frames unwind_from(Address return_address, unsigned depth) {
  struct Walk {
    Frames frames;
    unsigned depth;
    unsigned found = 0;
  } walk{{return_address}, depth};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* erased) {
        Walk& state = *static_cast<Walk*>(erased);
        const Address address = _Unwind_GetIP(context);
        if (state.found > 0 || address == state.frames[0]) state.frames[state.found++] = address;
        return state.found < state.depth ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  return walk.frames;
}

std::uint32_t number_site(const Frames& frames) {
  const DataLock lock(log_monitor);
  if (sites == nullptr) sites = make_metadata<Sites>();
  std::uint32_t& number = sites->numbers[frames];
  if (number == 0) {
    format::SiteEntry entry;
    std::copy(frames.begin(), frames.end(), entry.frames);
    number = 1 + sites->table.add(entry);
  }
  return number;
}

void close_file() {
  if (file >= 0) close(std::exchange(file, -1));
}

// A line for each entry: thread, block, size, return addresses.
void write_to_file(Page& page) {
  const std::uint64_t count = load(page.count);
  constexpr std::size_t kLongestLine = 256;
  char text[4096];
  std::size_t length = 0;
  for (std::uint64_t index = page.written; index < count && file >= 0; ++index) {
    const format::LogEntry& entry = page.entries[index];
    length += std::snprintf(text + length, sizeof text - length, "%lu %#lx %lu", page.thread,
                            entry.block, entry.size);
    for (const Address frame : sites->table[entry.site - 1].frames) {
      if (frame != 0) length += std::snprintf(text + length, sizeof text - length, " %#lx", frame);
    }
    text[length++] = '\n';
    if (index + 1 < count && length + kLongestLine < sizeof text) continue;
    if (!write_all(file, text, std::exchange(length, 0))) {
      log_line("cannot write the allocation log file, and have closed it: %m");
      close_file();
    }
  }
  page.written = count;
}

Page* begin_page(Thread& thread) {
  hand_on_log_page(thread);
  const DataLock lock(log_monitor);
  Page* page = make_metadata<Page>();
  page->thread = thread.os_id;
  page->sequence = ++pages_begun;
  publish(thread.log_page, address_of(page));
  return page;
}

}  // namespace

void set_log_depth(unsigned depth) {
  poke(published.log_switch.depth, std::min(depth, format::kMaxSiteDepth));
  poke(published.log_switch.fast_path_limit, depth == 0 ? format::kFastPathLimit : 0);
}

bool set_log_file(const char* path) {
  const int opened =
      path == nullptr ? -1 : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (path != nullptr && opened < 0) return false;
  flush_log_file();
  const DataLock lock(log_monitor);
  close_file();
  file = opened;
  return true;
}

std::uint32_t current_site(Thread& thread, Address return_address) {
  const unsigned depth = std::min(peek(published.log_switch.depth), format::kMaxSiteDepth);
  if (depth == 0 || return_address == 0 || !commit_block_sites()) return 0;
  if (depth > 1) return number_site(unwind_from(return_address, depth));
  if (thread.cached_site_address != return_address) {
    thread.cached_site = number_site({return_address});
    thread.cached_site_address = return_address;
  }
  return thread.cached_site;
}

void log_allocation(Thread& thread, std::uint32_t zone_number, Address block, std::size_t size,
                    std::uint32_t site) {
  const std::size_t granule = (block - published.arena.base) / format::kGranuleBytes;
  pointer_to<std::uint32_t>(published.arena.block_sites)[granule] = site;
  auto* page = pointer_to<Page>(thread.log_page);
  if (page == nullptr || page->count == format::kLogPageEntries) page = begin_page(thread);
  page->entries[page->count] = {block, size, site, zone_number};
  publish(page->count, page->count + 1);
}

void hand_on_log_page(Thread& thread) {
  if (thread.log_page == 0) return;
  const DataLock lock(log_monitor);
  write_to_file(*pointer_to<Page>(thread.log_page));
  Address& place = published.log_history[pages_handed_on++ % format::kLogHistoryPages];
  const Address oldest = place;
  publish(place, thread.log_page);
  publish(thread.log_page, 0);
  if (oldest == 0) return;
  ++published.log_pages_dropped;
  destroy_metadata(pointer_to<Page>(oldest));
}

void flush_log_file() {
  const Lock registry(thread_registry);
  const DataLock lock(log_monitor);
  for_each_thread([](Thread& thread) {
    if (thread.log_page != 0) write_to_file(*pointer_to<Page>(thread.log_page));
  });
}

void stop_log_file_in_child() { close_file(); }

}  // namespace libauto
