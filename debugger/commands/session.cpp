#include "debugger/commands/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "debugger/graph/dominators.h"
#include "debugger/graph/paths.h"
#include "debugger/heap/open_heap.h"
#include "debugger/naming/debug_info_names.h"
#include "debugger/support/word_lists.h"

namespace inspector {
namespace {

// Parts of a session keep this one, while each command brings a Progress of its own.
class ForwardedProgress : public Progress {
 public:
  Progress* destination = nullptr;

 private:
  void show(std::string_view phase, double fraction_done) override {
    if (destination != nullptr) destination->step(phase, fraction_done);
  }
};

std::optional<Address> parse_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  Address number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number, is_hex ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return number;
}

}  // namespace

// Each member may refer to those above it.
struct Session::State {
  ForwardedProgress progress;
  std::unique_ptr<Target> target;
  std::unique_ptr<Symbols> symbols;
  std::shared_ptr<Heap> heap;
  std::optional<Graph> graph;
  std::shared_ptr<Names> names;
  std::optional<Reachability> reachability;
  std::optional<Dominators> dominators;
  bool has_warned_of_registers = false;
};

Session::Session(std::unique_ptr<Target> target) : state_(std::make_unique<State>()) {
  state_->target = std::move(target);
}

Session::Session(std::shared_ptr<Heap> heap, std::shared_ptr<Names> names)
    : state_(std::make_unique<State>()) {
  state_->heap = std::move(heap);
  state_->names = std::move(names);
}

Session::~Session() = default;

void Session::report_progress_to(Progress* progress) { state_->progress.destination = progress; }

Progress& Session::progress() { return state_->progress; }

bool Session::has_target() const { return state_->target != nullptr; }

Target& Session::target() {
  if (!has_target()) throw Error("a snapshot has only the graph: this needs a process or a core");
  return *state_->target;
}

Symbols& Session::symbols() {
  if (!state_->symbols) state_->symbols = std::make_unique<Symbols>(target(), &progress());
  return *state_->symbols;
}

const Heap& Session::heap() {
  if (!state_->heap) state_->heap = open_heap(target(), symbols(), progress());
  return *state_->heap;
}

Names& Session::names() {
  if (!state_->names) state_->names = name_from_debug_info(target(), symbols(), heap(), progress());
  return *state_->names;
}

const Graph& Session::graph() {
  if (!state_->graph) state_->graph.emplace(heap(), progress());
  return *state_->graph;
}

const Reachability& Session::reachability() {
  if (!state_->reachability) state_->reachability.emplace(graph(), progress());
  return *state_->reachability;
}

const Dominators& Session::dominators() {
  if (!state_->dominators) state_->dominators.emplace(graph(), progress());
  return *state_->dominators;
}

bool Session::has_dominators() const { return state_->dominators.has_value(); }

std::vector<std::string> Session::warnings() const {
  std::vector<std::string> all;
  const auto add = [&](const std::vector<std::string>& more) {
    for (const std::string& warning : more) {
      if (std::find(all.begin(), all.end(), warning) == all.end()) all.push_back(warning);
    }
  };
  if (state_->target) add(state_->target->warnings());
  if (state_->symbols) add(state_->symbols->warnings());
  if (state_->heap) add(state_->heap->warnings());
  return all;
}

std::string unreadable_registers_warning(const std::vector<std::string>& kinds) {
  return fmt::format("the {} registers cannot be read here, and one of them could hold a block",
                     list_in_words(kinds));
}

void Session::drop_repeated_register_warning(std::vector<std::string>& warnings) {
  if (!has_target()) return;
  const auto found = std::find(warnings.begin(), warnings.end(),
                               unreadable_registers_warning(target().unreadable_registers()));
  if (found != warnings.end() && std::exchange(state_->has_warned_of_registers, true)) {
    warnings.erase(found);
  }
}

Address Session::evaluate(const std::string& expression) {
  // A debugger takes a tenth of a second to compile even a number.
  const bool may_be_octal = expression.starts_with('0') && !expression.starts_with("0x");
  const std::optional<Address> number = parse_number(expression);
  if (number && !may_be_octal) return *number;
  if (has_target()) {
    if (const auto value = target().evaluate(expression)) return *value;
  }
  if (number) return *number;
  if (expression == "NULL" || expression == "nullptr") return 0;

  if (!has_target()) {
    for (const Root& root : heap().roots()) {
      if (root.kind != RootKind::kGlobal) continue;
      const RootName name = names().root(root);
      if (name.name == expression && name.member.field.empty()) return root.value;
    }
    throw Error(
        fmt::format("'{}' is neither a number nor a global that holds a block", expression));
  }
  const bool wants_address = expression.starts_with('&');
  const auto symbol = symbols().find(std::string_view(expression).substr(wants_address ? 1 : 0));
  if (!symbol) {
    throw Error(fmt::format(
        "'{}' is neither a number nor a global's name; other expressions need a debugger",
        expression));
  }
  if (wants_address) return symbol->address;
  const auto value = target().read_value<Address>(symbol->address);
  if (!value) throw Error(fmt::format("{} at {} cannot be read", expression, hex(symbol->address)));
  // A Root starts with its pointer, and a Weak with its pointer negated. Any other large global
  // stands for its address.
  if (heap().find(-*value) != kNoBlock) return -*value;
  const bool holds_pointer =
      symbol->size == kWordBytes || (symbol->size > kWordBytes && heap().find(*value) != kNoBlock);
  return holds_pointer ? *value : symbol->address;
}

}  // namespace inspector
