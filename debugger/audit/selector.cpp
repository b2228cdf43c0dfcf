#include "debugger/audit/selector.h"

#include <algorithm>
#include <deque>

namespace inspector::audit {
namespace {

// In this order, "and" is the minimum.
enum class Match : std::uint8_t { kNo, kMaybe, kYes };

constexpr std::size_t kBlocksPerStep = 16384;

// The sizes of the blocks that could be of some types without showing it.
class HiddenSizes {
 public:
  HiddenSizes() = default;
  explicit HiddenSizes(const std::vector<TypeName>& types) {
    for (const TypeName& type : types) {
      if (type.evidence == Evidence::kInferred) type_sizes_.push_back(type.size);
    }
  }

  bool empty() const { return type_sizes_.empty(); }
  bool contains(std::uint64_t block_size) const {
    return std::any_of(type_sizes_.begin(), type_sizes_.end(), [&](std::uint64_t size) {
      return size == 0 || (block_size >= size && block_size <= largest_block_for(size));
    });
  }

 private:
  // Collectors may add a byte, and round up to 16 bytes, to a size class, or to whole pages.
  static std::uint64_t largest_block_for(std::uint64_t size) {
    const std::uint64_t rounded = (size + 16) / 16 * 16;
    if (size < 128) return rounded;
    return rounded + std::max<std::uint64_t>(rounded / 2, size >= 2048 ? 4096 : 0);
  }

  std::vector<std::uint64_t> type_sizes_;
};

// Extends `queue`, from `next` on, to all that it leads to. Calls visit(from, to) for each new
// block.
template <typename Visit>
void spread(const Graph& graph, FlatArray<BlockId>& queue, std::size_t next, BlockSet& seen,
            Progress& progress, Visit visit) {
  for (; next < queue.size(); ++next) {
    if (next % kBlocksPerStep == 0) progress.step("searching", double(next) / graph.block_count());
    const BlockId from = queue[next];
    for (const BlockId to : graph.forward().of(from)) {
      if (!seen.insert(to)) continue;
      queue.push_back(to);
      visit(from, to);
    }
  }
}

}  // namespace

View::View(const Graph& whole, Names& names, const std::vector<std::string>& ignore,
           Progress& progress)
    : progress_(progress),
      ignore_(names, ignore),
      graph_(whole.without(ignore_.filter(), progress)),
      reachability_(graph_, progress) {}

const LastingPaths& View::holders() {
  if (!holders_) holders_.emplace(graph_, reachability_, progress_);
  return *holders_;
}

// All that a global or a field leads to, whatever else holds it too.
class Selector::Through {
 public:
  Through(Selector& owner, View& view, const std::string& holder, bool allow_untyped)
      : view_(view),
        count_(view.graph().block_count()),
        sure_(count_),
        seen_(count_),
        from_(count_) {
    const Graph& graph = view.graph();
    const IgnoreFilter slots(owner.names_, {&holder, 1});
    const Filter filter = slots.filter();
    for (const Root& root : graph.roots()) {
      if (filter.ignores_root && filter.ignores_root(root) && enter(root.block, kNoBlock)) {
        roots_[root.block] = &root;
      }
    }
    if (filter.ignores_reference) enter_references(filter, owner.progress_);
    entries_ = queue_.size();
    spread(graph, queue_, 0, seen_, owner.progress_,
           [&](BlockId from, BlockId to) { from_[to] = from; });
    for (const BlockId block : queue_) sure_.insert(block);
    saw_holder_ = slots.unmatched().empty();

    // An untyped block may be of the class that has the field.
    if (allow_untyped || !filter.ignores_reference) return;
    const HiddenSizes hidden(owner.lexicon_.owners(owner.names_, holder));
    const std::size_t first_unsure = queue_.size();
    for (const BlockId block : view.reachability().order()) {
      if (owner.names_.type_of(block) != kNoType ||
          !hidden.contains(graph.heap().extent(block).size())) {
        continue;
      }
      for (const BlockId target : graph.forward().of(block)) enter(target, block);
    }
    spread(graph, queue_, first_unsure, seen_, owner.progress_, [](BlockId, BlockId) {});
  }

