// associations: the values that live as long as their owners do.
#include <algorithm>

#include "debugger/commands/common/options.h"
#include "debugger/commands/common/pointee.h"
#include "debugger/commands/common/require_libauto.h"

namespace inspector {
namespace {

struct Association {
  Pointee owner;
  std::string owner_name;  // Of global data.
  Address key = 0;
  std::string key_name;
  Pointee value;
  std::string zone;
};

struct AssociationsResult : Result {
  std::uint64_t count = 0;
  std::vector<Association> associations;

  void write_text(TextWriter& text) const override {
    text.line({counted(count, "association"), Style::kBold});
    Table table{{{"owner"}, {"key"}, {"value"}}};
    for (const Association& one : associations) {
      table.add({one.owner_name.empty() ? one.owner.text()
                                        : "global " + Text(one.owner_name, Style::kName),
                 one.key_name.empty() ? address_text(one.key) : Text(one.key_name, Style::kName),
                 one.value.text()});
    }
    text.table(table, 2);
    text.omitted(count - associations.size(), "association", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    json.field("count", count);
    json.objects("associations", associations, [&](const Association& one) {
      json.address("owner", one.owner.value).name("owner_name", one.owner_name);
      json.field("owner_block", one.owner.block);
      json.address("key", one.key).name("key_name", one.key_name);
      one.value.write_fields(json);
      json.field("zone", one.zone);
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  Session& session = request.session();
  const auto_heap::LibautoHeap& heap = require_libauto(session, "table of associations");
  const std::optional<std::uint32_t> wanted = request.zone();
  const std::uint64_t limit = read_limit(request);
  const auto global_name = [&](Address address) {
    return session.symbols().module_at(address) ? session.symbols().describe(address) : "";
  };
  auto result = std::make_unique<AssociationsResult>();
  Namer namer(session);
  for (std::uint32_t index = 0; index < heap.zones().size(); ++index) {
    if (wanted && index != *wanted) continue;
    auto entries = heap.collector().zones()[index].associations;
    std::ranges::sort(entries, {}, [](const auto& one) { return std::pair(one.owner, one.key); });
    for (const auto& entry : entries) {
      if (entry.in_module != 0 && !session.symbols().module_at(entry.owner)) continue;
      if (result->count++ >= limit) continue;
      session.progress().step("naming associations", 0);
      result->associations.push_back({find_pointee(session, namer, entry.owner),
                                      global_name(entry.owner), entry.key, global_name(entry.key),
                                      find_pointee(session, namer, entry.value),
                                      heap.zones()[index].name});
    }
  }
  return result;
}

}  // namespace

Command associations_command() {
  return {.name = "associations",
          .brief = "the associations: owner, key and value",
          .description =
              "A value lives as long as its owner does. An owner that is global data makes it a "
              "root.",
          .example = "associations",
          .options = {limit_option("associations")},
          .run = run};
}

}  // namespace inspector
