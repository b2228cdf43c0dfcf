// The functions that a program starts with.
#include <cstdio>

#include "lisp.h"

namespace lisp {
namespace {

// A global is not scanned in a barriered zone, so it too needs a Root.
autogc::Root<Symbol> true_symbol;

Value* truth(bool holds) { return holds ? static_cast<Symbol*>(true_symbol) : nullptr; }
std::int64_t number(Value* value) { return as<Number>(value)->value; }

template <char Operator>
Value* arithmetic(Value** operands) {
  const __int128 left = number(operands[0]);
  const std::int64_t right = number(operands[1]);
  if ((Operator == '/' || Operator == '%') && right == 0) throw Error("division by zero");
  const __int128 result = Operator == '+'   ? left + right
                          : Operator == '-' ? left - right
                          : Operator == '*' ? left * right
                          : Operator == '/' ? left / right
                                            : left % right;
  if (result < INT64_MIN || result > INT64_MAX) throw Error("the result does not fit in 64 bits");
  return make<Number>(static_cast<std::int64_t>(result));
}

Member<Value>& item(Value* vector, Value* position) {
  auto& items = as<Vector>(vector)->items;
  const auto index = static_cast<std::size_t>(number(position));
  if (index >= items.size()) throw Error("the vector has no item " + to_text(position));
  return items[index];
}

void define(const char* name, int argument_count, Builtin::Function function) {
  Symbol* symbol = intern(name);
  symbol->global = make<Builtin>(argument_count, function);
  symbol->is_defined = true;
}

}  // namespace

void define_builtins() {
  true_symbol = intern("t");

  define("+", 2, arithmetic<'+'>);
  define("-", 2, arithmetic<'-'>);
  define("*", 2, arithmetic<'*'>);
  define("/", 2, arithmetic<'/'>);
  define("%", 2, arithmetic<'%'>);
  define("<", 2, [](Value** x) { return truth(number(x[0]) < number(x[1])); });
  define("=", 2, [](Value** x) { return truth(number(x[0]) == number(x[1])); });
  define("eq?", 2, [](Value** x) { return truth(x[0] == x[1]); });

  define("cons", 2, [](Value** x) -> Value* { return make<Pair>(x[0], x[1]); });
  define("car", 1, [](Value** x) { return car(x[0]); });
  define("cdr", 1, [](Value** x) { return cdr(x[0]); });
  define("set-car!", 2, [](Value** x) -> Value* { return as<Pair>(x[0])->car = x[1]; });
  define("set-cdr!", 2, [](Value** x) -> Value* { return as<Pair>(x[0])->cdr = x[1]; });

  define("vector", 0, [](Value**) -> Value* { return make<Vector>(); });
  define("vector-ref", 2, [](Value** x) -> Value* { return item(x[0], x[1]); });
  define("vector-set!", 3, [](Value** x) -> Value* { return item(x[0], x[1]) = x[2]; });
  define("vector-length", 1, [](Value** x) -> Value* {
    return make<Number>(static_cast<std::int64_t>(as<Vector>(x[0])->items.size()));
  });
  define("vector-push!", 2, [](Value** x) {
    as<Vector>(x[0])->items.push_back(x[1]);
    return x[0];
  });

  define("weak", 1, [](Value** x) -> Value* { return make<WeakBox>(x[0]); });
  define("weak-ref", 1, [](Value** x) { return as<WeakBox>(x[0])->content.get(); });
  define("collect", 0, [](Value**) -> Value* {
    autogc::collect();
    return nullptr;
  });

  define("print", 1, [](Value** x) {
    std::puts(to_text(x[0]).c_str());
    return x[0];
  });
}

}  // namespace lisp
