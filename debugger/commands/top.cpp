// top: what keeps the most alive, and where it accumulates.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/top_holders.h"
#include "debugger/commands/common/drawing.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/facts.h"

namespace inspector {
namespace {

constexpr std::uint64_t kHoldersInText = 5;
constexpr std::uint64_t kHoldersInJson = 20;
constexpr std::size_t kLinesInPath = 6;
constexpr const char* kSurvivors = "survived the last collection, with no known root";

std::string describe_amount(Amount amount) {
  return format_bytes(amount.bytes) + " in " + counted(amount.count, "block");
}

std::string describe_share(const TypeShare& share) {
  return fmt::format("{} x {} ({})", format_count(share.count), share.type.title(),
                     format_bytes(share.bytes));
}

std::string describe_contents(const std::vector<TypeShare>& contents, const char* lead = "holds ") {
  std::string text;
  for (const TypeShare& share : contents) {
    text += (text.empty() ? lead : ", ") + describe_share(share);
  }
  return text;
}

// The largest types may be mere buffers and strings, which do not tell what they belong to.
bool adds_a_type(const TopHolder& holder) {
  return std::ranges::any_of(holder.parts, [&](const TypeShare& part) {
    const auto is_same = [&](const TypeShare& share) {
      return share.type.title() == part.type.title();
    };
    return !part.type.type.empty() && !part.type.in_malloc &&
           std::ranges::none_of(holder.contents, is_same);
  });
}

void write_contents(JsonWriter& json, const std::vector<TypeShare>& contents,
                    const char* key = "contents") {
  json.objects(key, contents, [&](const TypeShare& share) {
    write_fields_of(json, share.type);
    json.field("count", share.count).field("bytes", share.bytes);
  });
}

void write_survivors_field(JsonWriter& json, const RootlessSurvivors& survivors) {
  json.object_or_null("survivors", survivors.amount.count != 0, [&] {
    json.field("bytes", survivors.amount.bytes).field("blocks", survivors.amount.count);
    json.field("structure_count", survivors.structure_count);
    json.objects("structures", survivors.largest, [&](const auto& structure) {
      json.field("block", structure.head);
      json.field("bytes", structure.amount.bytes).field("blocks", structure.amount.count);
    });
    write_contents(json, survivors.contents);
  });
}

Text describe_holder(const TopHolder& holder) {
  if (holder.variable) return text_of(*holder.variable);
  if (holder.top_blocks == 1) return text_of(holder.largest) + ", which several variables reach";
  return counted(holder.top_blocks, "block") + " like " + text_of(holder.largest) +
         ", which several variables reach";
}

struct TopResult : DrawableResult {
  TopHolders top;
  std::vector<std::string> ignored;

  std::string weight(const Retained& retained) const {
    const std::uint64_t whole = top.reachable.all_bytes() + top.survivors.amount.bytes;
    return fmt::format("{} ({})", format_retained(retained),
                       format_share(retained.all_bytes(), whole));
  }

  void write_text(TextWriter& text) const override {
    text.line(Text(fmt::format("{} reachable in {}", format_bytes(top.reachable.bytes),
                               counted(top.reachable.blocks, "block")),
                   Style::kBold) +
              (top.reachable.malloc_bytes == 0
                   ? ""
                   : fmt::format(", which own {} of malloc memory",
                                 format_bytes(top.reachable.malloc_bytes))) +
              ignoring_clause(ignored));
    bool are_survivors_due = top.survivors.amount.count != 0;
    if (top.count != 0 || are_survivors_due) text.gap();
    std::size_t number = 0;
    const auto next_lead = [&] { return fmt::format("{}. ", ++number); };
    for (const TopHolder& holder : top.largest) {
      if (are_survivors_due && top.survivors.amount.bytes > holder.retained.all_bytes()) {
        write_survivors(text, next_lead());
        are_survivors_due = false;
      }
      write_holder(text, holder, next_lead());
    }
    const std::uint64_t omitted = top.count - top.largest.size();
    text.omitted(omitted, "holder", "--limit");
    // Among holders that are not shown, the survivors' rank is not known.
    if (are_survivors_due) write_survivors(text, omitted == 0 ? next_lead() : "-  ");
    if (top.left_out.count == 0) return;
    text.gap();
    text.line(fmt::format("--ignore leaves out {}", describe_amount(top.left_out)));
  }

