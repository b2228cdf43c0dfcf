#include "lldb_commands/write_counter.h"

#include <lldb/API/SBAddress.h>
#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBFrame.h>
#include <lldb/API/SBStream.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBThread.h>
#include <lldb/API/SBType.h>
#include <lldb/API/SBTypeCategory.h>
#include <lldb/API/SBTypeNameSpecifier.h>
#include <lldb/API/SBTypeSummary.h>

#include <atomic>

namespace inspector {
namespace {

bool number_the_call(lldb::SBValue /*value*/, lldb::SBTypeSummaryOptions /*options*/,
                     lldb::SBStream& summary) {
  static std::atomic<unsigned> calls = 0;
  summary.Printf("%u", ++calls);
  return true;
}

}  // namespace

std::uint64_t WriteCounter::count(lldb::SBProcess& process) {
  // Without a summary (the user has deleted ours, say), every call counts as a write.
  if (process.GetUniqueID() != process_id_ || summary().empty()) watch(process);
  std::string now = summary();
  if (now.empty() || now != last_summary_) ++count_;
  last_summary_ = std::move(now);
  return count_;
}

void WriteCounter::overlook_writes_since_count() { last_summary_ = summary(); }

void WriteCounter::watch(lldb::SBProcess& process) {
  lldb::SBTarget target = process.GetTarget();
  // A type that no program has, so that no variable of the user's gets this summary. It is built
  // on void, since most basic types have other numbers in LLDB 14.
  lldb::SBType type = target.GetBasicType(lldb::eBasicTypeVoid);
  for (int stars = 0; stars < 9; ++stars) type = type.GetPointerType();
  type = type.GetArrayType(1);
  lldb::SBTypeCategory category = target.GetDebugger().CreateCategory("autogc");
  category.AddTypeSummary(
      lldb::SBTypeNameSpecifier(type.GetName()),
      lldb::SBTypeSummary::CreateWithCallback(number_the_call, 0, "autogc: notices writes"));
  category.SetEnabled(true);

  const lldb::addr_t readable = process.GetThreadAtIndex(0).GetFrameAtIndex(0).GetPC();
  probe_ = target.CreateValueFromAddress("probe", lldb::SBAddress(readable, target), type);
  process_id_ = process.GetUniqueID();
}

std::string WriteCounter::summary() {
  const char* text = probe_.GetSummary();
  return text != nullptr ? text : "";
}

}  // namespace inspector
