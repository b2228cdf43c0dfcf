// What `watch` needs a debugger for. Whenever the program stops in one of these two ways, the
// debugger runs `gc watch --stopped` for the thread that did.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "debugger/heap/freed_block.h"

namespace inspector {

// A watch on a collector that knows nothing of it. By the time it fires the block is gone, so its
// name is kept here.
struct MarkWatch {
  AddressRange extent;
  std::string title;
  MarkPlace place;
};

class Stopper {
 public:
  virtual ~Stopper() = default;

  // Replaces our breakpoint with one on this function, or with none if the name is empty.
  virtual void stop_in(const std::string& function) = 0;
  // Replaces our watchpoint. All of the places have the same counter.
  virtual void stop_when_unmarked(std::span<const MarkPlace> places) = 0;
  // Those of the present process.
  virtual std::vector<MarkWatch>& mark_watches() = 0;

  virtual std::uint64_t selected_thread() = 0;  // OS id.
  // Selects a frame of that thread, and shows its line.
  virtual void show_frame(std::uint32_t number) = 0;
};

}  // namespace inspector
