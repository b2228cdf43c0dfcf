// The program's root callbacks and mark procedures, and what they pushed in the last collection.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector::auto_heap {
namespace {

std::string name_of(const Symbols& symbols, Address function) {
  if (const std::optional<Symbol> symbol = symbols.containing(function)) return symbol->name;
  const ModuleLayout* module = symbols.module_at(function);
  return module != nullptr ? "in " + module->name : hex(function);
}

// Empty if the record is all that there is to know.
std::string blind_spot_for(const format::ZoneRecord& zone, const std::string& code) {
  if (zone.push_record == format::PushRecord::kCurrent) return {};
  return fmt::format("{}, which cannot be run here; {}", code,
                     zone.push_record == format::PushRecord::kComplete
                         ? "what it gave is known only as of the last collection"
                         : "no collection has recorded all that it gives");
}

}  // namespace

Address LibautoHeap::root_callback_of(const ZoneTables& zone) const {
  const Address slot = zone.record.root_callback_slot;
  const Address callback =
      slot != 0 ? collector_.target().read_value<Address>(slot).value_or(0) : 0;
  return callback != zone.record.idle_root_callback ? callback : 0;
}

void LibautoHeap::find_marking_code(Progress& progress) {
  for (const ZoneTables& zone : collector_.zones()) {
    if (const Address callback = root_callback_of(zone)) {
      const std::string code =
          fmt::format("the program gives roots from a callback ({})", name_of(symbols_, callback));
      marking_code_.push_back({callback, 0, blind_spot_for(zone.record, code)});
    }
  }
  std::set<std::pair<Address, std::uint64_t>> seen;
  Scanner rules = scanner();
  for (const Span& span : blocks_.spans()) {
    if (!classes_.has_rules(span.zone)) continue;
    progress.step("reading scan rules", double(span.first_id) / (double(blocks_.count()) + 1));
    blocks_.for_each(span.first_id, span.block_count, [&](const Cell& cell) {
      const ScanRule* rule = rules.rule_of(cell);
      if (rule == nullptr || rule->procedure == 0) return;
      if (!seen.emplace(rule->procedure, span.cell_bytes).second) return;
      const std::string code =
          fmt::format("the program marks some blocks with a mark procedure ({})",
                      name_of(symbols_, rule->procedure));
      marking_code_.push_back({rule->procedure, span.cell_bytes,
                               blind_spot_for(collector_.zones()[span.zone].record, code)});
    });
  }
  note_gap_in_scan(rules);
}

// A younger block at a recorded address has only taken the place of one that was freed since.
BlockId LibautoHeap::find_survivor(Address value, std::uint32_t zones) const {
  const BlockId id = blocks_.resolve(value, zones);
  return id != kNoBlock && blocks_.cell(id).is_old() ? id : kNoBlock;
}

void LibautoHeap::add_pushed_roots(const ZoneTables& zone, std::uint32_t bit,
                                   Pushes& pushes) const {
  for (const format::PushEntry& entry : zone.pushes) {
    const BlockId block = entry.holder == 0 ? find_survivor(entry.value, bit) : kNoBlock;
    if (block == kNoBlock) continue;
    const bool is_unscanned = entry.slot == format::kKeptUnscanned;
    if (is_unscanned) pushes.references[block] = {};
    // A slot that has changed since would give the root a name that no longer fits.
    const bool has_slot =
        entry.slot > format::kKeptUnscanned && cached<Address>(entry.slot) == entry.value;
    pushes.roots.push_back({.kind = has_slot ? RootKind::kGlobal : RootKind::kRetained,
                            .block = block,
                            .slot = has_slot ? entry.slot : 0,
                            .value = entry.value,
                            .detail = "pushed by the root callback at the last collection"});
  }
}

void LibautoHeap::add_pushed_references(const MarkingCode& code, std::uint32_t zone,
                                        Pushes& pushes) const {
  // With a complete record we know which words a procedure has passed over. Otherwise all count.
  const ZoneTables& tables = collector_.zones()[zone];
  const bool is_complete = tables.record.push_record != format::PushRecord::kPartial;
  std::map<BlockId, std::vector<format::PushEntry>> by_holder;
  Scanner rules = scanner();
  for (const Span& span : blocks_.spans()) {
    if (span.zone != zone || span.cell_bytes != code.block_bytes) continue;
    blocks_.for_each(span.first_id, span.block_count, [&](const Cell& cell) {
      const ScanRule* rule = cell.is_old() ? rules.rule_of(cell) : nullptr;
      if (rule != nullptr && rule->procedure == code.function) by_holder[cell.id];
    });
  }
  for (const format::PushEntry& entry : tables.pushes) {
    const auto holder = by_holder.find(blocks_.find(entry.holder));
    if (holder != by_holder.end()) holder->second.push_back(entry);
  }

  for (auto& held : by_holder) {
    const BlockId holder = held.first;
    std::vector<format::PushEntry>& entries = held.second;
    const auto order = [](const format::PushEntry& one) { return std::pair(one.value, one.slot); };
    std::ranges::sort(entries, {}, order);
    std::vector<Reference> references;
    std::vector<Reference> weak;
    std::set<Address> in_own_words;
    const AddressRange extent = blocks_.extent(holder);
    for (const Reference& reference : references_from(holder)) {
      if (reference.kind != ReferenceKind::kConservative) {
        (reference.kind == ReferenceKind::kWeak ? weak : references).push_back(reference);
        continue;
      }
      // A procedure need not say where it found a value.
      const auto was_pushed = [&](Address slot) {
        return std::ranges::binary_search(entries, std::pair(reference.value, slot), {}, order);
      };
      if (is_complete && !was_pushed(extent.begin + reference.offset) && !was_pushed(0)) continue;
      references.push_back(reference);
      in_own_words.insert(reference.value);
    }
    for (const format::PushEntry& entry : entries) {
      const BlockId to = find_survivor(entry.value, 1U << zone);
      if (to == kNoBlock || !in_own_words.insert(entry.value).second) continue;
      const Address key = entry.slot > format::kKeptUnscanned ? entry.slot : 0;
      references.push_back({holder, to, key, entry.value, ReferenceKind::kAssociation});
    }
    references.insert(references.end(), weak.begin(), weak.end());
    pushes.references[holder] = std::move(references);
  }
}

Pushes LibautoHeap::pushes_of(const MarkingCode& code) const {
  Pushes pushes;
  for (std::uint32_t index = 0; index < collector_.zones().size(); ++index) {
    const ZoneTables& zone = collector_.zones()[index];
    if (code.block_bytes != 0) {
      add_pushed_references(code, index, pushes);
    } else if (root_callback_of(zone) == code.function) {
      add_pushed_roots(zone, 1U << index, pushes);
    }
  }
  return pushes;
}

}  // namespace inspector::auto_heap
