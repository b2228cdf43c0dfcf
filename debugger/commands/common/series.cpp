#include "debugger/commands/common/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "debugger/analysis/owned_malloc.h"
#include "debugger/commands/common/options.h"
#include "debugger/snapshot/snapshot.h"
#include "debugger/target/residency.h"

namespace inspector {

std::vector<std::string> list_snapshots(const std::vector<std::string>& operands) {
  std::vector<std::string> files;
  for (const std::string& operand : operands) {
    std::error_code error;
    if (!std::filesystem::is_directory(operand, error)) {
      files.push_back(operand);
      continue;
    }
    std::vector<std::string> inside;
    for (const auto& entry : std::filesystem::directory_iterator(operand, error)) {
      // Without the ending, "idle" sorts before "idle.2".
      if (entry.path().extension() == ".snapshot") {
        inside.push_back(entry.path().parent_path() / entry.path().stem());
      }
    }
    if (error) throw Error(fmt::format("cannot read {}: {}", operand, error.message()));
    if (inside.empty()) throw Error(operand + " has no file whose name ends in .snapshot");
    std::ranges::sort(inside, [](const std::string& a, const std::string& b) {
      return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    for (const std::string& stem : inside) files.push_back(stem + ".snapshot");
  }
  return files;
}

std::unique_ptr<Session> open_snapshot_session(const std::string& path, Progress& progress) {
  const Snapshot snapshot = open_snapshot(path, &progress);
  auto session = std::make_unique<Session>(snapshot.heap, snapshot.names);
  session->report_progress_to(&progress);
  return session;
}

void Series::add_snapshot(const std::string& path) {
  const std::unique_ptr<Session> session = open_snapshot_session(path, progress_);
  View view(*session, ignored_);
  add(view, path);
  for (const std::string& blind_spot : view.heap().blind_spots()) {
    blind_spots_.push_back(fmt::format("{} is incomplete: {}", path, blind_spot));
  }
}

void Series::add(View& view, const std::string& name) {
  const SnapshotOrigin* origin = snapshot_origin(view.heap());
  const std::optional<OwnedMalloc> owned = find_owned_malloc(view);
  censuses_.push_back(take_census(view, zone_, owned ? &*owned : nullptr));
  points_.push_back({.name = name, .knows_malloc_bytes = owned.has_value()});
  if (origin != nullptr) {
    points_.back().resident_bytes = origin->resident_bytes;
  } else if (view.session().has_target()) {
    points_.back().resident_bytes = read_resident_bytes(view.session().target());
  }
  const std::vector<std::string> unmatched = view.unmatched();
  std::erase_if(never_matched_,
                [&](const std::string& word) { return std::ranges::count(unmatched, word) == 0; });
}

Growth Series::end_with(View& last, const std::string& name, std::vector<std::string>& warnings) {
  add(last, name);
  Growth growth = compare_series(points_, censuses_);
  for (std::string& warning : last.ambiguities()) warnings.push_back(std::move(warning));
  for (const std::string& word : never_matched_) warnings.push_back(changes_nothing(word));
  warnings.insert(warnings.end(), blind_spots_.begin(), blind_spots_.end());
  for (const std::string& blind_spot : last.heap().blind_spots()) {
    warnings.push_back("the later heap is incomplete: " + blind_spot);
  }
  const auto with_sites =
      std::ranges::count_if(censuses_, [](const Census& one) { return !one.sites.empty(); });
  if (with_sites != 0 && with_sites != std::ssize(censuses_) && growth.sites.empty()) {
    warnings.emplace_back(with_sites == 1
                              ? "only one of the heaps has allocation sites to compare"
                              : "only some of the heaps have allocation sites to compare");
  }
  return growth;
}

}  // namespace inspector
