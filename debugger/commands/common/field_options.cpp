#include "debugger/commands/common/field_options.h"

#include <fmt/core.h>

namespace inspector {

Option where_option() {
  return {"--where", "TEST", "only blocks whose field passes a test, such as 'closed == true'",
          true};
}

Option show_option() {
  return {"--show", "FIELD", "show a field of each block, such as url or body->size", true};
}

Text ShownFields::text() const {
  Text line;
  for (const Value& value : values) {
    line += Text(line.empty() ? "" : ", ") + Text(value.name, Style::kName) + " = " +
            text_of(value, labels);
  }
  return line;
}

void ShownFields::write_field(JsonWriter& json) const {
  if (!values.empty())
    write_plain(json.key("fields"), {.kind = Value::Kind::kStruct, .parts = values});
}

FieldOptions::FieldOptions(Request& request) : request_(request), shown_(request.values("--show")) {
  for (std::string& written : request.values("--where"))
    conditions_.emplace_back(std::move(written));
  for (const std::string& field : shown_) parse_field(field);
}

bool FieldOptions::matches(BlockId block) {
  const FieldCondition* unsure = nullptr;
  for (FieldCondition& condition : conditions_) {
    const Match match = condition.match(request_.session().names(), block);
    if (match == Match::kNo) return false;
    if (match == Match::kMaybe) unsure = &condition;
  }
  if (unsure != nullptr && unsure_count_++ == 0) doubt_ = unsure->doubt();
  return unsure == nullptr;
}

ShownFields FieldOptions::show(BlockId block) {
  constexpr ReadLimits kForOneLine{.elements = 4};
  const bool is_json = request_.has("--json");
  Session& session = request_.session();
  ShownFields fields;
  for (const std::string& field : shown_) {
    Value& value = fields.values.emplace_back(
        contents_of(session.names())
            .read(block, parse_field(field),
                  is_json ? ReadLimits{.elements = 1000, .text_bytes = 1 << 16} : kForOneLine));
    value.name = field;
    label_pointees(session, value, fields.labels);
  }
  return fields;
}

void FieldOptions::conclude(std::uint64_t passed, std::string& why_none_found,
                            Result& result) const {
  // This refuses a snapshot, even if no block was asked about.
  if (!conditions_.empty() || !shown_.empty()) contents_of(request_.session().names());
  for (const FieldCondition& condition : conditions_) {
    if (const auto why = condition.why_never_found()) {
      throw Error(
          fmt::format("{}; `{} print ADDR` shows a block's fields", *why, request_.prefix()));
    }
  }
  if (unsure_count_ == 0) return;
  const std::string doubt = fmt::format("{} ({})", doubt_, counted(unsure_count_, "block"));
  if (passed == 0) {
    why_none_found = doubt;
  } else {
    result.warnings.push_back("more blocks may pass: " + doubt);
  }
}

}  // namespace inspector
