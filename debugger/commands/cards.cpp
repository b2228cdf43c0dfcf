// cards: the card map and the cross map, and what is on the dirty cards.
#include "debugger/heap/libauto/cards.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "debugger/analysis/describe_address.h"
#include "debugger/commands/common/pointee.h"
#include "debugger/commands/common/require_libauto.h"

namespace inspector {
namespace {

namespace format = auto_heap::format;
using auto_heap::CardMap;
using auto_heap::LibautoHeap;
using auto_heap::Span;

constexpr std::uint64_t kPictureColumns = 64;
constexpr std::uint64_t kMostPictureRows = 4;
constexpr std::size_t kPointersInBrief = 3;

// Where one mark of the picture stands for several cards, it shows the last of their looks.
enum Look : std::uint8_t { kUnused, kExempt, kClean, kDirty };
constexpr const char* kLookNames[] = {"unused", "exempt", "clean", "dirty"};
constexpr char kLookMarks[] = "_-.#";

Look look_of(std::uint8_t card) {
  return card == format::kDirtyCard ? kDirty : card == format::kExemptCard ? kExempt : kClean;
}

struct CardPointer {
  BlockLabel holder;
  SlotLabel slot;
  Pointee target;
};

struct Card {
  std::uint64_t index = 0;
  AddressRange range;
  Look look = kUnused;
  std::optional<Span> span;
  std::optional<Address> first_cell;  // What the cross map gives for its first byte.
  std::vector<BlockLabel> blocks;
  std::vector<CardPointer> pointers;
};

void write_pointers(TextWriter& text, std::span<const CardPointer> pointers) {
  for (const CardPointer& pointer : pointers) {
    text.line(text_of(pointer.holder) + " " + Text(pointer.slot.title(), Style::kName) + " -> " +
                  pointer.target.text(),
              4);
  }
}

Text headline(const Card& card) {
  return Text(fmt::format("card {}", card.index), Style::kBold) + " at " +
         address_text(card.range.begin) +
         fmt::format(": {}, {}, {}", kLookNames[card.look], counted(card.blocks.size(), "block"),
                     counted(card.pointers.size(), "old-to-young pointer"));
}

void write_fields_of(JsonWriter& json, const Card& card) {
  json.field("index", card.index).address("address", card.range.begin);
  json.field("state", kLookNames[card.look]).address("first_cell", card.first_cell);
  json.object_or_null("span", card.span.has_value(), [&] {
    json.address("address", card.span->address).field("bytes", card.span->range().size());
    json.field("cell_bytes", card.span->cell_bytes).field("cell_count", card.span->cell_count);
  });
  json.field("blocks", card.blocks);
  json.objects("old_to_young", card.pointers, [&](const CardPointer& pointer) {
    json.address("slot", pointer.holder.address + pointer.slot.offset);
    json.field("from", pointer.holder);
    write_fields_of(json, pointer.slot);
    pointer.target.write_fields(json);
  });
}

struct OneCardResult : Result {
  Card card;

  void write_text(TextWriter& text) const override {
    text.line(headline(card));
    if (!card.span) return text.line("cross map: a free page", 2);
    text.line(
        "cross map: span " + address_text(card.span->address) +
            (card.span->large ? ", one large block"
                              : fmt::format(" of {}-byte cells", card.span->cell_bytes)) +
            (card.first_cell ? "; the card starts in the cell at " + address_text(*card.first_cell)
                             : "; the card is past the last cell"),
        2);
    if (!card.blocks.empty()) text.line("blocks:", 2);
    for (const BlockLabel& block : card.blocks) text.line(text_of(block), 4);
    if (!card.pointers.empty()) text.line("old-to-young pointers:", 2);
    write_pointers(text, card.pointers);
  }

  void write_json(JsonWriter& json) const override { json.field("card", card); }
};

struct CardsResult : Result {
  format::ArenaRecord arena{};
  std::array<std::uint64_t, 4> counts{};  // By Look.
  std::uint64_t cards_per_mark = 1;
  std::vector<std::string> picture;
  std::vector<Card> dirty;
  std::string prefix;

  std::uint64_t card_count() const { return arena.used_pages * format::kCardsPerPage; }
  std::uint64_t cross_map_bytes() const { return arena.used_pages * sizeof(format::PageRecord); }

  void write_text(TextWriter& text) const override {
    Table maps;
    maps.add({"card map", address_text(arena.cards), format_bytes(card_count()),
              fmt::format("{} of {} B: {} dirty, {} clean, {} exempt, {} unused",
                          counted(card_count(), "card"), format::kCardBytes,
                          format_count(counts[kDirty]), format_count(counts[kClean]),
                          format_count(counts[kExempt]), format_count(counts[kUnused]))});
    maps.add({"cross map", address_text(arena.cross_map), format_bytes(cross_map_bytes()),
              fmt::format("{} of {}", counted(arena.used_pages, "page"),
                          format_bytes(format::kPageBytes))});
    text.table(maps);
    text.gap();
    for (std::size_t row = 0; row < picture.size(); ++row) {
      const Address start =
          arena.base + row * kPictureColumns * cards_per_mark * format::kCardBytes;
      text.line(address_text(start) + " " + picture[row]);
    }
    text.line({fmt::format("a mark is {}: # dirty  . clean  - exempt from barriers  _ unused",
                           counted(cards_per_mark, "card")),
               Style::kFaint});
    if (!dirty.empty()) text.gap();
    for (const Card& card : dirty) {
      text.line(headline(card));
      const std::size_t shown = std::min(card.pointers.size(), kPointersInBrief);
      write_pointers(text, std::span(card.pointers).first(shown));
      text.omitted(card.pointers.size() - shown, "pointer",
                   fmt::format("`{} cards {}`", prefix, hex(card.range.begin)), 4);
    }
    text.omitted(counts[kDirty] - dirty.size(), "dirty card", "--limit");
  }

