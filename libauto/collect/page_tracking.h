// Concurrent marking for a zone without barriers. The kernel says which pages the program has
// written, and the marked blocks on those pages are scanned again.
//
// Why this loses no block. Marking ends in a pause that marks all the roots anew. So it is enough
// that by then each marked block has been scanned after the last write to it.
//
//  - No block is scanned until the zone's pages are protected. A page that the zone gains later is
//    either protected too, or counts as written.
//  - A page is always protected *before* its blocks are scanned again. A write therefore either
//    comes before that scan, or makes the page written once more.
//  - A block that is unmarked when its page is looked at can only be marked later. It is then
//    scanned whole, and any later write is to a page that is protected or counts as written.
//  - A cell becomes a block before any pointer to it is stored, so no scan passes over such a
//    pointer. A cell that the program frees meanwhile is not used again, so no mark is lost.
//  - The last pause scans the pages that are written then. If the kernel has lost track, that is
//    all of them.
//
// New blocks are born unmarked, since those that live are found from a root or a written page. Most
// die young, so they cost the marker nothing and are freed by this very collection.
//
// The zones share the arena, and looking at a page resets it. So only one zone at a time tracks
// pages. All calls are for the thread that has the scheduler's turn.
#pragma once

#include "libauto/collect/marker.h"
#include "libauto/os/written_pages.h"
#include "libauto/references/scan_rules.h"

namespace libauto {

class PageTracking {
 public:
  PageTracking(Zone& zone, Marker& marker) : zone_(zone), marker_(marker) {}

  // Before the first pause. If it returns false, the collection must mark in that one pause.
  bool begin();
  // From then until release_some() has returned true.
  bool is_on() const { return peek(stage_) != Stage::kOff; }
  bool is_lost() const { return is_lost_; }
  // Whether the program writes pages as fast as they are scanned again. Threads that allocate are
  // then slowed until the last pause. Any thread may ask.
  bool is_outrun() const { return peek(is_outrun_); }
  // Whether even then so much is written that the last pause is nearly as long as a stopped
  // collection.
  bool is_futile() const { return is_futile_; }

  // Each of the next three does about a millisecond of work, and returns whether that was the last.
  // Nothing may be scanned until this one has returned true.
  bool protect_some();
  // Queues written pages for the marker, in rounds over the heap. It is finished when another round
  // would not make the last pause any shorter.
  bool rescan_some();
  // After marking has ended or was abandoned.
  bool release_some();

  // In the pause that may end marking.
  void rescan_all();
  void forget_in_child();

 private:
  enum class Stage : std::uint8_t { kOff, kProtecting, kRescanning, kReleasing };

  void enter(Stage stage);
  void lose_track();
  Range next_own_range(std::size_t most_bytes) const;
  void rescan(Range written);
  void rescan_by_map(const ScanRule& rule, Range block, Range part);

  Zone& zone_;
  Marker& marker_;
  WrittenPages kernel_;
  Stage stage_ = Stage::kOff;
  bool is_lost_ = false;
  bool is_outrun_ = false;
  bool is_futile_ = false;
  Address cursor_ = 0;  // How far the present pass over the arena has come.
  unsigned rounds_ = 0;
  std::size_t written_bytes_ = 0;  // Found so far in this round.
  std::size_t written_bytes_before_ = 0;
  Address last_scanned_whole_ = 0;
};

}  // namespace libauto