  bool saw_holder() const { return saw_holder_; }
  Match match(BlockId block) const {
    return sure_.contains(block) ? Match::kYes : seen_.contains(block) ? Match::kMaybe : Match::kNo;
  }

  Path path(BlockId block) const {
    BlockSet entries(count_);
    for (std::size_t i = 0; i < entries_; ++i) entries.insert(queue_[i]);
    std::vector<BlockId> tail = {block};
    while (!entries.contains(tail.back())) tail.push_back(from_[tail.back()]);
    const BlockId holder = from_[tail.back()];
    Path path =
        holder == kNoBlock ? Path{*roots_.at(tail.back()), {}} : view_.holders().path(holder);
    path.blocks.insert(path.blocks.end(), tail.rbegin(), tail.rend());
    return path;
  }

 private:
  bool enter(BlockId block, BlockId from) {
    if (!seen_.insert(block)) return false;
    queue_.push_back(block);
    from_[block] = from;
    return true;
  }

  void enter_references(const Filter& filter, Progress& progress) {
    const std::span<const BlockId> order = view_.reachability().order();
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (i % 4096 == 0) progress.step("finding fields", double(i) / double(order.size()));
      for (const Reference& reference : view_.graph().references_from(order[i])) {
        if (filter.ignores_reference(reference)) enter(reference.to, reference.from);
      }
    }
  }

  View& view_;
  BlockId count_;
  BlockSet sure_;
  BlockSet seen_;
  FlatArray<BlockId> from_;
  FlatArray<BlockId> queue_;
  // The first blocks of the queue are those that the slots hold directly.
  std::size_t entries_ = 0;
  std::map<BlockId, const Root*> roots_;
  bool saw_holder_ = false;
};

// The conditions that a block meets or fails by itself.
class Selector::Matcher {
 public:
  Matcher(Selector& owner, const Selection& selection, bool allow_untyped)
      : heap_(owner.graph_.heap()),
        names_(owner.names_),
        selection_(selection),
        site_(selection.site) {
    if (selection.type.empty()) return;
    wanted_ = wanted_type_name(selection.type);
    const std::optional<TypeName> type = names_.find_type(wanted_);
    if (!type) return;
    if (!allow_untyped && type->evidence == Evidence::kInferred) {
      hidden_ = HiddenSizes(owner.lexicon_.family(names_, wanted_));
    }
    wanted_ = wanted_type_name(type->qualified_name);  // The rule may have named a typedef.
  }

  Match match(BlockId id) {
    const Match found = std::min(match_type(id), match_site(id));
    if (found == Match::kNo || (!selection_.retained && !selection_.tracked)) return found;
    const Block block = heap_.block(id);
    const bool fails =
        (selection_.retained && block.retain_count == 0) || (selection_.tracked && !block.tracked);
    return fails ? Match::kNo : found;
  }

  bool saw_type() const { return has_yes(by_type_); }
  bool saw_site() const { return has_yes(by_site_); }

 private:
  using Cache = std::vector<std::optional<bool>>;

  static bool has_yes(const Cache& cache) {
    return std::find(cache.begin(), cache.end(), true) != cache.end();
  }

  template <typename Test>
  static Match cached(Cache& cache, std::uint32_t id, Test test) {
    if (id >= cache.size()) cache.resize(id + 1);
    if (!cache[id]) cache[id] = test();
    return *cache[id] ? Match::kYes : Match::kNo;
  }

  Match match_type(BlockId block) {
    if (selection_.type.empty()) return Match::kYes;
    const TypeId type = names_.type_of(block);
    if (type == kNoType)
      return hidden_.contains(heap_.extent(block).size()) ? Match::kMaybe : Match::kNo;
    return cached(by_type_, type, [&] { return is_kind_of(names_.type(type), wanted_); });
  }

