#include "debugger/commands/common/drawing.h"

namespace inspector {
namespace {

struct Drawn : Result {
  std::unique_ptr<Result> answer;
  std::optional<std::string> dot;
  std::optional<std::string> svg_file;

  void write_text(TextWriter& text) const override {
    if (dot) return text.verbatim(*dot);
    answer->write_text(text);
    text.gap();
    text.line("Drawn in " + svg_file.value_or(""));
  }
  void write_json(JsonWriter& json) const override {
    answer->write_json(json);
    if (dot) json.field("dot", *dot);
    if (svg_file) json.field("svg_file", *svg_file);
  }
};

}  // namespace

std::vector<Option> with_drawing_options(std::vector<Option> options) {
  options.push_back({"--dot", "", "answer with a diagram in Graphviz's language"});
  options.push_back({"--svg", "FILE", "also draw the answer in FILE, with Graphviz"});
  return options;
}

std::unique_ptr<Result> draw_if_asked(const Request& request,
                                      std::unique_ptr<DrawableResult> answer) {
  if (!request.has("--dot") && !request.has("--svg")) return answer;
  Diagram diagram;
  answer->draw(diagram);
  auto drawn = std::make_unique<Drawn>();
  drawn->warnings = answer->warnings;
  drawn->answer = std::move(answer);
  drawn->svg_file = request.value("--svg");
  if (drawn->svg_file) diagram.write_svg(*drawn->svg_file);
  if (request.has("--dot")) drawn->dot = diagram.dot();
  return drawn;
}

}  // namespace inspector
