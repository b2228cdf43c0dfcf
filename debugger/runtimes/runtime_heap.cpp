#include "debugger/runtimes/runtime_heap.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "debugger/heap/libauto/push_recorder.h"
#include "debugger/heap/root_finder.h"

namespace inspector {
namespace {

class RuntimeHeap final : public Heap {
 public:
  RuntimeHeap(const Runtimes& runtimes, const Target& target) : below_(runtimes.heap()) {
    take_roots_from_below(runtimes);
    for (const MarkingCode& code : below_.marking_code()) {
      const auto accounts = [&](const auto& runtime) { return runtime->accounts_for(code); };
      if (std::ranges::none_of(runtimes.all(), accounts)) unknown_code_.push_back(code);
    }
    add_pushes_of_unknown_code(runtimes);
    add_roots(runtimes, target);
  }

  std::span<const Root> roots() const override { return roots_; }
  std::vector<MarkingCode> marking_code() const override { return unknown_code_; }
  std::vector<BlockId> marked_with_roots_from_code() const override {
    return unknown_code_.empty() ? std::vector<BlockId>() : below_.marked_with_roots_from_code();
  }

  std::vector<std::string> blind_spots() const override {
    std::vector<std::string> spots = below_.blind_spots();
    for (const MarkingCode& code : below_.marking_code()) {
      if (std::ranges::count(unknown_code_, code.blind_spot, &MarkingCode::blind_spot) == 0) {
        std::erase(spots, code.blind_spot);
      }
    }
    spots.insert(spots.end(), gaps_.begin(), gaps_.end());
    return spots;
  }

  void scan(BlockId first, std::span<std::uint32_t> counts,
            FlatArray<BlockId>& targets) const override {
    auto changed = remaining_.lower_bound(first);
    for (; changed != remaining_.end() && changed->first - first < counts.size(); ++changed) {
      const std::size_t before = changed->first - first;
      if (before != 0) below_.scan(first, counts.first(before), targets);
      counts[before] = 0;
      for (const Reference& reference : changed->second) {
        if (reference.kind == ReferenceKind::kWeak) continue;
        targets.push_back(reference.to);
        ++counts[before];
      }
      first = changed->first + 1;
      counts = counts.subspan(before + 1);
    }
    if (!counts.empty()) below_.scan(first, counts, targets);
  }

  std::vector<Reference> references_from(BlockId id) const override {
    const auto changed = remaining_.find(id);
    return changed != remaining_.end() ? changed->second : below_.references_from(id);
  }

  const Heap& reader() const override { return below_; }
  std::string collector_name() const override { return below_.collector_name(); }
  Capabilities capabilities() const override { return below_.capabilities(); }
  const std::vector<Zone>& zones() const override { return below_.zones(); }
  BlockId block_count() const override { return below_.block_count(); }
  Block block(BlockId id) const override { return below_.block(id); }
  AddressRange extent(BlockId id) const override { return below_.extent(id); }
  BlockId find(Address address) const override { return below_.find(address); }
  BlockId resolve(Address value) const override { return below_.resolve(value); }
  void sizes(BlockId first, std::span<std::uint64_t> sizes) const override {
    below_.sizes(first, sizes);
  }
  void summarize(BlockId first, std::span<BlockSummary> summaries) const override {
    below_.summarize(first, summaries);
  }
  bool scans_in_parallel() const override { return below_.scans_in_parallel(); }
  std::vector<WeakSlot> weak_slots() const override { return below_.weak_slots(); }
  std::vector<OrderedFinalizer> ordered_finalizers() const override {
    return below_.ordered_finalizers();
  }
  bool list_finalizers(Finalizers& found) const override { return below_.list_finalizers(found); }
  std::vector<HeapThread> threads() const override { return below_.threads(); }
  std::vector<Address> exited_threads() const override { return below_.exited_threads(); }
  std::vector<ThreadActivity> thread_activities(std::optional<std::uint32_t> zone) const override {
    return below_.thread_activities(zone);
  }
  Registrations registrations() const override { return below_.registrations(); }
  std::vector<std::string> warnings() const override { return below_.warnings(); }
  std::string_view freed_by(BlockId id) const override { return below_.freed_by(id); }
  std::optional<std::string> describe_non_block(Address address) const override {
    return below_.describe_non_block(address);
  }
  std::optional<FormerBlock> former_block(Address address) const override {
    return below_.former_block(address);
  }
  std::vector<AddressRange> collector_memory() const override { return below_.collector_memory(); }
  bool describe_pages(PageUse& found) const override { return below_.describe_pages(found); }
  std::optional<RegisteredType> registered_type(BlockId id) const override {
    return below_.registered_type(id);
  }
  std::vector<std::string> registered_type_names() const override {
    return below_.registered_type_names();
  }
  std::vector<Address> allocation_stack(BlockId id) const override {
    return below_.allocation_stack(id);
  }