  void write_holder(TextWriter& text, const TopHolder& holder, const std::string& lead) const {
    text.line(Text(lead + weight(holder.retained), Style::kBold) + "  " + describe_holder(holder));
    ExplainedPath path = holder.path;
    if (holder.is_spread) {
      path.lines.back().note = fmt::format("the largest of {}", format_count(holder.top_blocks));
    } else if (holder.retained.blocks > 1 || path.target().in_malloc) {
      path.lines.back().note = format_bytes(holder.accumulated.all_bytes()) + " accumulates here";
    }
    // The heading has the variable, but not the part of it that leads on, nor a doubt about that.
    const std::optional<RootLabel> root = first_root(path);
    if (!holder.variable) {
      text.line("from " + heading_of(path), lead.size());
    } else if (root && (!root->name.member.field.empty() || !root->name.member.doubt.empty())) {
      const std::string& doubt = root->name.member.doubt;
      text.line("from " + Text(root->variable(), Style::kName) +
                    (doubt.empty() ? "" : ": " + Text(doubt, Style::kWarning)),
                lead.size());
    }
    write_hops(text, path, lead.size() + 2);
    if (holder.retained.blocks > 1) text.line(describe_contents(holder.contents), lead.size());
    if (adds_a_type(holder))
      text.line(describe_contents(holder.parts, "mostly through "), lead.size());
  }

  void write_survivors(TextWriter& text, const std::string& lead) const {
    const RootlessSurvivors& survivors = top.survivors;
    text.line(Text(lead + weight({.bytes = survivors.amount.bytes}), Style::kBold) + "  " +
              Text(kSurvivors, Style::kWarning));
    Table table;
    for (const RootlessSurvivors::Structure& structure : survivors.largest) {
      table.add({{structure.head.title(), Style::kType},
                 address_text(structure.head.address),
                 "leads to " + describe_amount(structure.amount)});
    }
    text.table(table, lead.size() + 2);
    if (const std::uint64_t more = survivors.structure_count - survivors.largest.size()) {
      text.line({"... " + counted(more, "more structure"), Style::kFaint}, lead.size() + 2);
    }
    text.line(describe_contents(survivors.contents), lead.size());
  }

  void write_json(JsonWriter& json) const override {
    json.field("reachable_bytes", top.reachable.bytes)
        .field("reachable_blocks", top.reachable.blocks);
    json.field("reachable_malloc_bytes", top.reachable.knows_malloc_bytes
                                             ? std::optional(top.reachable.malloc_bytes)
                                             : std::nullopt);
    json.field("ignored", ignored).field("count", top.count);
    json.objects("holders", top.largest, [&](const TopHolder& holder) {
      json.field("root", holder.variable);
      write_retained(json, holder.retained);
      json.field("top_blocks", holder.top_blocks);
      json.field("block", holder.largest);
      json.object_or_null("accumulates_in", !holder.is_spread, [&] {
        write_fields_of(json, holder.path.target());
        write_retained(json, holder.accumulated);
      });
      json.field("path", holder.path);
      write_contents(json, holder.contents);
      write_contents(json, holder.parts, "parts");
    });
    write_survivors_field(json, top.survivors);
    json.field("ignored_bytes", top.left_out.bytes).field("ignored_blocks", top.left_out.count);
  }

  void draw(Diagram& diagram) const override {
    std::size_t number = 0;
    for (const TopHolder& holder : top.largest) {
      const std::string end = diagram.add_path(
          holder.path, fmt::format("keeps {} alive", format_retained(holder.accumulated)));
      if (holder.retained.blocks <= 1) continue;
      std::vector<std::string> lines = {weight(holder.retained)};
      for (const TypeShare& share : holder.contents) lines.push_back(describe_share(share));
      const std::string key = fmt::format("contents {}", ++number);
      diagram.add_node(key, NodeRole::kSummary, lines);
      diagram.add_edge(
          end, key,
          holder.is_spread ? "with " + format_count(holder.top_blocks - 1) + " more" : "");
    }
    for (const RootlessSurvivors::Structure& structure : top.survivors.largest) {
      const std::string key = hex(structure.head.address);
      diagram.add_node(kSurvivors, NodeRole::kDoubtfulRoot,
                       {weight({.bytes = top.survivors.amount.bytes}), kSurvivors});
      diagram.add_node(
          key, NodeRole::kTarget,
          {structure.head.title(), key, "leads to " + describe_amount(structure.amount)});
      diagram.add_edge(kSurvivors, key, "", true);
    }
  }
};

std::unique_ptr<Result> run(Request& request) {
  const std::uint64_t limit =
      request.number("--limit", request.has("--json") ? kHoldersInJson : kHoldersInText);
  PathLimits path_limits = read_path_limits(request);
  if (!request.has("--max-hops")) path_limits.max_lines = kLinesInPath;
  auto result = std::make_unique<TopResult>();
  View& view = request.view();
  result->ignored = view.ignored();
  result->top = find_top_holders(view, request.zone(), limit, path_limits);
  warn_of(Certainty{view.heap().blind_spots()}, *result);
  return draw_if_asked(request, std::move(result));
}

}  // namespace

Command top_command() {
  return {.name = "top",
          .brief = "what keeps the most alive, and where it accumulates",
          .description =
              "Each variable is charged with what no other variable reaches. Stacks and registers "
              "are charged only with what no global reaches, and words that may be stale only with "
              "what nothing else reaches.",
          .example = "top --limit 3",
          .options = with_drawing_options(
              {{"--limit", "N", "show at most N holders, or all (5; 20 in JSON)"},
               ignore_option(),
               max_hops_option()}),
          .run = run};
}

}  // namespace inspector
