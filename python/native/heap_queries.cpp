#include "python/native/heap_queries.h"

#include <algorithm>
#include <limits>

#include "debugger/analysis/describe_address.h"
#include "debugger/analysis/field_condition.h"
#include "debugger/analysis/references.h"
#include "debugger/analysis/type_matcher.h"
#include "debugger/analysis/view.h"
#include "debugger/render/explained_path.h"
#include "debugger/render/facts.h"
#include "debugger/render/values.h"

namespace inspector {
namespace {

void write_row(JsonWriter& json, const Heap& heap, BlockId id) {
  const Block block = heap.block(id);
  json.value(std::vector<std::uint64_t>{id, block.address, block.size});
}

std::string reference_rows(const Heap& heap, const std::vector<Reference>& references,
                           BlockId Reference::*other_end) {
  JsonWriter json;
  json.array(references, [&](const Reference& reference) {
    json.object([&] {
      write_row(json.key("other"), heap, reference.*other_end);
      write_fields_of(json, label_slot(heap, reference, {}));
    });
  });
  return json.str();
}

}  // namespace

std::string heap_summary(Session& session) {
  const Heap& heap = session.heap();
  JsonWriter json;
  json.object([&] {
    json.field("source", session.has_target() ? session.target().description() : "a snapshot")
        .field("collector", heap.collector_name())
        .field("block_count", heap.block_count())
        .field("warnings", session.warnings())
        .field("blind_spots", heap.blind_spots())
        .field("unreadable_registers", session.has_target()
                                           ? session.target().unreadable_registers()
                                           : std::vector<std::string>());
  });
  return json.str();
}

std::string list_blocks(Session& session, BlockId first, BlockId end, const std::string& type) {
  const Heap& heap = session.heap();
  TypeMatcher* matcher = type.empty() ? nullptr : &session.type_matcher(type);
  std::vector<BlockId> ids;
  for (BlockId id = first; id < std::min(end, heap.block_count()); ++id) {
    if (matcher == nullptr || matcher->matches(id)) ids.push_back(id);
  }
  JsonWriter json;
  return json.array(ids, [&](BlockId id) { write_row(json, heap, id); }).str();
}

std::string find_block(Session& session, Address address) {
  JsonWriter json;
  const BlockId block = session.heap().find(address);
  if (block == kNoBlock) return json.value(why_no_block(session, address)).str();
  write_row(json, session.heap(), block);
  return json.str();
}

std::string block_facts(Session& session, BlockId block) {
  const Block facts = session.heap().block(block);
  JsonWriter json;
  json.object([&] {
    json.field("zone", session.heap().zones().at(facts.zone).name)
        .field("retain_count", facts.retain_count)
        .field("is_young", facts.young)
        .field("is_large", facts.large)
        .field("local_to", facts.local_to);
  });
  return json.str();
}

std::string block_type(Session& session, BlockId block) {
  const TypeId id = session.names().type_of(block);
  if (id == kNoType) return "null";
  const TypeName& type = session.names().type(id);
  JsonWriter json;
  json.object([&] {
    json.field("name", type.name)
        .field("qualified_name", type.qualified_name)
        .field("bases", type.bases)
        .field("inferred", type.evidence == Evidence::kInferred);
  });
  return json.str();
}

std::string block_label(Session& session, BlockId block) {
  return JsonWriter().value(session.names().caption(block)).str();
}

std::string block_field(Session& session, BlockId block, const std::string& field) {
  constexpr ReadLimits kWhole{.elements = 1 << 24, .text_bytes = 1 << 30};
  const std::vector<FieldStep> path = field.empty() ? std::vector<FieldStep>() : parse_field(field);
  JsonWriter json;
  write_typed(json, contents_of(session.names()).read(block, path, kWhole), {});
  return json.str();
}

std::string block_bytes(Session& session, BlockId block, std::uint64_t offset, std::uint64_t size) {
  const Address start = session.heap().extent(block).begin + offset;
  std::string bytes(size, '\0');
  if (session.target().read(start, std::as_writable_bytes(std::span(bytes))) != size) {
    throw Error("the block at " + hex(start - offset) + " is missing from " +
                session.target().description());
  }
  return bytes;
}

std::string block_site(Session& session, BlockId block) {
  const SiteId site = session.names().site_of(block);
  if (site == kNoSite || session.names().site(site).empty()) return "null";
  return JsonWriter().value(describe_location(session.names().site(site).front())).str();
}

std::string block_status(Session& session, BlockId block) {
  return session.view().certainty().status(session.view().reachability().reachable(block));
}

std::string block_dominance(Session& session, BlockId block) {
  JsonWriter json;
  json.object([&] {
    write_retained(json, session.view().retained(block));
    json.key("dominator");
    if (const BlockId dominator = session.view().dominator(block); dominator != kNoBlock) {
      write_row(json, session.heap(), dominator);
    } else {
      json.value(nullptr);
    }
  });
  return json.str();
}

std::string references_from(Session& session, BlockId block) {
  return reference_rows(session.heap(), session.heap().references_from(block), &Reference::to);
}

std::string references_to(Session& session, BlockId block) {
  std::vector<Reference> found;
  for_each_referrer(session.view(), block, [&](const Reference& slot) { found.push_back(slot); });
  return reference_rows(session.heap(), found, &Reference::from);
}

std::string field_name(Session& session, BlockId block, std::uint64_t offset) {
  return JsonWriter().value(session.names().slot(block, offset).field).str();
}

std::string describe_path(Session& session, const Path& path) {
  const auto ids_of = [](const ExplainedPath& named) {
    std::vector<BlockId> ids;
    ids.reserve(named.hops.size());
    for (const Hop& hop : named.hops) ids.push_back(hop.block.id);
    return ids;
  };
  const ExplainedPath explained =
      explain_path(session.view(), path, {.max_hops = std::numeric_limits<BlockId>::max()});
  TextWriter text;
  write_path(text, explained);
  JsonWriter json;
  json.object([&] {
    write_fields_of(json, explained);
    json.field("ids", ids_of(explained)).field("text", text.str());
    if (explained.owner) json.field("owner_ids", ids_of(explained.owner->way));
  });
  return json.str();
}

std::string path_between(Session& session, BlockId from, BlockId to) {
  const std::optional<Path> path = session.view().path_between(from, to);
  return path ? describe_path(session, *path) : "null";
}

}  // namespace inspector
