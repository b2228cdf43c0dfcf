// memory: what the process's resident memory is used for.
#include <fmt/core.h>

#include "debugger/commands/common/view.h"
#include "debugger/render/memory_account.h"

namespace inspector {
namespace {

struct MemoryResult : Result {
  MemoryAccount account;
  std::string prefix;
  bool in_full = false;

  void write_text(TextWriter& text) const override {
    text.line({memory_headline(account), Style::kBold});
    Table table{{{}, {"", Align::kRight}, {"", Align::kRight}, {}}};
    for (std::size_t index = 0; index < kMemoryParts; ++index) {
      const auto part = static_cast<MemoryPart>(index);
      const Style style = part == account.largest() ? Style::kBold : Style::kPlain;
      table.add({{memory_part_title(part), style},
                 {format_bytes(account[part]), style},
                 format_share(account[part], account.total()),
                 {describe_part(account, part), Style::kFaint}});
    }
    text.table(table, 2);
    for (const std::string& caveat : memory_caveats(account)) write_sentences(text, caveat);
    write_memory_details(text, account, in_full);
    const MemoryAdvice advice = advise_on(account);
    text.gap();
    write_sentences(text, advice.cause);
    text.line("Next: " + Text(prefix + " " + advice.command, Style::kBold) + " " + advice.purpose +
              ".");
  }

  // A line for each, since together they are wider than a terminal.
  static void write_sentences(TextWriter& text, std::string_view sentences) {
    for (std::size_t end = 0; (end = sentences.find(". ")) != std::string_view::npos;) {
      text.line(sentences.substr(0, end + 1));
      sentences.remove_prefix(end + 2);
    }
    text.line(sentences);
  }

  void write_json(JsonWriter& json) const override { write_fields_of(json, account); }
};

std::unique_ptr<Result> run(Request& request) {
  if (request.has("--zone")) throw UsageError("the account is always of the whole process");
  auto result = std::make_unique<MemoryResult>();
  result->prefix = request.prefix();
  result->in_full = request.has("--all");
  result->account = take_memory_account(request.session());
  warn_of(request.session().view().certainty(), *result);
  return result;
}

}  // namespace

Command memory_command() {
  return {.name = "memory",
          .brief = "why the process is as large as it is",
          .description =
              "Divides the resident memory into live blocks, garbage, fragmentation, free pages, "
              "the collector's tables, malloc memory, stacks and the rest. It ends with the "
              "largest part, and the command to run next.",
          .example = "memory",
          .options = {{"--all", "",
                       "show every size class and false pointer, however little it costs"}},
          .run = run};
}

}  // namespace inspector
