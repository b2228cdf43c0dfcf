// The roots and references that only the program's own code can find. It *pushes* them from the
// zone's root callback, and from the mark procedures of blocks.
//
// That code runs only in pauses, on the thread that collects. It may read any memory, and no write
// there is tracked. So a pause that marks on from earlier marks calls all of it again.
//
// An inspector cannot run that code, so each push is also recorded in the published format.
#pragma once

#include "libauto/collect/marker.h"
#include "libauto/heap/table.h"

namespace libauto {

class Pushes {
 public:
  // `marker` is that of the thread that collects.
  Pushes(Zone& zone, format::ZoneRecord& record, Marker& marker)
      : zone_(zone), marker_(marker), entries_(record.pushes) {}

  bool has_root_callback() const { return root_callback() != nullptr; }

  // A pause calls this before it marks any other root. `has_earlier_marks` says that blocks are
  // marked already. Returns how many bytes of ranges were pushed.
  std::size_t begin_pause(bool has_earlier_marks);
  void call_for_roots(void (*code)()) {
    call(0, {}, [&] { code(); });
  }
  // For any marker in a pause. A helper thread leaves the block to call_deferred_procedures().
  void call_or_defer_procedure(const Cell& block);
  // Returns whether there were any.
  bool call_deferred_procedures();
  // What the procedure pushes into `ignored` is not marked.
  void call_procedure(const Cell& block, Range ignored = {});
  void marking_ended();
  std::size_t procedure_calls() const { return procedure_calls_; }  // In this pause.

  // For the program's code. These do nothing unless the calling thread is in one of those calls.
  void push(Address value, Address slot);
  void push(Range range);
  void keep_unscanned(Address value);

  // The blocks that this pause has marked without scanning them.
  void for_each_unscanned_block(FunctionRef<void(const Cell&)> visit) const;

 private:
  using RootCallback = void (*)();

  RootCallback root_callback() const;
  // An exception would leave marking half done, so it ends the process.
  void call(Address holder, Range ignored, FunctionRef<void()> code) noexcept;
  bool is_in_call() const { return has_stopped_world() && is_calling_; }

  Zone& zone_;
  Marker& marker_;
  Table<format::PushEntry> entries_;
  std::size_t most_entries_ = 0;
  bool has_dropped_entries_ = false;
  std::size_t range_bytes_ = 0;
  std::size_t procedure_calls_ = 0;
  Vector<Address> deferred_;  // Under the mark pool's monitor.

  bool is_calling_ = false;
  Address holder_ = 0;
  Range ignored_;
};

}  // namespace libauto
