// Everything known about one stop. Each part is built when first asked for and then kept, so many
// queries share one index. A front end drops the session when its program runs or is written to.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/naming/names.h"
#include "debugger/runtimes/plugins.h"
#include "debugger/support/progress.h"
#include "debugger/symbols/symbols.h"
#include "debugger/target/target.h"

namespace inspector {

class Graph;
class SymbolCache;
class TypeMatcher;
class View;

class Session {
 public:
  // `cache`, if any, must outlive the session.
  explicit Session(std::unique_ptr<Target> target, SymbolCache* cache = nullptr,
                   Plugins plugins = {});
  // A snapshot: there is no program, so target() and symbols() throw Error.
  Session(std::shared_ptr<Heap> heap, std::shared_ptr<Names> names);
  // The same stop, with `overlay` for its heap. It shares the target and the names of `below`.
  Session(Session& below, std::shared_ptr<Heap> overlay);
  ~Session();

  // Where long work reports from now on; null for nowhere.
  void report_progress_to(Progress* progress);
  // The same object for the session's life, so a part may keep it.
  Progress& progress();

  bool has_target() const;
  // A read of it that fails is recorded, and every later answer warns of that.
  Target& target();
  // For a sweep of all the program's memory, which is bound to meet pages that cannot be read.
  const Target& unwatched_target();
  Symbols& symbols();
  const Heap& heap();
  Names& names();
  // The program's malloc memory, or null. Once it has been read, warnings() says what it lacks.
  const Overlay* malloc_memory();
  const Graph& graph();
  // The heap with nothing ignored. All questions at this stop share its searches.
  View& view();
  // For a caller that goes through the heap in batches. Valid until another type is asked for.
  TypeMatcher& type_matcher(const std::string& type);

  // From the parts that have been opened.
  std::vector<std::string> warnings() const;
  // Text warns of unreadable registers only once at each stop. This lets the first such warning
  // through, and takes out later ones.
  void drop_repeated_register_warning(std::vector<std::string>& warnings);

  // Says how the process died, if it has. That message then replaces any answer and any other
  // error.
  std::optional<std::string> death() const;

  // A debugger expression, or else a number or a global's name. Throws Error.
  Address evaluate(const std::string& expression);

 private:
  struct State;
  State& shared() const;  // What an overlay has in common with the session below it.

  std::unique_ptr<State> state_;
};

// For an answer that calls a block unreachable. `kinds` is Target::unreadable_registers().
std::string unreadable_registers_warning(const std::vector<std::string>& kinds);

}  // namespace inspector