  void write_json(JsonWriter& json) const override {
    json.object("card_map", [&] {
      json.address("address", arena.cards).field("bytes", card_count());
      json.field("card_bytes", format::kCardBytes).field("count", card_count());
      for (const Look look : {kDirty, kClean, kExempt, kUnused})
        json.field(kLookNames[look], counts[look]);
    });
    json.object("cross_map", [&] {
      json.address("address", arena.cross_map).field("bytes", cross_map_bytes());
      json.field("page_bytes", format::kPageBytes).field("count", arena.used_pages);
    });
    json.field("cards_per_mark", cards_per_mark).field("picture", picture);
    json.field("dirty_cards", dirty);
  }
};

Card describe_card(Session& session, Namer& namer, const LibautoHeap& heap, const CardMap& map,
                   std::uint64_t index) {
  Card card{index, map.range_of(index)};
  const Span* span = heap.blocks().span_covering(card.range.begin);
  if (span == nullptr) return card;
  card.span = *span;
  card.look = look_of(map.cards()[index]);
  const std::uint64_t cell = (card.range.begin - span->address) / span->cell_bytes;
  if (cell < span->cell_count) card.first_cell = span->address + cell * span->cell_bytes;
  for (const BlockId id : blocks_in(heap.blocks(), card.range))
    card.blocks.push_back(namer.block(id));
  if (heap.collector().zones()[span->zone].is_plain()) return card;
  for (const Reference& pointer : old_to_young_pointers(heap, card.range)) {
    card.pointers.push_back({namer.block(pointer.from), namer.slot(pointer),
                             find_pointee(session, namer, pointer.value)});
  }
  return card;
}

std::unique_ptr<Result> show_one(Request& request, const LibautoHeap& heap, const CardMap& map) {
  Session& session = request.session();
  const Address address = request.address();
  if (map.index_of(address) >= map.cards().size()) {
    throw Error(
        fmt::format("{} has no card: it is {}", hex(address), describe_address(session, address)));
  }
  auto result = std::make_unique<OneCardResult>();
  Namer namer(session);
  result->card = describe_card(session, namer, heap, map, map.index_of(address));
  return result;
}

std::unique_ptr<Result> show_all(Request& request, const LibautoHeap& heap, const CardMap& map) {
  Session& session = request.session();
  auto result = std::make_unique<CardsResult>();
  result->arena = heap.collector().arena();
  result->prefix = request.prefix();
  const std::uint64_t count = map.cards().size();
  while (result->cards_per_mark * kPictureColumns * kMostPictureRows < count)
    result->cards_per_mark *= 2;
  std::vector<Look> marks((count + result->cards_per_mark - 1) / result->cards_per_mark, kUnused);
  result->counts[kUnused] = count;

  const std::uint64_t limit = request.number("--limit", request.has("--json") ? 1000 : 5);
  const std::optional<std::uint32_t> zone = request.zone();
  Namer namer(session);
  for (const Span& span : heap.blocks().spans()) {
    if (span.zone != zone.value_or(span.zone)) continue;
    session.progress().step("reading cards", double(map.index_of(span.address)) / double(count));
    for (std::uint64_t index = map.index_of(span.address); index < map.index_of(span.range().end);
         ++index) {
      const Look look = look_of(map.cards()[index]);
      ++result->counts[look];
      --result->counts[kUnused];
      Look& mark = marks[index / result->cards_per_mark];
      mark = std::max(mark, look);
      if (look == kDirty && result->dirty.size() < limit) {
        result->dirty.push_back(describe_card(session, namer, heap, map, index));
      }
    }
  }
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (i % kPictureColumns == 0) result->picture.emplace_back();
    result->picture.back() += kLookMarks[marks[i]];
  }
  return result;
}

std::unique_ptr<Result> run(Request& request) {
  const LibautoHeap& heap = require_libauto(request.session(), "card map");
  const CardMap map(heap.collector());
  auto result =
      request.operands().empty() ? show_all(request, heap, map) : show_one(request, heap, map);
  const std::vector<auto_heap::ZoneTables>& zones = heap.collector().zones();
  if (std::ranges::all_of(zones, [](const auto& zone) { return zone.is_plain(); })) {
    result->warnings.emplace_back("only barriered zones use cards, and this program has none");
  }
  for (const auto_heap::ZoneTables& zone : zones) {
    if (zone.is_plain() || cards_are_in_force(zone)) continue;
    result->warnings.push_back(fmt::format(
        "zone \"{}\" is part way through a collection, so its cards mean nothing for now",
        zone.name));
  }
  return result;
}

}  // namespace

Command cards_command() {
  return {.name = "cards",
          .operands = "[ADDR]",
          .brief = "the card map and cross map, or one card",
          .description =
              "The barrier dirties a card when an old block comes to point at a young one from it, "
              "and a generational collection scans only dirty cards. With ADDR: that address's "
              "card, with its cross map entry, its blocks and its old-to-young pointers.",
          .example = "cards",
          .options = {{"--limit", "N", "show at most N dirty cards, or all (5; 1000 in JSON)"}},
          .run = run};
}

}  // namespace inspector
