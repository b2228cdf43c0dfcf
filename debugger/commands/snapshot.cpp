// snapshot: saves the heap's graph and names to a file.
#include "debugger/snapshot/snapshot.h"

#include <fmt/core.h>

#include "debugger/commands/command.h"
#include "debugger/target/residency.h"

namespace inspector {
namespace {

struct SnapshotResult : Result {
  std::string file;
  std::uint64_t blocks = 0;
  std::uint64_t file_bytes = 0;

  void write_text(TextWriter& text) const override {
    text.line(fmt::format("wrote {}: {} in {}", file, counted(blocks, "block"),
                          format_bytes(file_bytes)));
  }
  void write_json(JsonWriter& json) const override {
    json.field("file", file).field("count", blocks).field("file_bytes", file_bytes);
  }
};

std::unique_ptr<Result> run(Request& request) {
  if (request.operands().size() != 1) throw UsageError("one file name is needed");
  if (request.has("--zone")) throw UsageError("a snapshot always holds every zone");
  Session& session = request.session();
  const Heap& heap = session.heap();
  SnapshotOrigin origin;
  if (const SnapshotOrigin* earlier = snapshot_origin(heap)) origin = *earlier;
  if (session.has_target()) {
    origin.source = session.target().description();
    origin.resident_bytes = read_resident_bytes(session.target());
  }
  origin.warnings = session.warnings();

  auto result = std::make_unique<SnapshotResult>();
  result->file = request.operands()[0];
  result->blocks = heap.block_count();
  result->file_bytes =
      write_snapshot(result->file, heap, session.names(), origin, session.progress());
  result->warn_of_each("the snapshot is incomplete: ", heap.blind_spots());
  return result;
}

}  // namespace

Command snapshot_command() {
  return {.name = "snapshot",
          .operands = "FILE",
          .brief = "save the heap's graph, without the contents of its blocks",
          .description =
              "The file has every block's address, size, type and site, and the names of its "
              "references and roots. `autogc COMMAND --snapshot FILE` reads it without the program "
              "or its symbols.",
          .example = "snapshot before.snapshot",
          .run = run};
}

}  // namespace inspector
