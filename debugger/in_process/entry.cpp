#include "debugger/in_process/entry.h"

#include <alloca.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/support/write_all.h"

namespace inspector {
namespace {

using namespace std::string_view_literals;

[[gnu::noinline, gnu::no_sanitize_address]] void wipe_dead_stack(AddressRange stack) {
  constexpr std::uint64_t kDeepestUseBytes = 128 << 10;
  constexpr std::uint64_t kSignalFrameBytes = 32 << 10;
  const Address here = address_of(__builtin_frame_address(0));
  if (!stack.contains(here) || here - stack.begin <= kSignalFrameBytes) return;
  const std::size_t bytes = std::min(kDeepestUseBytes, here - stack.begin - kSignalFrameBytes);
  explicit_bzero(alloca(bytes), bytes);
}

[[gnu::noinline]] bool try_work(std::string_view call, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    complain(call, "out of memory");
  } catch (const std::exception& error) {
    complain(call, error.what());
  }
  return false;
}

}  // namespace

bool answer_or_complain(std::string_view call, const std::function<void()>& work) noexcept {
  const int earlier_error = errno;
  const bool answered = try_work(call, work);
  if (answered) wipe_dead_stack(own_stack());
  errno = earlier_error;
  return answered;
}

// It uses neither malloc nor stdio, because a stopped thread may hold their locks.
void complain(std::string_view call, std::string_view message) {
  char line[1024];
  std::size_t length = 0;
  for (const std::string_view part : {"libauto: "sv, call, ": "sv, message}) {
    length += part.copy(line + length, sizeof line - 1 - length);
  }
  line[length++] = '\n';
  write_all(STDERR_FILENO, {line, line + length});
}

AddressRange own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return {address_of(lowest), address_of(lowest) + bytes};
}

const auto_heap::LibautoHeap& libauto_heap_of(Session& session) {
  const auto_heap::LibautoHeap* heap = auto_heap::as_libauto(session.heap());
  if (heap == nullptr) throw Error("this process's heap is not libauto's");
  return *heap;
}

std::uint32_t zone_index(const auto_heap::LibautoHeap& heap, auto_zone_t* zone) {
  const std::vector<auto_heap::ZoneTables>& zones = heap.collector().zones();
  for (std::uint32_t index = 0; index < zones.size(); ++index) {
    if (zones[index].address == address_of(zone)) return index;
  }
  throw Error(hex(address_of(zone)) + " is not a zone");
}

}  // namespace inspector
