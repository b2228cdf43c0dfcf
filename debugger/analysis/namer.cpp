#include "debugger/analysis/namer.h"

#include "debugger/analysis/view.h"

namespace inspector {
namespace {

constexpr std::size_t kMostPaths = 100;
constexpr std::size_t kLongestPath = 10'000;

}  // namespace

std::optional<NamedHop> Namer::along_path(BlockId id, const Reference* onward) {
  const BlockId blocks = session_.heap().first_chunk();
  if (blocks <= kSmallHeapBlocks || id >= blocks || !session_.has_target()) return std::nullopt;
  // A registered type is known without inference, so it needs no path.
  const std::optional<RegisteredType> registered = session_.heap().registered_type(id);
  const bool is_known =
      registered && !registered->is_array && !registered->has_better_name_elsewhere();
  if (is_known || paths_taken_++ >= kMostPaths) return std::nullopt;
  const Graph& graph = session_.graph();
  Path path =
      nearest_path(graph, graph.roots(), id, session_.progress()).value_or(Path{.blocks = {id}});
  // A word that may be stale has no type to pass on. The ranked search costs more, so it comes
  // second.
  View& view = session_.view();
  if (path.root && !path.root->exact && view.rank_of(*path.root) > RootRank::kVariable) {
    path = view.holders().path(id);
  }
  if (path.blocks.size() > kLongestPath) {
    paths_taken_ = kMostPaths;
    return std::nullopt;
  }
  std::vector<Reference> references = graph.links_along(path.blocks);
  if (onward != nullptr) references.push_back(*onward);
  return session_.names()
      .path(path.root ? &*path.root : nullptr, path.blocks[0], references)
      .at(path.blocks.size() - 1);
}

BlockLabel Namer::block(BlockId id) {
  const std::optional<NamedHop> hop = along_path(id, nullptr);
  return label_block(session_, id, hop ? hop->type : session_.names().type_of(id));
}

SlotLabel Namer::slot(const Reference& reference) {
  const auto hop = along_path(reference.from, &reference);
  SlotLabel label =
      hop ? label_slot(session_.heap(), reference, hop->slot) : label_slot(session_, reference);
  label.stored_at = where_stored(session_, reference);
  return label;
}

}  // namespace inspector
