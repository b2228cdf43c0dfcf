// Evaluates expressions by walking them. Tail calls loop, so they use no stack. Values in flight
// are plain local variables, which the collector finds by itself.
#include "lisp.h"

namespace lisp {
namespace {

Value* evaluate(Value* expression, Binding* scope);

Member<Value>& variable(Symbol* name, Binding* scope) {
  for (; scope != nullptr; scope = scope->outer) {
    if (scope->name == name) return scope->value;
  }
  if (!name->is_defined) throw Error(name->name + " is not defined");
  return name->global;
}

// (define name value), or (define (name parameters...) body...). Both are global.
Value* define(Value* operands, Binding* scope) {
  Pair* header = as_if<Pair>(car(operands));
  Symbol* name = as<Symbol>(header != nullptr ? car(header) : car(operands));
  name->global = header != nullptr ? make<Closure>(header->cdr, cdr(operands), scope)
                                   : evaluate(car(cdr(operands)), scope);
  name->is_defined = true;
  return name;
}

// Binds ((name value)...). A value sees the earlier names, and its own so that it can recurse.
Binding* bind_let(Value* clauses, Binding* scope) {
  for (; clauses != nullptr; clauses = cdr(clauses)) {
    scope = make<Binding>(as<Symbol>(car(car(clauses))), nullptr, scope);
    scope->value = evaluate(car(cdr(car(clauses))), scope);
  }
  return scope;
}

Binding* bind_arguments(Closure* closure, Value* operands, Binding* callers_scope) {
  Binding* scope = closure->scope;
  Value* names = closure->parameters;
  for (; names != nullptr && operands != nullptr; names = cdr(names), operands = cdr(operands)) {
    scope = make<Binding>(as<Symbol>(car(names)), evaluate(car(operands), callers_scope), scope);
  }
  if (names != nullptr || operands != nullptr) throw Error("wrong number of arguments");
  return scope;
}

Value* call_builtin(Builtin* builtin, Value* operands, Binding* scope) {
  Value* arguments[Builtin::kMostArguments] = {};
  int count = 0;
  for (; count < builtin->argument_count && operands != nullptr; operands = cdr(operands)) {
    arguments[count++] = evaluate(car(operands), scope);
  }
  if (count < builtin->argument_count || operands != nullptr) {
    throw Error("wrong number of arguments");
  }
  return builtin->function(arguments);
}

// Evaluates all of `body` but its last expression, which it returns.
Value* reach_tail(Value* body, Binding* scope) {
  if (body == nullptr) return nullptr;
  for (; cdr(body) != nullptr; body = cdr(body)) evaluate(car(body), scope);
  return car(body);
}

Value* evaluate(Value* expression, Binding* scope) {
  const Nesting nesting;
  while (true) {
    if (auto* name = as_if<Symbol>(expression)) return variable(name, scope);
    Pair* call = as_if<Pair>(expression);
    if (call == nullptr) return expression;

    Value* operands = call->cdr;
    Symbol* head = as_if<Symbol>(call->car);
    switch (head != nullptr ? head->form : Form::kNone) {
      case Form::kQuote:
        return car(operands);
      case Form::kDefine:
        return define(operands, scope);
      case Form::kSet:
        return variable(as<Symbol>(car(operands)), scope) = evaluate(car(cdr(operands)), scope);
      case Form::kLambda:
        return make<Closure>(car(operands), cdr(operands), scope);
      case Form::kIf:
        expression = evaluate(car(operands), scope) != nullptr
                         ? car(cdr(operands))
                         : reach_tail(cdr(cdr(operands)), scope);
        break;
      case Form::kLet:
        scope = bind_let(car(operands), scope);
        expression = reach_tail(cdr(operands), scope);
        break;
      case Form::kBegin:
        expression = reach_tail(operands, scope);
        break;
      case Form::kNone:
        Value* function = evaluate(call->car, scope);
        if (auto* builtin = as_if<Builtin>(function)) return call_builtin(builtin, operands, scope);
        Closure* closure = as<Closure>(function);
        scope = bind_arguments(closure, operands, scope);
        expression = reach_tail(closure->body, scope);
        break;
    }
  }
}

void define_forms() {
  intern("quote")->form = Form::kQuote;
  intern("if")->form = Form::kIf;
  intern("define")->form = Form::kDefine;
  intern("set!")->form = Form::kSet;
  intern("lambda")->form = Form::kLambda;
  intern("let")->form = Form::kLet;
  intern("begin")->form = Form::kBegin;
}

}  // namespace

Value* run(std::string_view source) {
  if (intern("quote")->form == Form::kNone) {
    define_forms();
    define_builtins();
  }
  return evaluate(reach_tail(read(source), nullptr), nullptr);
}

}  // namespace lisp
