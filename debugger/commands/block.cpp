// block: what an address is.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/describe_address.h"
#include "debugger/analysis/namer.h"
#include "debugger/analysis/view.h"
#include "debugger/commands/common/options.h"
#include "debugger/render/dangling_pointers.h"
#include "debugger/render/facts.h"

namespace inspector {
namespace {

const char* describe_scanning(Scanning scanning) {
  constexpr const char* kWords[] = {"every word, conservatively", "every word, as a pointer",
                                    "the words that its layout names", "not at all",
                                    "not at all: every word is weak"};
  return kWords[static_cast<std::size_t>(scanning)];
}

struct BlockResult : Result {
  Address address = 0;
  std::optional<BlockFacts> facts;
  std::string description;  // If it is in no block.
  std::optional<FreedFacts> freed;
  bool is_root = false;
  bool is_weak_slot = false;
  std::optional<RootLabel> root;
  std::optional<BlockLabel> held;  // By `root`.

  Text held_text() const { return held ? text_of(*held) : "no block"; }

  void write_text(TextWriter& text) const override {
    if (facts) return write_block(text);
    if (freed) return write_freed(text, *freed);
    Text line = address_text(address) + " is not a block: it is " + description;
    if (is_root) line += ", a root slot that holds " + held_text();
    text.line(is_weak_slot ? line + ", a weak slot" : line);
  }

  void write_block(TextWriter& text) const {
    const Block& block = facts->block;
    BlockFacts headline = *facts;
    headline.site.clear();
    write_headline(text, headline);
    Table table;
    const auto add = [&](const char* name, const Text& value) {
      if (!value.empty()) table.add({{name, Style::kFaint}, value});
    };
    if (address != block.address) {
      add("address", address_text(address) + fmt::format(" is at +{}", address - block.address));
    }
    add("size", counted(block.size, "byte") + (block.large ? ", a large block" : ""));
    add("type", facts->label.type.empty() ? "not known"
                : facts->label.inferred   ? facts->label.type + ", inferred from debug info"
                                          : facts->label.type);
    add("scanned", describe_scanning(block.scanning));
    add("finalizer", block.finalized ? "yes" : "no");
    add("retain count", format_count(block.retain_count));
    if (facts->has_age) {
      add("age", block.young ? "young" : "old");
      add("local to", block.local_to == 0 ? "no thread" : facts->local_thread);
    }
    add("zone", facts->zone);
    if (is_root) add("root slot", "holds " + held_text());
    if (is_weak_slot) add("weak slot", "at " + address_text(address));
    for (const SourceLocation& location : facts->site) {
      add(&location == facts->site.data() ? "allocated in" : "called from",
          describe_location(location));
    }
    text.table(table, 2);
  }

  void write_json(JsonWriter& json) const override {
    json.address("address", address);
    json.field("block", facts);
    json.field("offset", facts ? std::optional(address - facts->block.address) : std::nullopt);
    json.name("description", description).field("is_root", is_root);
    json.field("is_weak_slot", is_weak_slot);
    json.field("root", root).field("holds", held).field("freed", freed);
  }
};

// A registered slot is a root slot also while it holds no block.
bool is_registered_slot(const Heap& heap, Address slot) {
  const Registrations registered = heap.registrations();
  return std::ranges::any_of(registered.slots,
                             [&](const auto& one) { return one.root.slot == slot; });
}

std::unique_ptr<Result> run(Request& request) {
  auto result = std::make_unique<BlockResult>();
  const Address address = result->address = request.address();
  Session& session = request.session();
  const Heap& heap = session.heap();
  Namer namer(session);
  if (address == 0 || heap.find(address) != kNoBlock) {
    result->facts = gather_facts(session, namer.block(request.block_at(address)));
    if (wants_retained_sizes(request))
      result->facts->retained = session.view().retained(result->facts->label.id);
  } else {
    result->description = describe_address(session, address);
    result->freed = find_freed(session.view(), address, request.has("--json") ? 1000 : 5);
    result->warn_of_each("a block may have been missed: ", heap.blind_spots());
  }
  for (const Root& root : heap.roots()) {
    if (root.slot != address || root.kind == RootKind::kAssociation) continue;
    result->root = label_root(session, root);
    result->held = namer.block(root.block);
    break;
  }
  result->is_root = result->root || is_registered_slot(heap, address);
  const std::vector<WeakSlot> weak = heap.weak_slots();
  result->is_weak_slot = std::any_of(weak.begin(), weak.end(),
                                     [&](const WeakSlot& slot) { return slot.slot == address; });
  return result;
}

}  // namespace

Command block_command() {
  return {.name = "block",
          .operands = "ADDR",
          .brief = "what an address is",
          .description =
              "For a block: its size, kind, type, age, retain count, thread and allocation site. "
              "For a freed block in the quarantine: what it was, what freed it, and what still "
              "points to it. "
              "For any other address: where it is, and whether it is a root slot.",
          .example = "block doc",
          .options = {sizes_option()},
          .run = run};
}

}  // namespace inspector
