// Reads a rule file. Anything that could make a rule check less than its author meant is an error.
#include "debugger/audit/rules.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "debugger/analysis/field_condition.h"
#include "debugger/support/error.h"
#include "debugger/support/sizes.h"
#include "debugger/support/spelling.h"

namespace inspector {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 20;
constexpr std::size_t kMaxDotsInLine = 200;  // The TOML parser recurses at each dot of a key.

[[noreturn]] void fail_at(const std::string& path, int line, std::string_view what) {
  throw Error(fmt::format("{}:{}: {}", path, line, what));
}

// One table. Each getter also makes its key known, so that the rest can be refused.
class Fields {
 public:
  Fields(const toml::table& table, const std::string& path) : table_(table), path_(path) {}

  int line() const { return line_of(table_); }
  [[noreturn]] void fail(std::string_view what) const { fail_at(path_, line(), what); }

  std::string text(const char* key) {
    const toml::node* node = find(key);
    return node != nullptr ? text_of(key, *node) : "";
  }

  // One string or a list of them; nothing if the key is absent.
  std::optional<std::vector<std::string>> texts(const char* key) {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    if (!node->is_array()) return std::vector{text_of(key, *node)};
    std::vector<std::string> list;
    for (const toml::node& entry : *node->as_array()) list.push_back(text_of(key, entry));
    return list;
  }

  std::vector<std::string> nonempty_texts(const char* key) {
    const auto list = texts(key);
    if (list && list->empty()) wrong(key, *table_.get(key), "a list of at least one name");
    return list.value_or(std::vector<std::string>());
  }

  std::optional<bool> flag(const char* key) {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    if (!node->is_boolean()) wrong(key, *node, "true or false");
    return node->as_boolean()->get();
  }

  // Refuses false, since `retained = false` could mean "any block" or "those not retained".
  bool true_or_absent(const char* key) {
    const auto value = flag(key);
    if (value == false) wrong(key, *table_.get(key), "true, or left out");
    return value.has_value();
  }

  std::optional<std::uint64_t> count(const char* key) {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    const auto value = node->value_exact<std::int64_t>();
    if (!value || *value < 0) wrong(key, *node, "a whole number, 0 or more");
    return *value;
  }

  std::optional<std::uint64_t> size(const char* key) {
    const toml::node* node = find(key);
    if (node == nullptr) return std::nullopt;
    if (const auto value = node->value_exact<std::int64_t>(); value >= 0) return *value;
    const auto value = parse_size(node->value_exact<std::string>().value_or(""));
    if (!value) wrong(key, *node, "a number of bytes, or a size such as \"64 KiB\"");
    return value;
  }

  VerifyLevel verification(const char* key) {
    const toml::node* node = find(key);
    if (node == nullptr) return VerifyLevel::kNone;
    if (node->value_exact<bool>() == true) return VerifyLevel::kProblems;
    if (node->value_exact<std::string>() == "strict") return VerifyLevel::kHintsToo;
    wrong(key, *node, "true or \"strict\"");
  }

  std::vector<Fields> tables(const char* key) {
    std::vector<Fields> list;
    const toml::node* node = find(key);
    if (node == nullptr) return list;
    if (!node->is_array_of_tables()) wrong(key, *node, fmt::format("written as [[{}]]", key));
    for (const toml::node& entry : *node->as_array()) list.emplace_back(*entry.as_table(), path_);
    return list;
  }

  void refuse_other_keys() const {
    for (const auto& [key, node] : table_) {
      if (std::find(known_.begin(), known_.end(), key.str()) != known_.end()) continue;
      fail_at(path_, line_of(node),
              fmt::format("unknown key '{}'{}", key.str(), did_you_mean(key.str(), known_)));
    }
  }

 private:
  static int line_of(const toml::node& node) {
    return std::max(1, static_cast<int>(node.source().begin.line));
  }

  const toml::node* find(const char* key) {
    known_.emplace_back(key);
    return table_.get(key);
  }

  std::string text_of(const char* key, const toml::node& node) const {
    auto value = node.value_exact<std::string>();
    if (!value || value->empty()) wrong(key, node, "a string that is not empty");
    return std::move(*value);
  }

  [[noreturn]] void wrong(const char* key, const toml::node& node, std::string_view wanted) const {
    fail_at(path_, line_of(node), fmt::format("'{}' must be {}", key, wanted));
  }

