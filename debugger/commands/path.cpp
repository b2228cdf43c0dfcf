// path: how one block reaches another.
#include "debugger/analysis/namer.h"
#include "debugger/commands/common/drawing.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/view.h"

namespace inspector {
namespace {

struct PathResult : DrawableResult {
  BlockLabel from;
  BlockLabel to;
  std::vector<std::string> ignored;
  Certainty certainty;
  std::optional<ExplainedPath> path;

  void write_text(TextWriter& text) const override {
    const Text other = from.id == to.id ? "itself" : text_of(to);
    if (!path) {
      const char* verb =
          certainty.blind_spots.empty() ? " does not reach " : " is not seen to reach ";
      return text.line(text_of(from) + verb + other + ignoring_clause(ignored));
    }
    text.line(text_of(from) + " reaches " + other + " in " + counted(path->length - 1, "hop") +
              ignoring_clause(ignored));
    write_hops(text, *path, 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("from", from);
    json.field("to", to);
    json.field("status", certainty.status(path.has_value())).field("ignored", ignored);
    json.field("path", path);
  }

  void draw(Diagram& diagram) const override {
    if (path) {
      diagram.add_path(*path);
      return;
    }
    diagram.add_node("from", NodeRole::kBlock, {from.title(), hex(from.address)});
    diagram.add_node("to", NodeRole::kTarget, {to.title(), hex(to.address), "not reached"});
  }
};

// Two words, or two expressions of any length with a comma between them.
std::pair<std::string, std::string> two_expressions(const Request& request) {
  const std::vector<std::string>& words = request.operands();
  const std::string all = words.empty() ? "" : request.expression();
  int depth = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    depth += all[i] == '(' || all[i] == '[' ? 1 : all[i] == ')' || all[i] == ']' ? -1 : 0;
    if (all[i] != ',' || depth != 0 || i == 0) continue;
    const std::size_t second = all.find_first_not_of(' ', i + 1);
    if (second == std::string::npos) break;
    return {all.substr(0, all.find_last_not_of(' ', i - 1) + 1), all.substr(second)};
  }
  if (words.size() == 2) return {words[0], words[1]};
  throw UsageError("two addresses are needed, with a comma between them if they have spaces");
}

std::unique_ptr<Result> run(Request& request) {
  const auto [from_expression, to_expression] = two_expressions(request);
  const PathLimits limits = read_path_limits(request);
  Session& session = request.session();
  const BlockId from = request.block_or_chunk_at(session.evaluate(from_expression));
  const BlockId to = request.block_or_chunk_at(session.evaluate(to_expression));

  auto result = std::make_unique<PathResult>();
  View& view = request.view();
  result->ignored = view.ignored();
  Namer namer(view.having(std::max(from, to)).session());
  result->from = namer.block(from);
  result->to = namer.block(to);
  if (const auto path = view.path_between(from, to)) {
    result->path = explain_path(view, *path, limits);
  } else {
    result->certainty.blind_spots = view.heap().blind_spots();
    warn_of(result->certainty, *result);
  }
  return draw_if_asked(request, std::move(result));
}

}  // namespace

Command path_command() {
  return {.name = "path",
          .operands = "FROM TO",
          .brief = "how one block reaches another",
          .description =
              "Shows a shortest path; from a block to itself, its shortest cycle. If an "
              "expression has spaces, put a comma between the two.",
          .example = "path g_editor doc",
          .options = with_drawing_options({ignore_option(), max_hops_option()}),
          .run = run};
}

}  // namespace inspector
