#include "lldb_commands/formatters.h"

#include <lldb/API/SBData.h>
#include <lldb/API/SBError.h>
#include <lldb/API/SBStream.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBType.h>
#include <lldb/API/SBTypeCategory.h>
#include <lldb/API/SBTypeNameSpecifier.h>
#include <lldb/API/SBTypeSummary.h>

#include <algorithm>
#include <cinttypes>
#include <string>
#include <string_view>

namespace inspector {
namespace {

lldb::SBType class_of(lldb::SBValue& value) {
  return value.GetType().GetDereferencedType().GetCanonicalType().GetUnqualifiedType();
}

bool is_one_of_ours(lldb::SBValue& value, std::string_view start) {
  const char* name = class_of(value).GetName();
  return name != nullptr && std::string_view(name).starts_with(start) &&
         std::string_view(name).ends_with('>');
}

bool summarise_pointer(lldb::SBValue value, lldb::SBTypeSummaryOptions /*options*/,
                       lldb::SBStream& out) {
  lldb::SBError error;
  const std::uint64_t address = pointer_in(value).GetValueAsUnsigned(error);
  if (error.Fail()) return false;
  out.Printf(address == 0 ? "nullptr" : "%#" PRIx64, address);
  return true;
}

bool summarise_array(lldb::SBValue value, lldb::SBTypeSummaryOptions /*options*/,
                     lldb::SBStream& out) {
  constexpr std::uint64_t kMostElements = 8;
  lldb::SBError error;
  const std::uint64_t size = value.GetChildMemberWithName("size_").GetValueAsUnsigned(error);
  if (error.Fail()) return false;
  out.Printf("size=%" PRIu64, size);
  lldb::SBValue first = pointer_in(value);
  std::string elements;
  for (std::uint32_t index = 0; index < std::min(size, kMostElements); ++index) {
    lldb::SBValue element = first.GetChildAtIndex(index, lldb::eNoDynamicValues, true);
    if (index == 0) element = first.Dereference();
    const char* text = element.GetSummary() != nullptr ? element.GetSummary() : element.GetValue();
    if (text == nullptr) return true;
    elements += (index == 0 ? "" : ", ") + std::string(text);
  }
  if (size != 0) out.Printf(" {%s%s}", elements.c_str(), size > kMostElements ? ", ..." : "");
  return true;
}

bool summarise_table(lldb::SBValue value, lldb::SBTypeSummaryOptions /*options*/,
                     lldb::SBStream& out) {
  lldb::SBError error;
  const std::uint64_t size = value.GetChildMemberWithName("size_").GetValueAsUnsigned(error);
  if (error.Success()) out.Printf("size=%" PRIu64, size);
  return error.Success();
}

}  // namespace

lldb::SBValue pointer_in(lldb::SBValue value) {
  if (is_one_of_ours(value, "autogc::Array<")) value = value.GetChildMemberWithName("elements_");
  if (is_one_of_ours(value, "autogc::Member<") || is_one_of_ours(value, "autogc::Root<")) {
    return value.GetChildMemberWithName("pointer_");
  }
  if (!is_one_of_ours(value, "autogc::Weak<")) return value;
  // A Weak hides its pointer from the collector by negating it.
  lldb::SBError error;
  std::uint64_t address = -value.GetChildMemberWithName("hidden_").GetValueAsUnsigned(error);
  if (error.Fail()) return {};
  const auto data = lldb::SBData::CreateDataFromUInt64Array(lldb::eByteOrderLittle, 8, &address, 1);
  return value.CreateValueFromData("pointer", data,
                                   class_of(value).GetTemplateArgumentType(0).GetPointerType());
}

void add_formatters(lldb::SBDebugger& debugger) {
  constexpr std::uint32_t kOptions =
      lldb::eTypeOptionCascade | lldb::eTypeOptionSkipPointers | lldb::eTypeOptionHideChildren;
  lldb::SBTypeCategory category = debugger.CreateCategory("libauto");
  category.AddTypeSummary(
      lldb::SBTypeNameSpecifier("^autogc::(Member|Root|Weak)<.+>$", /*is_regex=*/true),
      lldb::SBTypeSummary::CreateWithCallback(summarise_pointer, kOptions, "the pointer"));
  category.AddTypeSummary(
      lldb::SBTypeNameSpecifier("^autogc::Array<.+>$", /*is_regex=*/true),
      lldb::SBTypeSummary::CreateWithCallback(summarise_array, kOptions, "the elements"));
  category.AddTypeSummary(
      lldb::SBTypeNameSpecifier("^autogc::Hash(Map|Set)<.+>$", /*is_regex=*/true),
      lldb::SBTypeSummary::CreateWithCallback(summarise_table, kOptions, "the size"));
  category.SetEnabled(true);
}

}  // namespace inspector
