#include "debugger/naming/debug_info_names.h"

namespace inspector {
namespace {

class DebugInfoNames final : public Names {
 public:
  DebugInfoNames(const Target& target, const Symbols& symbols)
      : target_(target), symbols_(symbols) {}

  RootName root(const Root& root) override {
    RootName name;
    name.name = root.kind == RootKind::kGlobal ? symbols_.describe(root.slot) : root.detail;
    for (const Thread& thread : target_.threads()) {
      if (thread.os_id != root.thread) continue;
      name.thread_number = thread.number;
      name.thread_name = thread.name;
    }
    return name;
  }
  std::vector<NamedHop> path(const Root*, BlockId, std::span<const Reference> references) override {
    return std::vector<NamedHop>(references.size() + 1);
  }
  TypeId type_of(BlockId) override { return kNoType; }
  SlotName slot(BlockId, std::uint64_t) override { return {}; }
  const TypeName& type(TypeId) override { return no_type_; }
  std::optional<TypeName> find_type(std::string_view) override { return {}; }
  SiteId site_of(BlockId) override { return kNoSite; }
  const std::vector<SourceLocation>& site(SiteId) override { return no_site_; }
  std::optional<RootName> outside_slot(Address slot) override {
    if (symbols_.module_at(slot) == nullptr) return {};
    return RootName{symbols_.describe(slot)};
  }

 private:
  const Target& target_;
  const Symbols& symbols_;
  TypeName no_type_;
  std::vector<SourceLocation> no_site_;
};

}  // namespace

std::unique_ptr<Names> name_from_debug_info(const Target& target, const Symbols& symbols,
                                            const Heap& /*heap*/, Progress& /*progress*/) {
  return std::make_unique<DebugInfoNames>(target, symbols);
}

}  // namespace inspector
