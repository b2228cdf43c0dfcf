#include "debugger/analysis/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "debugger/analysis/global_lookup.h"
#include "debugger/analysis/symbol_cache.h"
#include "debugger/analysis/type_matcher.h"
#include "debugger/analysis/view.h"
#include "debugger/heap/open_heap.h"
#include "debugger/heap/overlay.h"
#include "debugger/naming/debug_info_names.h"
#include "debugger/runtimes/runtime_heap.h"
#include "debugger/support/word_lists.h"

namespace inspector {
namespace {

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
  Session* below = nullptr;    // For an overlay, whose own target, names and progress are not used.
  ForwardedProgress progress;  // The parts keep this; it forwards to each command's own.
  std::unique_ptr<Target> target;
  // Failed reads of the heap are recorded apart from those of names, which can hide no reference.
  std::optional<WatchedTarget> heap_target;
  SymbolCache* cache = nullptr;
  std::shared_ptr<WatchedSymbols> watched;
  Plugins plugins;
  std::unique_ptr<Heap> reader;
  std::unique_ptr<Runtimes> runtimes;
  std::shared_ptr<const Heap> heap;
  std::optional<Graph> graph;
  std::shared_ptr<Names> names;
  const Overlay* malloc_memory = nullptr;
  std::optional<View> view;
  std::string matched_type;
  std::optional<TypeMatcher> type_matcher;
  bool has_warned_of_registers = false;
};

Session::Session(std::unique_ptr<Target> target, SymbolCache* cache, Plugins plugins)
    : state_(std::make_unique<State>()) {
  state_->target = std::move(target);
  state_->heap_target.emplace(*state_->target);
  state_->cache = cache;
  state_->plugins = std::move(plugins);
  state_->watched = cache != nullptr ? cache->symbols_for(*state_->target)
                                     : std::make_shared<WatchedSymbols>(*state_->target);
  state_->watched->progress.destination = &state_->progress;
}

Session::Session(std::shared_ptr<Heap> heap, std::shared_ptr<Names> names)
    : state_(std::make_unique<State>()) {
  state_->heap = std::move(heap);
  state_->names = std::move(names);
}

Session::Session(Session& below, std::shared_ptr<Heap> overlay)
    : state_(std::make_unique<State>()) {
  state_->below = &below;
  state_->heap = std::move(overlay);
}

Session::State& Session::shared() const {
  return state_->below != nullptr ? *state_->below->state_ : *state_;
}

Session::~Session() {
  if (state_->cache != nullptr && state_->watched->target.has_gap_in_a_file()) {
    state_->cache->forget(*state_->watched);
  }
}

void Session::report_progress_to(Progress* progress) {
  state_->progress.destination = progress;
  // Every front end calls this as a command starts and ends.
  if (state_->names) state_->names->begin_command();
}

Progress& Session::progress() { return shared().progress; }

bool Session::has_target() const { return shared().target != nullptr; }

const Target& Session::unwatched_target() {
  if (!has_target()) throw Error("a snapshot has only the graph: this needs a process or a core");
  return *shared().target;
}

Target& Session::target() {
  unwatched_target();  // Throws for a snapshot.
  return shared().watched->target;
}

Symbols& Session::symbols() {
  unwatched_target();  // Throws for a snapshot.
  WatchedSymbols& watched = *shared().watched;
  if (!watched.symbols) watched.symbols.emplace(watched.target, &watched.progress);
  return *watched.symbols;
}

const Heap& Session::heap() {
  State& state = *state_;
  if (state.heap) return *state.heap;
  if (!state.reader) state.reader = open_heap(*state.heap_target, symbols(), progress());
  state.runtimes = std::make_unique<Runtimes>(
      RuntimeContext{target(), symbols(), *state.reader, progress()}, state.plugins);
  state.heap = with_roots_of(*state.runtimes, *state.heap_target);
  // Some roots are found through the symbols, such as those in thread storage and a runtime's.
  state.heap_target->adopt_gaps_in_data(state.watched->target);
  return *state.heap;
}

Names& Session::names() {
  if (state_->below != nullptr) return state_->below->names();
  if (!state_->names) {
    const Heap& opened = heap();
    state_->names =
        name_from_debug_info(target(), symbols(), opened, progress(), state_->runtimes.get());
  }
  return *state_->names;
}

const Overlay* Session::malloc_memory() { return shared().malloc_memory = names().overlay(); }

const Graph& Session::graph() {
  if (!state_->graph) state_->graph.emplace(heap(), progress());
  return *state_->graph;
}

View& Session::view() {
  if (!state_->view) state_->view.emplace(*this);
  return *state_->view;
}

TypeMatcher& Session::type_matcher(const std::string& type) {
  if (!state_->type_matcher || state_->matched_type != type) {
    state_->type_matcher.emplace(heap(), names(), type, progress());
    state_->matched_type = type;
  }
  return *state_->type_matcher;
}

std::vector<std::string> Session::warnings() const {
  std::vector<std::string> all;
  const auto add = [&](const std::vector<std::string>& more) {
    for (const std::string& warning : more) {
      if (std::find(all.begin(), all.end(), warning) == all.end()) all.push_back(warning);
    }
  };
  if (has_target()) {
    add(state_->target->warnings());
    if (state_->watched->symbols) add(state_->watched->symbols->warnings());
  }
  if (state_->heap) add(state_->heap->warnings());
  if (state_->runtimes) add(state_->runtimes->warnings());
  if (state_->malloc_memory != nullptr && !state_->malloc_memory->shortfall.empty()) {
    add({state_->malloc_memory->shortfall});
  }
  if (has_target()) {
    add(state_->heap_target->blind_spots());
    for (const std::string& spot : state_->watched->target.blind_spots()) {
      if (std::ranges::count(all, spot) == 0) add({std::string(kNamesMayBeMissing) + spot});
    }
  }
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

std::optional<std::string> Session::death() const {
  if (!has_target() || !state_->target->has_died()) return std::nullopt;
  return describe_death(*state_->target);
}

Address Session::evaluate(const std::string& expression) {
  // A debugger takes a tenth of a second to compile even a number.
  const bool may_be_octal = expression.starts_with('0') && !expression.starts_with("0x");
  const std::optional<Address> number = parse_number(expression);
  if (number && !may_be_octal) return *number;
  if (has_target()) {
    try {
      if (const auto value = target().evaluate(expression)) return *value;
    } catch (const Interrupted&) {
      throw;
    } catch (const Error&) {
      // A debugger knows nothing of a language's own variables, such as Scheme's *sessions*.
      heap();
      const auto& groups = shared().runtimes->roots().groups;
      if (std::ranges::count(groups, expression, &RootGroup::variable) == 0) throw;
    }
  }
  if (number) return *number;
  if (expression == "NULL" || expression == "nullptr") return 0;

  const bool wants_address = expression.starts_with('&');
  const std::optional<Symbol> symbol =
      has_target() ? find_global(symbols(), expression.substr(wants_address ? 1 : 0))
                   : std::nullopt;
  if (!symbol) {
    if (const auto held = read_named_root(heap(), names(), expression, progress())) return *held;
    throw Error(fmt::format("'{}' is neither a number nor {}", expression,
                            has_target() ? "a global's name; other expressions need a debugger"
                                         : "a global that holds a block"));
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
