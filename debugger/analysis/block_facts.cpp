#include "debugger/analysis/block_facts.h"

#include <fmt/core.h>

#include "debugger/analysis/session.h"

namespace inspector {

BlockFacts gather_facts(Session& session, BlockLabel label) {
  const Heap& heap = session.heap();
  BlockFacts facts{.block = heap.block(label.id)};
  facts.label = std::move(label);
  if (facts.label.in_malloc) return facts;
  if (facts.block.zone < heap.zones().size()) facts.zone = heap.zones()[facts.block.zone].name;
  facts.among_zones = heap.zones().size() > 1;
  facts.has_age = heap.capabilities().tells_ages;
  if (facts.block.local_to != 0)
    facts.local_thread = describe_thread(session, facts.block.local_to);
  const SiteId site = session.names().site_of(facts.label.id);
  if (site != kNoSite) facts.site = session.names().site(site);
  return facts;
}

std::string describe_thread(Session& session, std::uint64_t os_id) {
  if (session.has_target()) {
    for (const Thread& thread : session.target().threads()) {
      if (thread.os_id == os_id) return fmt::format("thread {}", thread.number);
    }
  }
  return fmt::format("the thread with OS id {}", os_id);
}

}  // namespace inspector
