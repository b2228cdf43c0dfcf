#include "debugger/commands/common/block_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/commands/common/block_facts.h"
#include "debugger/commands/common/namer.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/type_option.h"
#include "debugger/commands/common/view.h"

namespace inspector {
namespace {

struct BlockListResult : Result {
  struct Row {
    BlockFacts facts;
    std::string note;
  };
  std::string noun;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> unsure_count;  // Set only if no block was found.
  std::string why_some_may_be_missed;
  std::vector<Row> rows;

  void write_text(TextWriter& text) const override {
    if (!why_some_may_be_missed.empty()) {
      return text.line(
          Text("cannot tell", Style::kWarning) +
          fmt::format(" whether there is any such {}: {}", noun, why_some_may_be_missed));
    }
    if (count == 0) return text.line(fmt::format("no {}s", noun));
    text.line({fmt::format("{}, {}", counted(count, noun), format_bytes(bytes)), Style::kBold});
    Table table{{{"address"},
                 {"size", Align::kRight},
                 {"keeps alive", Align::kRight},
                 {"type"},
                 {"state"},
                 {"allocated at"}}};
    for (const auto& [facts, note] : rows) {
      const std::string state = facts.state();
      table.add({address_text(facts.block.address),
                 format_bytes(facts.block.size),
                 facts.retained_bytes.value_or(0) == 0 ? "" : format_bytes(*facts.retained_bytes),
                 {facts.label.type.empty() ? "" : facts.label.title(), Style::kType},
                 state + (state.empty() || note.empty() ? "" : ", ") + note,
                 facts.site.empty() ? "" : short_location(facts.site[0])});
    }
    text.table(table, 2);
    text.omitted(count - rows.size(), "block", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("unsure_count", unsure_count).name("doubt", why_some_may_be_missed);
    json.field("count", count).field("bytes", bytes);
    json.objects("blocks", rows, [&](const Row& row) {
      row.facts.write_fields(json);
      if (!row.note.empty()) json.field("note", row.note);
    });
  }
};

// The options that choose blocks, other than --type.
class Selection {
 public:
  Selection(Request& request, Result& result)
      : zone_(request.zone()),
        min_size_(request.number("--min-size", 0)),
        max_size_(request.number("--max-size", kNoLimit)),
        local_(request.has("--local")),
        tracked_(request.has("--tracked")),
        wants_reachable_(request.has("--reachable")) {
    Session& session = request.session();
    if (!wants_reachable_ && !request.has("--unreachable")) return;
    const Certainty certainty = certainty_of(session);
    if (!wants_reachable_ && !certainty.blind_spots.empty()) {
      throw Error("no block can be called unreachable: " + certainty.blind_spots.front());
    }
    certainty.add_warnings(result);
    reachability_ = &session.reachability();
  }

  bool has(BlockId id, const Block& block) const {
    return block.size >= min_size_ && block.size <= max_size_ && (!zone_ || block.zone == *zone_) &&
           (!local_ || block.local_to != 0) && (!tracked_ || block.tracked) &&
           (reachability_ == nullptr || reachability_->reachable(id) == wants_reachable_);
  }

 private:
  std::optional<std::uint32_t> zone_;
  std::uint64_t min_size_;
  std::uint64_t max_size_;
  bool local_;
  bool tracked_;
  bool wants_reachable_;
  const Reachability* reachability_ = nullptr;
};

struct Ranked {
  std::uint64_t weight;
  BlockId id;

  bool operator<(const Ranked& other) const {
    return weight != other.weight ? weight > other.weight : id < other.id;
  }
};

}  // namespace

std::vector<Option> block_list_options() {
  return {{"--type", "TYPE", "only blocks of this type or one derived from it"},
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
  const std::string sort = request.value("--sort").value_or("address");
  if (sort != "address" && sort != "size" && sort != "retained" && sort != "retain-count") {
    throw UsageError(
        fmt::format("--sort takes address, size, retained or retain-count, not '{}'", sort));
  }
  if (request.has("--reachable") && request.has("--unreachable")) {
    throw UsageError("--reachable and --unreachable exclude each other");
  }
}

std::unique_ptr<Result> list_blocks(Request& request, const BlockListing& listing) {
  check_block_list_options(request);
  const std::string sort = request.value("--sort").value_or(listing.default_sort);
  const bool by_size = sort == "size";
  const bool by_retained = sort == "retained";
  const bool by_retain_count = sort == "retain-count";
  const std::uint64_t limit = read_limit(request);
  Session& session = request.session();
  const Heap& heap = session.heap();
  const Dominators* dominators =
      by_retained || wants_retained_sizes(request) ? &session.dominators() : nullptr;

  auto result = std::make_unique<BlockListResult>();
  result->noun = request.has("--unreachable") ? "unreachable " + listing.noun : listing.noun;
  const Selection selection(request, *result);
  std::optional<TypeOption> type;
  if (const auto name = request.value("--type")) type.emplace(request, *name);
  std::vector<Ranked> best;  // A heap with the last row on top.
  for (BlockId id = 0, count = heap.block_count(); id < count; ++id) {
    if (id % 16384 == 0) session.progress().step("choosing blocks", double(id) / count);
    const Block block = heap.block(id);
    if (!selection.has(id, block) || (listing.selects && !listing.selects(id, block))) continue;
    if (type && !type->matches(id)) continue;
    ++result->count;
    result->bytes += block.size;
    const Ranked ranked{by_size           ? block.size
                        : by_retained     ? dominators->retained_bytes(id)
                        : by_retain_count ? block.retain_count
                                          : 0,
                        id};
    if (best.size() == limit) {
      if (limit == 0 || !(ranked < best.front())) continue;
      std::pop_heap(best.begin(), best.end());
      best.pop_back();
    }
    best.push_back(ranked);
    std::push_heap(best.begin(), best.end());
  }
  if (type) type->add_warnings(*result);
  if (result->count == 0 && type) {
    result->unsure_count = type->unsure_count();
    result->why_some_may_be_missed = type->why_some_may_be_missed();
  } else if (result->count == 0 && !heap.blind_spots().empty()) {
    result->why_some_may_be_missed = heap.blind_spots().front();
  }

  std::sort_heap(best.begin(), best.end());
  Namer namer(session);
  for (const Ranked& ranked : best) {
    session.progress().step("naming blocks", double(result->rows.size()) / double(best.size()));
    const BlockLabel label = request.has("--type") ? label_block(heap, session.names(), ranked.id)
                                                   : namer.block(ranked.id);
    result->rows.push_back(
        {gather_facts(session, label), listing.note ? listing.note(ranked.id) : ""});
    if (dominators != nullptr) result->rows.back().facts.add_retained_size(*dominators);
  }
  return result;
}

}  // namespace inspector