 private:
  void take_roots_from_below(const Runtimes& runtimes) {
    for (const Root& root : below_.roots()) {
      if (runtimes.group_at(root.slot) != nullptr) continue;  // It is added again, with its name.
      roots_.push_back(root);
      for (const auto& runtime : runtimes.all()) {
        if (runtime->owns(root)) roots_.back().role = RootRole::kOfRuntime;
      }
    }
  }

  // A runtime knows what its code would push now, which is better than what that code last pushed.
  void add_pushes_of_unknown_code(const Runtimes& runtimes) {
    const auto* recorder = dynamic_cast<const PushRecorder*>(&below_);
    if (recorder == nullptr || unknown_code_.empty()) return;
    std::unordered_set<Address> known_slots;
    for (const Root& root : roots_) known_slots.insert(root.slot);
    for (const MarkingCode& code : unknown_code_) {
      Pushes pushes = recorder->pushes_of(code);
      remaining_.merge(pushes.references);
      for (const Root& root : pushes.roots) {
        const bool is_new = root.slot == 0 || (runtimes.group_at(root.slot) == nullptr &&
                                               known_slots.insert(root.slot).second);
        if (is_new) roots_.push_back(root);
      }
    }
  }

  void add_roots(const Runtimes& runtimes, const Target& target) {
    RootFinder finder(target, roots_);
    const RootFinder::Resolve resolve = [&](Address value) { return below_.resolve(value); };
    const auto root_of = [](const RootGroup& group) {
      return Root{
          .kind = group.kind, .thread = group.thread, .detail = group.place, .role = group.role};
    };
    const auto is_root = [&](const Reference& reference) {
      return reference.kind != ReferenceKind::kWeak &&
             reference.kind != ReferenceKind::kAssociation &&
             runtimes.group_at(below_.extent(reference.from).begin + reference.offset) != nullptr;
    };
    std::unordered_set<BlockId> holders;
    for (const auto& [range, group] : runtimes.roots().slots) {
      finder.add_range(range, root_of(*group), resolve);
      const BlockId holder = below_.find(range.begin);
      if (holder == kNoBlock || !holders.insert(holder).second) continue;
      std::vector<Reference> references = references_from(holder);
      std::erase_if(references, is_root);
      remaining_[holder] = std::move(references);
    }
    for (const auto& [value, group] : runtimes.roots().values) {
      finder.add_value(0, value, root_of(*group), resolve);
    }
    gaps_ = finder.blind_spots();
  }

  const Heap& below_;
  std::vector<Root> roots_;
  // The references of each block with slots that have become roots, or with recorded pushes.
  std::map<BlockId, std::vector<Reference>> remaining_;
  std::vector<MarkingCode> unknown_code_;
  std::vector<std::string> gaps_;
};

}  // namespace

std::shared_ptr<const Heap> with_roots_of(const Runtimes& runtimes, const Target& target) {
  const bool has_pushes = dynamic_cast<const PushRecorder*>(&runtimes.heap()) != nullptr &&
                          !runtimes.heap().marking_code().empty();
  if (runtimes.empty() && !has_pushes) return {std::shared_ptr<void>(), &runtimes.heap()};
  return std::make_shared<RuntimeHeap>(runtimes, target);
}

}  // namespace inspector
