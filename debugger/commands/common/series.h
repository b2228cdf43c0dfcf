// A series of snapshots and the heap that ends it, for diff and report.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/growth.h"
#include "debugger/analysis/view.h"

namespace inspector {

// Replaces each folder by the snapshots in it, in the order of the numbers in their names. Throws
// Error for a folder that has none.
std::vector<std::string> list_snapshots(const std::vector<std::string>& operands);
std::unique_ptr<Session> open_snapshot_session(const std::string& path, Progress& progress);

// It keeps only a census of each heap, so a long series needs no more memory than one snapshot.
class Series {
 public:
  Series(std::vector<std::string> ignored, Progress& progress)
      : ignored_(std::move(ignored)), progress_(progress) {}

  void count_only(const std::string& zone) { zone_ = zone; }
  void add_snapshot(const std::string& path);
  // There must be a snapshot before it. The rows' examples are blocks of `last`.
  Growth end_with(View& last, const std::string& name, std::vector<std::string>& warnings);

 private:
  void add(View& view, const std::string& name);

  std::vector<std::string> ignored_;
  Progress& progress_;
  std::optional<std::string> zone_;
  std::vector<SeriesPoint> points_;
  std::vector<Census> censuses_;
  std::vector<std::string> never_matched_ = ignored_;
  std::vector<std::string> blind_spots_;
};

}  // namespace inspector
