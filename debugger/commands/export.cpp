// export: writes the reachable blocks for another program to show.
#include <fmt/core.h>

#include "debugger/commands/command.h"
#include "debugger/export/folded_stacks.h"
#include "debugger/export/heapsnapshot.h"

namespace inspector {
namespace {

struct ExportResult : Result {
  std::string file;
  std::string format;
  std::uint64_t blocks = 0;
  std::uint64_t file_bytes = 0;

  void write_text(TextWriter& text) const override {
    text.line(fmt::format("wrote {}: {} in {}", file, counted(blocks, "reachable block"),
                          format_bytes(file_bytes)));
  }
  void write_json(JsonWriter& json) const override {
    json.field("file", file).field("format", format);
    json.field("count", blocks).field("file_bytes", file_bytes);
  }
};

std::string choose_format(const Request& request, const std::string& file) {
  if (const auto format = request.value("--format")) {
    if (*format == "heapsnapshot" || *format == "folded" || *format == "folded-sites")
      return *format;
    throw UsageError(
        fmt::format("--format takes heapsnapshot, folded or folded-sites, not '{}'", *format));
  }
  if (file.ends_with(".heapsnapshot")) return "heapsnapshot";
  if (file.ends_with(".folded")) return "folded";
  throw UsageError("end the file's name with .heapsnapshot or .folded, or give --format");
}

std::unique_ptr<Result> run(Request& request) {
  if (request.operands().size() != 1) throw UsageError("one file name is needed");
  if (request.has("--zone")) throw UsageError("an export always holds every zone");
  auto result = std::make_unique<ExportResult>();
  result->file = request.operands()[0];
  result->format = choose_format(request, result->file);
  Session& session = request.session();
  View& view = session.view();

  OutputFile file(result->file);
  if (result->format == "heapsnapshot") {
    result->warnings = write_heapsnapshot(file, view);
  } else if (result->format == "folded") {
    write_folded_retention(file, retention_tree(view));
  } else {
    write_folded_sites(file, view);
  }
  result->blocks = view.reachability().order().size();
  result->file_bytes = file.commit();
  result->warn_of_each("the export may lack live blocks: ", session.heap().blind_spots());
  return result;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .operands = "FILE",
          .brief = "write the heap for Chrome DevTools or a flame-graph tool",
          .description =
              "A heapsnapshot opens in the Memory panel of Chrome DevTools. Folded stacks give "
              "live bytes by what retains them, or with folded-sites by the calls that allocated "
              "them. Garbage is left out. The first two have the malloc memory that blocks own.",
          .example = "export heap.heapsnapshot",
          .options = {{"--format", "FORMAT",
                       "heapsnapshot, folded or folded-sites (from the file's ending)"}},
          .run = run};
}

}  // namespace inspector
