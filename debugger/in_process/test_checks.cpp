// The checks behind the GoogleTest matchers of autogc/gtest.h.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "debugger/analysis/name_patterns.h"
#include "debugger/analysis/view.h"
#include "debugger/in_process/entry.h"
#include "debugger/render/explained_path.h"
#include "debugger/render/growth.h"
#include "libauto/format/published_heap.h"
#include "libauto/os/x86_64/scratch_registers.h"

extern "C" libauto::format::PublishedHeap auto_published_heap;

struct auto_testing_scope {
  std::vector<std::string> ignore;
  inspector::Census census;
  // Of the reachable blocks, in order. No collector scans a FlatArray.
  inspector::FlatArray<inspector::Address> addresses;
};

namespace inspector {
namespace {

constexpr int kHolds = 0;
constexpr int kFails = 1;
constexpr int kCannotTell = 2;

// Returns how many blocks are left.
std::uint64_t collect_each_zone_once() {
  std::uint64_t left = 0;
  for (const Address address : auto_published_heap.zones) {
    if (address == 0) continue;
    auto* zone = static_cast<auto_zone_t*>(pointer_to(address));
    auto_collect(zone, AUTO_COLLECT_EXHAUSTIVE_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
    auto_zone_run_finalizers(zone);
    auto_statistics_t statistics = {};
    auto_zone_statistics(zone, &statistics);
    left += statistics.malloc_statistics.blocks_in_use;
  }
  return left;
}

// Garbage can hold a Root or a retain count until its destructor has run, and that may let go of a
// block with such a destructor, in any zone. Other threads may allocate all the while, so this ends
// when the count of blocks stops falling. A deferred finalizer takes a round to show in the count.
void collect_every_zone() {
  constexpr int kIdleRounds = 2;
  std::uint64_t fewest = collect_each_zone_once();
  for (int idle = 0; idle < kIdleRounds;) {
    const std::uint64_t left = collect_each_zone_once();
    idle = left < fewest ? 0 : idle + 1;
    fewest = std::min(fewest, left);
  }
}

// This process now, without the stack words and registers that point at the blocks in question.
struct Moment {
  Moment(const Caller& caller, const std::vector<std::string>& ignore,
         const std::function<bool(Address)>& is_in_question)
      : session(freeze_this_process(caller)),
        view(*session, ignore, {.ignores_root = [&](const Root& root) {
          return is_transient(root) && !root.exact &&
                 is_in_question(session->heap().block(root.block).address);
        }}) {}

  // Call it after the search, whose own reads may have failed.
  void require_whole_heap() {
    const std::vector<std::string> spots = view.heap().blind_spots();
    if (!spots.empty()) throw Error("the heap is incomplete: " + spots[0]);
  }
  Census census() { return take_census(view); }
  ExplainedPath explain(BlockId block) { return explain_path(view, view.best_path(block)); }

  std::shared_ptr<Session> session;
  View view;
};

// `check` returns why it fails, or nothing if it holds.
int answer(char** why, const std::function<std::string()>& check) {
  int status = kCannotTell;
  answer_or_complain("a matcher", [&] {
    std::string text;
    try {
      text = check();
      status = text.empty() ? kHolds : kFails;
    } catch (const Error& error) {
      text = printable(error.what());
    }
    *why = strdup(text.c_str());
  });
  return status;
}

std::string why_held(const Caller& caller, const std::uintptr_t* weak, const char* ignore) {
  collect_every_zone();
  // This variable keeps the block alive until the process is copied, so no other can take its
  // address.
  const volatile Address address = address_of(auto_read_hidden_weak_reference(weak));
  if (address == 0) return "";
  auto_zone_t* zone = auto_zone_from_pointer(pointer_to(address));
  if (zone == nullptr) throw Error(hex(address) + " is not in a collected block");
  const Address start = address_of(auto_zone_base_pointer(zone, pointer_to(address)));

  Moment now(caller, split_names(ignore), [&](Address block) { return block == start; });
  const BlockId block = now.view.heap().find(address);
  if (block == kNoBlock || !now.view.reachability().reachable(block)) {
    now.require_whole_heap();
    return "";
  }
  TextWriter text;
  text.line("whose block is held by");
  write_path(text, now.explain(block), "", 4);
  return text.str();
}

std::string why_grown(const Caller& caller, const auto_testing_scope* scope) {
  constexpr std::size_t kMostRows = 6;
  if (scope == nullptr) throw Error("the scope's start could not be recorded");
  collect_every_zone();
  Moment now(caller, scope->ignore,
             [&](Address block) { return !std::ranges::binary_search(scope->addresses, block); });
  Growth growth = compare(scope->census, now.census());
  now.require_whole_heap();
  if (growth.total.count() <= 0 && growth.total.bytes() <= 0) return "";

  TextWriter text;
  text.line(fmt::format("which left {} and {} blocks", format_bytes_change(growth.total.bytes()),
                        format_count_change(growth.total.count())));
  const auto way = std::ranges::find_if(
      growth.paths, [](const Change& each) { return each.bytes() > 0 || each.count() > 0; });
  const BlockId example = way->example;
  growth.keep_at_most(kMostRows);
  text.table(change_table("type", growth.types), 4);
  text.line("most of it held like this:", 2);
  write_path(text, now.explain(example), "", 4);
  return text.str();
}

}  // namespace

extern "C" int check_collectable(const Caller* caller, const std::uintptr_t* weak,
                                 const char* ignore, char** why) {
  return answer(why, [&] { return why_held(*caller, weak, ignore); });
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_testing_check_collectable, check_collectable);

extern "C" int begin_scope(const Caller* caller, auto_testing_scope** made, const char* ignore,
                           char** why) {
  return answer(why, [&] {
    auto scope = std::make_unique<auto_testing_scope>();
    scope->ignore = split_names(ignore);
    if (auto_zone() != nullptr) {  // Otherwise the program has no heap yet.
      collect_every_zone();
      Moment now(*caller, scope->ignore, [](Address) { return false; });
      scope->census = now.census();
      now.require_whole_heap();
      for (BlockId block = 0; block < now.view.heap().block_count(); ++block) {
        if (!now.view.reachability().reachable(block)) continue;
        scope->addresses.push_back(now.view.heap().block(block).address);
      }
    }
    *made = scope.release();
    return "";
  });
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_testing_begin_scope, begin_scope);

extern "C" int check_growth(const Caller* caller, const auto_testing_scope* scope, char** why) {
  return answer(why, [&] { return auto_zone() == nullptr ? "" : why_grown(*caller, scope); });
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_testing_check_growth, check_growth);

extern "C" [[gnu::visibility("default")]] void auto_testing_end_scope(auto_testing_scope* scope) {
  delete scope;
}

extern "C" [[gnu::visibility("default")]] void auto_testing_clear_registers() {
  libauto::clear_scratch_registers();
}

}  // namespace inspector
