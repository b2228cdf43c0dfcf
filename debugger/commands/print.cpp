// print: what a block holds.
#include "debugger/analysis/field_condition.h"
#include "debugger/commands/common/options.h"
#include "debugger/render/values.h"

namespace inspector {
namespace {

struct PrintResult : Result {
  BlockLabel block;
  Value value;
  PointeeLabels labels;

  void write_text(TextWriter& text) const override {
    text.line(text_of(block));
    write_parts(text, value, labels, 2);
  }
  void write_json(JsonWriter& json) const override {
    write_plain(json.field("block", block).key("fields"), value);
    write_typed(json.key("value"), value, labels);
  }
};

std::unique_ptr<Result> run(Request& request) {
  constexpr std::uint64_t kTextBytesForElement = 10;
  ReadLimits limits{.depth = request.number("--depth", 0), .elements = read_limit(request)};
  limits.text_bytes = std::max(
      limits.text_bytes, std::min(limits.elements, std::uint64_t{1} << 24) * kTextBytesForElement);
  const Address address = request.address();
  Session& session = request.session();
  Contents& contents = contents_of(session.names());
  const BlockId block = request.block_at(address);
  auto result = std::make_unique<PrintResult>();
  result->block = label_block(session, block);
  result->value = contents.read(block, {}, limits);
  label_pointees(session, result->value, result->labels);
  return result;
}

}  // namespace

Command print_command() {
  return {
      .name = "print",
      .operands = "ADDR",
      .brief = "what a block holds",
      .description =
          "Shows the block's fields by its type, with strings, containers and smart pointers as "
          "values. A block without a type shows its words. It runs no code in the program.",
      .example = "print doc",
      .options = {{"--depth", "N", "also show what pointers lead to, N deep (0)"},
                  limit_option("elements of each container")},
      .run = run};
}

}  // namespace inspector
