#include "libauto/threads/obstacles.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "libauto/os/log.h"
#include "libauto/os/proc_files.h"
#include "libauto/os/published.h"
#include "libauto/threads/monitor.h"

namespace libauto {
namespace {

// Reads /proc/self/task/ID/FILE.
void read_task_file(const Thread& thread, const char* file, std::span<char> text) {
  char path[64];
  std::snprintf(path, sizeof path, "/proc/self/task/%lu/%s", thread.os_id, file);
  read_proc_file(path, text);
}

// What follows a label in a status file, or null.
const char* field(const char* status, const char* label) {
  const char* found = std::strstr(status, label);
  return found != nullptr ? found + std::strlen(label) : nullptr;
}

bool has_stop_signal(const char* mask) {
  return (std::strtoull(mask, nullptr, 16) >> (published.stop_signal - 1) & 1) != 0;
}

}  // namespace

const char* find_obstacle_in_thread(const Thread& thread) {
  char status[2048];
  read_task_file(thread, "status", status);
  const char* state = field(status, "\nState:\t");
  const char* pending = field(status, "\nSigPnd:\t");
  const char* blocked = field(status, "\nSigBlk:\t");
  if (state == nullptr || pending == nullptr || blocked == nullptr) return nullptr;
  if (has_stop_signal(blocked)) return "it keeps that signal blocked";
  if (*state != 'S') return nullptr;  // Running, in the kernel, or held by a debugger.
  if (peek(thread.activity) != format::kIdle) {
    // A Busy section may wait for another one, but never for a monitor that the pause holds.
    const auto* awaited = pointer_to<const Monitor>(peek(thread.waiting_for));
    return awaited == nullptr || awaited->is_held_by_caller()
               ? "it sleeps in a signal handler that interrupted an allocation or a barrier"
               : nullptr;
  }
  return has_stop_signal(pending) ? nullptr : "it took that signal itself, as sigwait does";
}

bool is_runnable(const Thread& thread) {
  char status[256];
  read_task_file(thread, "status", status);
  const char* state = field(status, "\nState:\t");
  return state != nullptr && *state == 'R';
}

void report_unstopped(const Thread& thread, const char* obstacle) {
  char name[32];
  read_task_file(thread, "comm", name);
  name[std::strcspn(name, "\n")] = '\0';
  log_line("thread %lu \"%s\" did not stop for signal %u: %s. Nothing is collected until it does",
           thread.os_id, name, published.stop_signal, obstacle);
}

}  // namespace libauto
