// path: how one block reaches another.
#include "debugger/commands/command.h"
#include "debugger/render/explained_path.h"

namespace inspector {
namespace {

struct PathResult : Result {
  std::optional<ExplainedPath> path;

  void write_text(TextWriter& text) const override {
    if (path) write_hops(text, *path, 2);
  }
  void write_json(JsonWriter& json) const override {
    if (path) json.object("path", [&] { write_path_fields(json, *path); });
  }
};

std::unique_ptr<Result> run(Request& request) {
  if (request.operands().size() != 2) throw UsageError("two addresses are needed");
  const std::uint64_t max_hops = request.number("--max-hops", kDefaultMaxHops);
  Session& session = request.session();
  const BlockId from = request.block_at(session.evaluate(request.operands()[0]));
  const BlockId to = request.block_at(session.evaluate(request.operands()[1]));
  auto result = std::make_unique<PathResult>();
  if (const auto path = shortest_path(session.graph(), from, to, session.progress())) {
    result->path = explain_path(session.graph(), session.names(), *path, session.progress(),
                                {.max_hops = max_hops});
  }
  return result;
}

}  // namespace

Command path_command() {
  return {.name = "path",
          .operands = "FROM TO",
          .brief = "how one block reaches another",
          .example = "path g_editor doc",
          .options = {{"--max-hops", "N", "show at most N hops (200)"}},
          .run = run};
}

}  // namespace inspector
