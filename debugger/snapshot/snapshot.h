// A heap's graph with its names, sizes and sites, in a file that outlives the program. It holds no
// block contents. docs/formats.md gives the layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/naming/names.h"
#include "debugger/support/progress.h"

namespace inspector {

struct Snapshot {
  std::shared_ptr<Heap> heap;
  std::shared_ptr<Names> names;
};

struct SnapshotOrigin {
  std::string source;                 // "process 4242".
  std::string checkpoint;             // Empty unless an audited run took it.
  std::vector<std::string> warnings;  // What every answer about that stop would have carried.
  std::optional<std::uint64_t> resident_bytes;
};

// Throws Error, naming the file and what is wrong with it.
Snapshot open_snapshot(const std::string& path, Progress* progress = nullptr);
// The same for bytes that are already unpacked, which lets a fuzzer get past the checksum.
Snapshot parse_snapshot_payload(std::span<const std::byte> payload);
// Null unless the heap came from a snapshot.
const SnapshotOrigin* snapshot_origin(const Heap& heap);

// Returns the file's size. After a failure, whatever was at `path` is still there.
std::uint64_t write_snapshot(const std::string& path, const Heap& heap, Names& names,
                             const SnapshotOrigin& origin, Progress& progress);

}  // namespace inspector
