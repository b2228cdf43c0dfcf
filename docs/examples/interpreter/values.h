// The values of a small Lisp. Nothing here frees, counts or traces: a pointer inside a value is a
// Member, and a pointer on the stack is a plain one.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "autogc/autogc.h"

namespace lisp {

using autogc::make;
using autogc::Member;

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Kind { kNumber, kSymbol, kPair, kVector, kWeakBox, kClosure, kBuiltin };

// A null Value* is the empty list, which is also the only false value.
struct Value {
  Kind kind;
};

template <Kind K>
struct ValueOf : Value {
  static constexpr Kind kKind = K;
  ValueOf() : Value{K} {}
};

struct Number : ValueOf<Kind::kNumber> {
  static constexpr char kName[] = "a number";
  explicit Number(std::int64_t number) : value(number) {}
  std::int64_t value;
};

enum class Form { kNone, kQuote, kIf, kDefine, kSet, kLambda, kLet, kBegin };

// The std::string gives a Symbol a destructor, which the collector runs if the symbol dies.
struct Symbol : ValueOf<Kind::kSymbol> {
  static constexpr char kName[] = "a symbol";
  explicit Symbol(std::string_view text) : name(text) {}
  std::string name;
  Form form = Form::kNone;
  bool is_defined = false;
  Member<Value> global;
};

struct Pair : ValueOf<Kind::kPair> {
  static constexpr char kName[] = "a pair";
  Pair(Value* head, Value* tail) : car(head), cdr(tail) {}
  Member<Value> car;
  Member<Value> cdr;
};

struct Vector : ValueOf<Kind::kVector> {
  static constexpr char kName[] = "a vector";
  autogc::Array<Member<Value>> items;
};

struct WeakBox : ValueOf<Kind::kWeakBox> {
  static constexpr char kName[] = "a weak box";
  explicit WeakBox(Value* value) : content(value) {}
  autogc::Weak<Value> content;
};

// One local variable. A chain of them is a scope.
struct Binding {
  Member<Symbol> name;
  Member<Value> value;
  Member<Binding> outer;
};

struct Closure : ValueOf<Kind::kClosure> {
  static constexpr char kName[] = "a function";
  Closure(Value* names, Value* code, Binding* captured)
      : parameters(names), body(code), scope(captured) {}
  Member<Value> parameters;
  Member<Value> body;
  Member<Binding> scope;
};

struct Builtin : ValueOf<Kind::kBuiltin> {
  static constexpr int kMostArguments = 3;
  using Function = Value* (*)(Value** arguments);
  Builtin(int count, Function code) : argument_count(count), function(code) {}
  int argument_count;
  Function function;
};

// The one symbol with this name.
Symbol* intern(std::string_view name);

std::string to_text(Value* value);

template <class T>
T* as_if(Value* value) {
  return value != nullptr && value->kind == T::kKind ? static_cast<T*>(value) : nullptr;
}

[[noreturn]] void throw_wrong_kind(const char* expected, Value* found);

template <class T>
T* as(Value* value) {
  T* result = as_if<T>(value);
  if (result == nullptr) throw_wrong_kind(T::kName, value);
  return result;
}

inline Value* car(Value* list) { return as<Pair>(list)->car; }
inline Value* cdr(Value* list) { return as<Pair>(list)->cdr; }

// Turns recursion that would overflow the stack into an error.
class Nesting {
 public:
  Nesting() {
    if (depth_ == kLimit) throw Error("nested too deeply");
    ++depth_;
  }
  ~Nesting() { --depth_; }

 private:
  static constexpr int kLimit = 5000;
  static inline int depth_ = 0;
};

}  // namespace lisp

// Tells the collector that it need not scan numbers.
template <>
struct autogc::is_pointer_free<lisp::Number> : std::true_type {};
