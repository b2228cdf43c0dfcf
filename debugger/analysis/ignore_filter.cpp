#include "debugger/analysis/ignore_filter.h"

#include <algorithm>
#include <optional>

namespace inspector {
namespace {

// Whether `name` is `wanted` or a part of it, as "a.b[2]" is of "a" and of "a.b".
bool is_within(std::string_view name, std::string_view wanted) {
  return name.starts_with(wanted) && (name.size() == wanted.size() ||
                                      name.find_first_of(".[-+", wanted.size()) == wanted.size());
}

// In an array of structs, "[3].next" is the field "next".
std::string_view without_leading_index(std::string_view field) {
  const std::size_t end = field.find("].");
  return field.starts_with('[') && end != std::string_view::npos ? field.substr(end + 2) : field;
}

struct Pattern {
  std::string word;
  std::string type;   // Empty for any.
  std::string field;  // Empty if the word can only be a variable.
  bool matched = false;
};

Pattern parse(const std::string& word) {
  if (const std::size_t dot = word.find('.'); dot != std::string::npos) {
    return {word, word.substr(0, dot), word.substr(dot + 1)};
  }
  if (const std::size_t colons = word.rfind("::"); colons != std::string::npos) {
    return {word, word.substr(0, colons), word.substr(colons + 2)};
  }
  return {word};
}

unsigned bit(RootKind kind) { return 1U << static_cast<unsigned>(kind); }

unsigned kinds_called(const std::string& word) {
  if (word == "stacks") return bit(RootKind::kStack) | bit(RootKind::kRegister);
  if (word == "registers") return bit(RootKind::kRegister);
  if (word == "globals") return bit(RootKind::kGlobal);
  if (word == "thread-storage" || word == "thread_storage") return bit(RootKind::kThreadStorage);
  return word == "retained" ? bit(RootKind::kRetained) : 0;
}

// Whether a person who writes `name` means this type: by its short or its qualified name, or as one
// of its bases.
bool goes_by(const TypeName& type, std::string_view name) {
  return type.name == name || is_called(type.qualified_name, name) ||
         std::any_of(type.bases.begin(), type.bases.end(),
                     [&](const std::string& base) { return is_called(base, name); });
}

}  // namespace

bool is_called(std::string_view qualified, std::string_view wanted) {
  if (wanted.starts_with("::")) return qualified == wanted.substr(2);
  return qualified == wanted ||
         (qualified.ends_with(wanted) &&
          qualified.substr(0, qualified.size() - wanted.size()).ends_with("::"));
}

struct IgnoreFilter::State {
  Names& names;
  unsigned kinds = 0;
  bool doubtful = false;
  std::vector<Pattern> patterns;

  bool ignores(const Root& root) {
    bool ignored = (kinds & bit(root.kind)) != 0;
    if (patterns.empty() && (ignored || !doubtful)) return ignored;
    const RootName name = names.root(root);
    ignored |= doubtful && !(name.doubt.empty() && name.member.doubt.empty());
    const std::string& member = name.member.field;
    const std::string variable = name.name + as_member(member);
    for (Pattern& pattern : patterns) {
      const bool is_field = pattern.type.empty() && !pattern.field.empty() &&
                            is_within(without_leading_index(member), pattern.field);
      if (is_field || (!name.name.empty() &&
                       (is_within(variable, pattern.word) || is_called(name.name, pattern.word)))) {
        ignored = pattern.matched = true;
      }
    }
    return ignored;
  }

  bool ignores(const Reference& reference) {
    if (reference.kind == ReferenceKind::kAssociation) return false;
    std::optional<SlotName> slot;
    if (doubtful) slot = names.slot(reference.from, reference.offset);
    bool ignored = slot && !slot->doubt.empty();
    for (Pattern& pattern : patterns) {
      if (pattern.field.empty() || !is_of_type(reference.from, pattern.type)) continue;
      if (!slot) slot = names.slot(reference.from, reference.offset);
      if (is_within(without_leading_index(slot->field), pattern.field)) {
        ignored = pattern.matched = true;
      }
    }
    return ignored;
  }

  bool is_of_type(BlockId block, const std::string& wanted) {
    if (wanted.empty()) return true;
    const TypeId id = names.type_of(block);
    return id != kNoType && goes_by(names.type(id), wanted);
  }
};

IgnoreFilter::IgnoreFilter(Names& names, std::span<const std::string> words)
    : state_(std::make_shared<State>(State{names})) {
  for (const std::string& word : words) {
    if (word == "doubtful") {
      state_->doubtful = true;
    } else if (const unsigned kinds = kinds_called(word); kinds != 0) {
      state_->kinds |= kinds;
    } else {
      state_->patterns.push_back(parse(word));
    }
  }
}

Filter IgnoreFilter::filter() const {
  const auto& patterns = state_->patterns;
  Filter filter;
  if (state_->kinds != 0 || state_->doubtful || !patterns.empty()) {
    filter.ignores_root = [state = state_](const Root& root) { return state->ignores(root); };
  }
  if (state_->doubtful || std::any_of(patterns.begin(), patterns.end(),
                                      [](const Pattern& one) { return !one.field.empty(); })) {
    filter.ignores_reference = [state = state_](const Reference& reference) {
      return state->ignores(reference);
    };
  }
  return filter;
}

bool IgnoreFilter::needs_names() const { return state_->doubtful || !state_->patterns.empty(); }

std::vector<std::string> IgnoreFilter::unmatched() const {
  std::vector<std::string> words;
  for (const Pattern& pattern : state_->patterns) {
    if (!pattern.matched) words.push_back(pattern.word);
  }
  return words;
}

}  // namespace inspector
