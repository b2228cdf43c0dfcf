// Turns source text into lists.
#include <charconv>

#include "lisp.h"

namespace lisp {
namespace {

class Reader {
 public:
  explicit Reader(std::string_view source) : rest_(source) {}

  // The expressions up to a ')' or the end of the text.
  Value* read_sequence() {
    Pair* first = nullptr;
    Pair* last = nullptr;
    while (skip_space() && rest_.front() != ')') {
      Pair* pair = make<Pair>(read_expression(), nullptr);
      if (last == nullptr) {
        first = pair;
      } else {
        last->cdr = pair;
      }
      last = pair;
    }
    return first;
  }

  bool take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

 private:
  Value* read_expression() {
    const Nesting nesting;
    if (!skip_space() || rest_.front() == ')') throw Error("nothing follows a quote");
    if (take('\'')) return make<Pair>(intern("quote"), make<Pair>(read_expression(), nullptr));
    if (!take('(')) return read_atom();
    Value* list = read_sequence();
    if (!take(')')) throw Error("a ')' is missing");
    return list;
  }

  Value* read_atom() {
    const std::string_view word = take_up_to(rest_.find_first_of(" \t\r\n()';"));
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (end != word.data() + word.size()) return intern(word);
    if (error != std::errc()) throw Error(std::string(word) + " does not fit in 64 bits");
    return make<Number>(number);
  }

  // Skips comments too. False at the end of the text.
  bool skip_space() {
    take_up_to(rest_.find_first_not_of(" \t\r\n"));
    while (take(';')) {
      take_up_to(rest_.find('\n'));
      take_up_to(rest_.find_first_not_of(" \t\r\n"));
    }
    return !rest_.empty();
  }

  std::string_view take_up_to(std::size_t end) {
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

}  // namespace

Value* read(std::string_view source) {
  Reader reader(source);
  Value* expressions = reader.read_sequence();
  if (reader.take(')')) throw Error("a ')' closes nothing");
  return expressions;
}

}  // namespace lisp