  const toml::table& table_;
  const std::string& path_;
  std::vector<std::string> known_;
};

Selection read_selection(Fields& fields) {
  Selection selection = {.type = fields.text("type"),
                         .site = fields.text("site"),
                         .held_through = fields.text("held_through"),
                         .retained = fields.true_or_absent("retained"),
                         .tracked = fields.true_or_absent("tracked"),
                         .where = fields.nonempty_texts("where")};
  if (!selection.where.empty() && selection.type.empty()) fields.fail("'where' needs a 'type'");
  for (const std::string& condition : selection.where) {
    try {
      const FieldCondition trial(condition);
    } catch (const Error& error) {
      fields.fail(error.what());
    }
  }
  return selection;
}

// `defaults` holds what the top of the file sets for every rule.
Rule read_rule(Fields& fields, const Rule& defaults, const std::string& path) {
  Rule rule = {
      .line = fields.line(),
      .name = fields.text("name"),
      .at = fields.nonempty_texts("at"),
      .selection = read_selection(fields),
      .ignore = fields.texts("ignore").value_or(defaults.ignore),
      .allow_untyped = fields.flag("allow_untyped").value_or(defaults.allow_untyped),
      .max_count = fields.count("max_count"),
      .max_bytes = fields.size("max_bytes"),
      .max_retained_bytes = fields.size("max_retained_bytes"),
      .max_malloc_bytes = fields.size("max_malloc_bytes"),
      .max_count_growth = fields.count("max_count_growth"),
      .max_bytes_growth = fields.size("max_bytes_growth"),
      .max_malloc_bytes_growth = fields.size("max_malloc_bytes_growth"),
      .verify = fields.verification("verify"),
      .since = fields.text("since"),
      .baseline = fields.text("baseline"),
  };
  fields.refuse_other_keys();

  if (rule.name.empty()) rule.name = fmt::format("the rule at line {}", rule.line);
  if (!rule.limits_blocks() && rule.verify == VerifyLevel::kNone) {
    fields.fail("this rule checks nothing: give it a limit, such as max_count = 0");
  }
  if (!rule.limits_blocks() && !rule.selection.chooses_all()) {
    fields.fail("this rule chooses blocks but sets no limit on them");
  }
  const int starts = (rule.since.empty() ? 0 : 1) + (rule.baseline.empty() ? 0 : 1);
  if (rule.limits_growth() && starts != 1) {
    fields.fail("a limit on growth needs either 'since' (a checkpoint) or 'baseline' (a snapshot)");
  }
  if (!rule.limits_growth() && starts != 0) {
    fields.fail(
        "'since' and 'baseline' need max_count_growth, max_bytes_growth or "
        "max_malloc_bytes_growth");
  }
  if (!rule.baseline.empty() && rule.baseline[0] != '/') {
    rule.baseline.insert(0, path.substr(0, path.rfind('/') + 1));
  }
  return rule;
}

Allowance read_allowance(Fields& fields, const std::vector<std::string>& rule_names) {
  Allowance allowance = {.line = fields.line(),
                         .reason = fields.text("reason"),
                         .selection = read_selection(fields),
                         .rules = fields.nonempty_texts("rule"),
                         .max_count = fields.count("max_count")};
  fields.refuse_other_keys();
  if (allowance.reason.empty()) fields.fail("an allowed leak needs a 'reason'");
  if (allowance.selection.chooses_all()) {
    fields.fail("this would allow every block: give a 'type', a 'site' or 'held_through'");
  }
  for (const std::string& name : allowance.rules) {
    if (std::find(rule_names.begin(), rule_names.end(), name) != rule_names.end()) continue;
    fields.fail(fmt::format("no rule is named '{}'{}", name, did_you_mean(name, rule_names)));
  }
  return allowance;
}

// The text as an editor on Linux would have saved it.
std::string plain_text(std::string_view text, const std::string& path) {
  if (text.size() > kMaxFileBytes) throw Error(path + ": a rule file may have at most 1 MiB");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail_at(path, 1, "the file is UTF-16; save it as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::string plain;
  int line = 1;
  std::size_t dots = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "\r\n") continue;
    plain += text[i];
    if (text[i] == '\n') {
      ++line;
      dots = 0;
    } else if (text[i] == '.' && ++dots > kMaxDotsInLine) {
      fail_at(path, line, fmt::format("a line may have at most {} dots", kMaxDotsInLine));
    }
  }
  return plain;
}

}  // namespace

RuleFile parse_rules(std::string_view text, const std::string& path) {
  toml::table document;
  try {
    document = toml::parse(plain_text(text, path));
  } catch (const toml::parse_error& error) {
    fail_at(path, static_cast<int>(error.source().begin.line),
            fmt::format("not valid TOML: {}", error.description()));
  }

  Fields top(document, path);
  const Rule defaults = {.ignore = top.texts("ignore").value_or(std::vector<std::string>()),
                         .allow_untyped = top.flag("allow_untyped").value_or(false)};
  std::vector<Fields> rules = top.tables("rule");
  std::vector<Fields> allowances = top.tables("allow");
  top.refuse_other_keys();
  if (rules.empty()) top.fail("the file has no [[rule]]");

  RuleFile file = {.path = path};
  std::vector<std::string> names;
  for (Fields& fields : rules) {
    names.push_back(file.rules.emplace_back(read_rule(fields, defaults, path)).name);
  }
  for (Fields& fields : allowances) file.allowances.push_back(read_allowance(fields, names));
  return file;
}

RuleFile read_rules(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::string text(kMaxFileBytes + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw Error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  }
  return parse_rules(text, path);
}

}  // namespace inspector
