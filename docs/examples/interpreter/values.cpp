// The symbol table, and values as text.
#include "values.h"

#include <unordered_map>

namespace lisp {
namespace {

constexpr int kLongestPrintedList = 1000;  // A circular one has no end.

std::string list_to_text(Pair* pair) {
  std::string text = "(" + to_text(pair->car);
  for (int count = 1; as_if<Pair>(pair->cdr) != nullptr; ++count) {
    if (count == kLongestPrintedList) return text + " ...)";
    pair = as<Pair>(pair->cdr);
    text += " " + to_text(pair->car);
  }
  return text + (pair->cdr != nullptr ? " . " + to_text(pair->cdr) : "") + ")";
}

std::string vector_to_text(Vector* vector) {
  std::string text;
  for (Value* item : vector->items) text += (text.empty() ? "" : " ") + to_text(item);
  return "#(" + text + ")";
}

}  // namespace

Symbol* intern(std::string_view name) {
  // The map's nodes come from malloc, where the collector does not look: hence Root.
  static std::unordered_map<std::string, autogc::Root<Symbol>> symbols;
  autogc::Root<Symbol>& symbol = symbols[std::string(name)];
  if (symbol == nullptr) symbol = make<Symbol>(name);
  return symbol;
}

std::string to_text(Value* value) {
  const Nesting nesting;
  if (value == nullptr) return "()";
  if (auto* number = as_if<Number>(value)) return std::to_string(number->value);
  if (auto* symbol = as_if<Symbol>(value)) return symbol->name;
  if (auto* pair = as_if<Pair>(value)) return list_to_text(pair);
  if (auto* vector = as_if<Vector>(value)) return vector_to_text(vector);
  return value->kind == Kind::kWeakBox ? "#<weak box>" : "#<function>";
}

void throw_wrong_kind(const char* expected, Value* found) {
  throw Error(std::string("expected ") + expected + ", found " + to_text(found));
}

}  // namespace lisp