  Match match_site(BlockId block) {
    if (selection_.site.empty()) return Match::kYes;
    const SiteId site = names_.site_of(block);
    if (site == kNoSite) return Match::kMaybe;
    return cached(by_site_, site, [&] { return site_.matches(names_.site(site)); });
  }

  const Heap& heap_;
  Names& names_;
  const Selection& selection_;
  SitePattern site_;
  std::string wanted_;
  HiddenSizes hidden_;
  Cache by_type_;
  Cache by_site_;
};

View& Selector::view(const std::vector<std::string>& ignore) {
  return views_.try_emplace(ignore, graph_, names_, ignore, progress_).first->second;
}

Chosen Selector::choose(const Rule& rule, const std::vector<Allowance>& allowances) {
  struct Excuse {
    const Allowance& allowance;
    Matcher matcher;
    const View* without_holder;  // What is still reachable here has another holder.
  };
  std::deque<Excuse> excuses;
  for (const Allowance& allowance : allowances) {
    const auto& rules = allowance.rules;
    if (!rules.empty() && std::find(rules.begin(), rules.end(), rule.name) == rules.end()) continue;
    std::vector<std::string> ignore = rule.ignore;
    ignore.push_back(allowance.selection.held_through);
    excuses.push_back({allowance, Matcher(*this, allowance.selection, true),
                       ignore.back().empty() ? nullptr : &view(ignore)});
  }

  Chosen chosen = {.view = &view(rule.ignore)};
  const auto is_allowed = [&](BlockId block) {
    for (Excuse& excuse : excuses) {
      if (excuse.matcher.match(block) != Match::kYes) continue;
      if (excuse.without_holder && excuse.without_holder->reachability().reachable(block)) continue;
      std::uint64_t& used = chosen.allowed[&excuse.allowance];
      if (used == excuse.allowance.max_count) continue;
      ++used;
      return true;
    }
    return false;
  };

  Matcher matcher(*this, rule.selection, rule.allow_untyped);
  std::optional<Through> through;
  if (!rule.selection.held_through.empty()) {
    through.emplace(*this, *chosen.view, rule.selection.held_through, rule.allow_untyped);
    chosen.saw_holder = through->saw_holder();
  }
  const std::span<const BlockId> order = chosen.view->reachability().order();
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i % kBlocksPerStep == 0) progress_.step("checking rules", double(i) / double(order.size()));
    const BlockId block = order[i];
    const Match match =
        std::min(matcher.match(block), through ? through->match(block) : Match::kYes);
    if (match == Match::kNo || (zone_ && graph_.heap().block(block).zone != *zone_)) continue;
    if (is_allowed(block)) continue;
    const bool is_sure = match == Match::kYes;
    (is_sure ? chosen.blocks : chosen.unsure_blocks).push_back(block);
    (is_sure ? chosen.amount : chosen.unsure) += {1, graph_.heap().extent(block).size()};
    chosen.unsure_of_sites |= !rule.selection.site.empty() && names_.site_of(block) == kNoSite;
  }
  chosen.saw_type = matcher.saw_type();
  chosen.saw_site = matcher.saw_site();
  if (through && !chosen.blocks.empty()) chosen.path_through = through->path(chosen.blocks[0]);
  return chosen;
}

std::uint64_t Selector::retained_bytes(const Chosen& chosen, bool with_unsure) {
  const Graph& graph = chosen.view->graph();
  BlockSet seen(graph.block_count());
  for (const BlockId block : chosen.blocks) seen.insert(block);
  if (with_unsure) {
    for (const BlockId block : chosen.unsure_blocks) seen.insert(block);
  }
  FlatArray<BlockId> survivors;
  for (const Root& root : graph.roots()) {
    if (seen.insert(root.block)) survivors.push_back(root.block);
  }
  spread(graph, survivors, 0, seen, progress_, [](BlockId, BlockId) {});
  std::uint64_t bytes = 0;
  for (const BlockId block : chosen.view->reachability().order())
    bytes += graph.heap().extent(block).size();
  for (const BlockId block : survivors) bytes -= graph.heap().extent(block).size();
  return bytes;
}

}  // namespace inspector::audit
