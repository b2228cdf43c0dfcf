#include "lldb_commands/formatters.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBData.h>
#include <lldb/API/SBError.h>
#include <lldb/API/SBStream.h>
#include <lldb/API/SBStructuredData.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBType.h>
#include <lldb/API/SBTypeCategory.h>
#include <lldb/API/SBTypeNameSpecifier.h>
#include <lldb/API/SBTypeSummary.h>

#include <algorithm>
#include <cinttypes>
#include <filesystem>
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

// The value may have been given other children: see autogc_children.py.
lldb::SBValue member_of(lldb::SBValue& value, const char* name) {
  return value.GetNonSyntheticValue().GetChildMemberWithName(name);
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
  const std::uint64_t size = member_of(value, "size_").GetValueAsUnsigned(error);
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

bool summarise_size(lldb::SBValue value, lldb::SBTypeSummaryOptions /*options*/,
                    lldb::SBStream& out) {
  lldb::SBError error;
  const std::uint64_t size = member_of(value, "size_").GetValueAsUnsigned(error);
  if (error.Success()) out.Printf("size=%" PRIu64, size);
  return error.Success();
}

bool summarise_function(lldb::SBValue value, lldb::SBTypeSummaryOptions /*options*/,
                        lldb::SBStream& out) {
  lldb::SBError error;
  const std::uint64_t closure = pointer_in(member_of(value, "closure_")).GetValueAsUnsigned(error);
  const bool is_set = member_of(value, "call_").GetValueAsUnsigned() != 0;
  if (error.Success()) out.Printf(is_set ? "closure at %#" PRIx64 : "nullptr", closure);
  return error.Success();
}

// Returns false in an LLDB that has no Python.
bool add_children(lldb::SBDebugger& debugger) {
  const lldb::SBStructuredData features = lldb::SBDebugger::GetBuildConfiguration();
  Dl_info plugin{};
  if (!features.GetValueForKey("python").GetValueForKey("value").GetBooleanValue() ||
      dladdr(reinterpret_cast<void*>(&add_children), &plugin) == 0) {
    return false;
  }
  const auto script =
      std::filesystem::path(plugin.dli_fname).parent_path() / "lldb/autogc_children.py";
  lldb::SBCommandReturnObject result;
  debugger.GetCommandInterpreter().HandleCommand(
      fmt::format("command script import \"{}\"", script.string()).c_str(), result);
  return result.Succeeded();
}

}  // namespace

bool is_our_pointer(lldb::SBValue value) {
  return is_one_of_ours(value, "autogc::Member<") || is_one_of_ours(value, "autogc::Root<") ||
         is_one_of_ours(value, "autogc::Weak<");
}

lldb::SBValue pointer_in(lldb::SBValue value) {
  if (is_one_of_ours(value, "autogc::Array<")) value = member_of(value, "elements_");
  if (is_one_of_ours(value, "autogc::Member<") || is_one_of_ours(value, "autogc::Root<")) {
    return member_of(value, "pointer_");
  }
  if (!is_one_of_ours(value, "autogc::Weak<")) return value;
  // A Weak hides its pointer from the collector by negating it.
  lldb::SBError error;
  std::uint64_t address = -member_of(value, "hidden_").GetValueAsUnsigned(error);
  if (error.Fail()) return {};
  const auto data = lldb::SBData::CreateDataFromUInt64Array(lldb::eByteOrderLittle, 8, &address, 1);
  return value.CreateValueFromData("pointer", data,
                                   class_of(value).GetTemplateArgumentType(0).GetPointerType());
}

void add_formatters(lldb::SBDebugger& debugger) {
  lldb::SBTypeCategory category = debugger.CreateCategory("libauto");
  const auto add = [&](const char* templates, lldb::SBTypeSummary::FormatCallback summarise,
                       bool shows_children) {
    const std::uint32_t options = lldb::eTypeOptionCascade | lldb::eTypeOptionSkipPointers |
                                  (shows_children ? 0U : lldb::eTypeOptionHideChildren);
    category.AddTypeSummary(
        lldb::SBTypeNameSpecifier(fmt::format("^autogc::({})<.+>$", templates).c_str(),
                                  /*is_regex=*/true),
        lldb::SBTypeSummary::CreateWithCallback(summarise, options, "what it holds"));
  };
  const bool has_children = add_children(debugger);
  add("Member|Root|Weak", summarise_pointer, false);
  add("Array", has_children ? summarise_size : summarise_array, has_children);
  add("HashMap|HashSet", summarise_size, has_children);
  add("Function", summarise_function, false);
  category.SetEnabled(true);
}

}  // namespace inspector
