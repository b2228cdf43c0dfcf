#include "lldb_commands/expressions.h"

#include <fmt/core.h>
#include <lldb/API/SBError.h>
#include <lldb/API/SBExpressionOptions.h>
#include <lldb/API/SBType.h>
#include <lldb/API/SBValue.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "debugger/support/error.h"
#include "lldb_commands/formatters.h"

namespace inspector {
namespace {

bool succeeded(lldb::SBValue& value) { return value.IsValid() && value.GetError().Success(); }

// Whether the text is a plain path such as `*a.b->c[3]`. We refuse whatever LLDB's path parser
// reads differently from C, such as `a[3-1]`.
bool is_variable_path(std::string_view text) {
  if (text.starts_with('*') || text.starts_with('&')) text.remove_prefix(1);
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0]))) return false;
  while (!text.empty()) {
    const auto next = static_cast<unsigned char>(text[0]);
    const bool is_arrow = text.starts_with("->");
    if (!is_arrow && !std::isalnum(next) && std::strchr("_.[]", next) == nullptr) return false;
    text.remove_prefix(is_arrow ? 2 : 1);
  }
  return true;
}

// LLDB's report is a compiler's: several lines, with the source quoted and warnings first.
std::string first_complaint(const char* report) {
  std::string_view text = report != nullptr ? report : "unknown error";
  for (const std::string_view lead : {"error: ", "<user expression "}) {
    if (const auto at = text.find(lead); at != std::string_view::npos) text.remove_prefix(at);
    if (text.starts_with(lead)) text.remove_prefix(std::min(text.size(), text.find(": ") + 2));
    if (text.starts_with(lead)) text.remove_prefix(lead.size());
  }
  return std::string(text.substr(0, text.find('\n')));
}

// LLDB's own paths stop at a Member, and optimised code has no operator-> for it to call.
lldb::SBValue follow_path(lldb::SBFrame& frame, std::string_view path) {
  if (path.starts_with('*') || path.starts_with('&')) {
    lldb::SBValue operand = follow_path(frame, path.substr(1));
    return path[0] == '&' ? operand.AddressOf() : pointer_in(operand).Dereference();
  }
  const auto take_step = [&] {
    const std::string step(path.substr(0, path.find_first_of("-.[", 1)));
    path.remove_prefix(step.size());
    return step;
  };
  lldb::SBValue value = frame.GetValueForVariablePath(take_step().c_str(), lldb::eNoDynamicValues);
  while (!path.empty() && succeeded(value)) {
    const std::string step = take_step();
    value = (step[0] == '.' ? value : pointer_in(value)).GetValueForExpressionPath(step.c_str());
  }
  return value;
}

// We try the text as a variable's path first, because LLDB's expression compiler is slow and
// allocates memory inside the process.
lldb::SBValue find_value(lldb::SBFrame& frame, const std::string& expression) {
  lldb::SBValue value;
  if (is_variable_path(expression)) {
    value = frame.GetValueForVariablePath(expression.c_str(), lldb::eNoDynamicValues);
    if (!succeeded(value)) value = follow_path(frame, expression);
  }
  if (!succeeded(value) && expression.starts_with('$')) {
    value = frame.FindRegister(expression.c_str() + 1);
  }
  if (succeeded(value)) return value;

  lldb::SBExpressionOptions options;
  options.SetIgnoreBreakpoints(true);
  options.SetUnwindOnError(true);
  options.SetAutoApplyFixIts(false);
  options.SetSuppressPersistentResult(true);
  value = frame.EvaluateExpression(expression.c_str(), options);
  if (succeeded(value)) return value;
  throw Error(fmt::format("cannot evaluate `{}`: {}", expression,
                          first_complaint(value.GetError().GetCString())));
}

}  // namespace

Address evaluate_address(lldb::SBFrame frame, const std::string& expression) {
  lldb::SBValue value = find_value(frame, expression).GetNonSyntheticValue();
  if (value.GetType().GetCanonicalType().IsReferenceType()) value = value.Dereference();
  if (is_our_pointer(value)) value = pointer_in(value);
  lldb::SBType type = value.GetType().GetCanonicalType();

  lldb::SBError error;
  Address address = 0;
  const std::string_view name = type.IsValid() ? type.GetUnqualifiedType().GetName() : "";
  if (type.IsPointerType() || name.ends_with("nullptr_t") ||
      (type.GetTypeFlags() & (lldb::eTypeIsInteger | lldb::eTypeIsEnumeration)) != 0) {
    address = value.GetValueAsUnsigned(error);
  } else {
    address = value.GetLoadAddress();
    if (address == LLDB_INVALID_ADDRESS) {
      throw Error(fmt::format("`{}` is not a pointer, and has no address", expression));
    }
  }
  if (error.Fail()) {
    throw Error(
        fmt::format("cannot evaluate `{}`: {}", expression, first_complaint(error.GetCString())));
  }
  return address;
}

bool may_assign(std::string_view expression) {
  return expression.find('=') != std::string_view::npos ||
         expression.find("++") != std::string_view::npos ||
         expression.find("--") != std::string_view::npos;
}

}  // namespace inspector
