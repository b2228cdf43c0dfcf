#include "debugger/commands/common/block_list.h"

#include <fmt/core.h>

#include "debugger/analysis/block_search.h"
#include "debugger/analysis/namer.h"
#include "debugger/commands/common/field_options.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/type_option.h"
#include "debugger/commands/common/view.h"
#include "debugger/render/facts.h"

namespace inspector {
namespace {

struct BlockListResult : Result {
  struct Row {
    BlockFacts facts;
    std::string note;
    ShownFields fields;
  };
  std::string noun;
  Amount amount;
  std::optional<std::uint64_t> unsure_count;  // Set only if no block was found.
  std::string why_some_may_be_missed;
  std::vector<Row> rows;

  void write_text(TextWriter& text) const override {
    if (!why_some_may_be_missed.empty()) {
      return text.line(
          Text("cannot tell", Style::kWarning) +
          fmt::format(" whether there is any such {}: {}", noun, why_some_may_be_missed));
    }
    if (amount.count == 0) return text.line(fmt::format("no {}s", noun));
    text.line({fmt::format("{}, {}", counted(amount.count, noun), format_bytes(amount.bytes)),
               Style::kBold});
    Table table{{{"address"},
                 {"size", Align::kRight},
                 {"keeps alive", Align::kRight},
                 {"type"},
                 {"state"},
                 {"allocated at"},
                 {"fields"}}};
    for (const auto& [facts, note, fields] : rows) {
      const std::string state = describe_state(facts);
      table.add({address_text(facts.block.address),
                 format_bytes(facts.block.size),
                 facts.kept_bytes() == 0 ? "" : format_retained(*facts.retained),
                 {facts.label.type.empty() ? "" : facts.label.title(), Style::kType},
                 state + (state.empty() || note.empty() ? "" : ", ") + note,
                 facts.site.empty() ? "" : short_location(facts.site[0]),
                 fields.text()});
    }
    text.table(table, 2);
    text.omitted(amount.count - rows.size(), "block", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("unsure_count", unsure_count).name("doubt", why_some_may_be_missed);
    json.field("count", amount.count).field("bytes", amount.bytes);
    json.objects("blocks", rows, [&](const Row& row) {
      write_fields_of(json, row.facts);
      if (!row.note.empty()) json.field("note", row.note);
      row.fields.write_field(json);
    });
  }
};

// What --reachable or --unreachable goes by; null without either.
const Reachability* reachability_if_asked(Request& request, Result& result) {
  if (!request.has("--reachable") && !request.has("--unreachable")) return nullptr;
  View& view = request.session().view();
  const Certainty certainty = view.certainty();
  if (request.has("--unreachable") && !certainty.blind_spots.empty()) {
    throw Error("no block can be called unreachable: " + certainty.blind_spots.front());
  }
  warn_of(certainty, result);
  return &view.reachability();
}

BlockOrder read_order(const Request& request, const std::string& otherwise) {
  const std::string sort = request.value("--sort").value_or(otherwise);
  if (sort == "address") return BlockOrder::kAddress;
  if (sort == "size") return BlockOrder::kSize;
  if (sort == "retained") return BlockOrder::kRetainedBytes;
  if (sort == "retain-count") return BlockOrder::kRetainCount;
  throw UsageError(
      fmt::format("--sort takes address, size, retained or retain-count, not '{}'", sort));
}

}  // namespace

std::vector<Option> block_list_options() {
  return {{"--type", "TYPE", "only blocks of this type or one derived from it"},
          where_option(),
          show_option(),
          {"--min-size", "BYTES", "only blocks of at least this size, such as 64K"},
          {"--max-size", "BYTES", "only blocks of at most this size"},
          {"--local", "", "only blocks that are local to a thread"},
          {"--tracked", "", "only blocks that collection checking tracks"},
          {"--reachable", "", "only blocks that a root reaches"},
          {"--unreachable", "", "only blocks that no root reaches"},
          {"--sort", "KEY", "by address, size, retained (size) or retain-count"},
          sizes_option(),
          limit_option("blocks")};
}

void check_block_list_options(const Request& request) {
  read_order(request, "address");
  if (request.has("--reachable") && request.has("--unreachable")) {
    throw UsageError("--reachable and --unreachable exclude each other");
  }
}

std::unique_ptr<Result> list_blocks(Request& request, const BlockListing& listing) {
  check_block_list_options(request);
  const BlockOrder order = read_order(request, listing.default_sort);
  const std::uint64_t limit = read_limit(request);
  FieldOptions fields(request);
  Session& session = request.session();
  const Heap& heap = session.heap();
  const bool wants_sizes = order == BlockOrder::kRetainedBytes || wants_retained_sizes(request);

  auto result = std::make_unique<BlockListResult>();
  result->noun = request.has("--unreachable") ? "unreachable " + listing.noun : listing.noun;
  const std::optional<std::uint32_t> zone = request.zone();
  const std::uint64_t min_size = request.number("--min-size", 0);
  const std::uint64_t max_size = request.number("--max-size", kNoLimit);
  const bool only_local = request.has("--local");
  const bool only_tracked = request.has("--tracked");
  const bool wants_reachable = request.has("--reachable");
  const Reachability* reachability = reachability_if_asked(request, *result);
  std::optional<TypeOption> type;
  if (const auto name = request.value("--type")) type.emplace(request, *name);
  const auto is_wanted = [&](BlockId id, const Block& block) {
    if (block.size < min_size || block.size > max_size || (zone && block.zone != *zone))
      return false;
    if ((only_local && block.local_to == 0) || (only_tracked && !block.tracked)) return false;
    if (reachability != nullptr && reachability->reachable(id) != wants_reachable) return false;
    return (!listing.selects || listing.selects(id, block)) && (!type || type->matches(id)) &&
           fields.matches(id);
  };
  const FoundBlocks found = find_blocks(session.view(), is_wanted, order, limit);
  result->amount = found.amount;
  if (type) type->add_warnings(*result);
  if (found.amount.count == 0 && type) {
    result->unsure_count = type->unsure_count();
    result->why_some_may_be_missed = type->why_some_may_be_missed();
  } else if (found.amount.count == 0 && !heap.blind_spots().empty()) {
    result->why_some_may_be_missed = heap.blind_spots().front();
  }
  fields.conclude(found.amount.count, result->why_some_may_be_missed, *result);

  Namer namer(session);
  for (const BlockId id : found.first) {
    session.progress().step("naming blocks",
                            double(result->rows.size()) / double(found.first.size()));
    const BlockLabel label = request.has("--type") ? label_block(session, id) : namer.block(id);
    result->rows.push_back(
        {gather_facts(session, label), listing.note ? listing.note(id) : "", fields.show(id)});
    if (wants_sizes) result->rows.back().facts.retained = session.view().retained(id);
  }
  return result;
}

}  // namespace inspector
