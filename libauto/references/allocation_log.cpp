#include "libauto/references/allocation_log.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "libauto/heap/arena.h"
#include "libauto/heap/metadata.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"

namespace libauto {

constinit Monitor log_monitor("allocation log");

namespace {

struct Page : format::LogPage {
  std::uint64_t written;  // How many entries are in the file.
};

// All under log_monitor.
std::uint64_t pages_begun;
std::uint64_t pages_handed_on;
Page* unused_page;  // The last to drop out of the history.
int file = -1;

// This runs in a Busy section, so it avoids close(), which is a cancellation point.
void close_file() {
  if (file >= 0) syscall(SYS_close, file);
  poke(file, -1);
}

// A line for each entry: thread, block, size, return addresses.
void write_to_file(Page& page) {
  LIBAUTO_ASSERT(log_monitor.is_held_by_caller());
  const std::uint64_t count = load(page.count);
  constexpr std::size_t kLongestLine = 256;
  char text[4096];
  std::size_t length = 0;
  for (std::uint64_t index = page.written; index < count && file >= 0; ++index) {
    const format::LogEntry& entry = page.entries[index];
    length += std::snprintf(text + length, sizeof text - length, "%lu %#lx %lu", page.thread,
                            entry.block, entry.size);
    for (const Address frame : site_numbered(entry.site).frames) {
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

}  // namespace

format::LogPage* begin_log_page(Thread& thread) {
  hand_on_log_page(thread);
  const DataLock lock(log_monitor);
  Page* page = unused_page != nullptr ? std::exchange(unused_page, nullptr) : make_metadata<Page>();
  page->thread = thread.os_id;
  page->sequence = ++pages_begun;
  page->count = page->written = 0;
  publish(thread.log_page, address_of(page));
  return page;
}

void set_log_depth(unsigned depth) {
  poke(published.log_switch.depth, std::min(depth, format::kMaxSiteDepth));
  poke(published.log_switch.fast_path_limit, depth == 0 ? format::kFastPathLimit : 0);
}

bool set_log_file(const char* path) {
  const CancellationHeldOff uncancellable;
  const int opened =
      path == nullptr ? -1 : open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (path != nullptr && opened < 0) return false;
  flush_log_file();
  const DataLock lock(log_monitor);
  close_file();
  poke(file, opened);
  return true;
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
  if (Page* extra = std::exchange(unused_page, pointer_to<Page>(oldest))) destroy_metadata(extra);
}

void flush_log_file() {
  if (peek(file) < 0) return;
  const Lock registry(thread_registry);
  const DataLock lock(log_monitor);
  for_each_thread([](Thread& thread) {
    if (thread.log_page != 0) write_to_file(*pointer_to<Page>(thread.log_page));
  });
}

void stop_log_file_in_child() { close_file(); }

}  // namespace libauto
