// The module autogc._native: what Python asks of a heap. Work runs without the GIL.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <cstring>

#include "debugger/cli/inspect.h"
#include "debugger/snapshot/snapshot.h"
#include "debugger/support/format.h"
#include "debugger/support/progress_line.h"
#include "debugger/target/attached_process.h"
#include "debugger/target/core_file.h"
#include "python/native/heap_queries.h"
#include "python/native/opened_heap.h"
#include "python/native/plugins.h"

namespace py = pybind11;

namespace inspector {
namespace {

py::object from_errors(const char* name) { return py::module_::import("autogc.errors").attr(name); }

// Gives Python's signal handlers a turn now and then, and keeps what they raise.
class PythonProgress final : public ProgressLine {
 public:
  using ProgressLine::ProgressLine;

  void raise_if_interrupted() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  bool interrupted() override {
    const auto now = std::chrono::steady_clock::now();
    if (raised_ || now < next_turn_) return raised_ != nullptr;
    next_turn_ = now + std::chrono::milliseconds(20);
    const py::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      from_errors("_do_nothing")();  // LLDB's Ctrl-C is raised only when bytecode runs.
    } catch (const py::error_already_set&) {
      raised_ = std::current_exception();
    }
    return raised_ != nullptr;
  }

  std::chrono::steady_clock::time_point next_turn_;
  std::exception_ptr raised_;
};

void without_gil(const std::function<void(Progress&)>& work, int progress_file = -1) {
  PythonProgress progress(progress_file);
  try {
    const py::gil_scoped_release released;
    work(progress);
  } catch (const Interrupted&) {
    progress.raise_if_interrupted();
    throw;
  }
  progress.raise_if_interrupted();
}

// An object with the methods of autogc._gdb.GdbDebuggee.
class PythonDebuggee final : public Debuggee {
 public:
  // The tracker lives as long as the process, so the object is never given up.
  explicit PythonDebuggee(py::object object) : object_(object.release()) {}

  std::string stop_token() override {
    return ask([&] { return call("stop_token").cast<std::string>(); });
  }
  std::optional<std::string> registers_token() override {
    return ask([&] { return call("registers_token").cast<std::string>(); });
  }
  Origin origin() override {
    return ask([&] {
      const py::tuple row = call("origin");
      return Origin{row[0].cast<pid_t>(), row[1].cast<bool>(), text(row[2]), text(row[3]),
                    text(row[4])};
    });
  }
  std::vector<Thread> threads() override {
    return rows<Thread>("threads", [](const py::tuple& row) {
      Thread thread{row[0].cast<std::uint32_t>(), row[1].cast<std::uint64_t>(), text(row[2])};
      for (const auto& [name, words] : py::dict(row[3])) {
        thread.registers.push_back({text(name), words.cast<std::vector<std::uint64_t>>()});
      }
      return thread;
    });
  }
  DebugFileHints debug_file_hints() override {
    const auto symbol_file = [](const py::tuple& row) {
      return DebugFileHints::SymbolFile{text(row[0]), text(row[1])};
    };
    return {rows<DebugFileHints::SymbolFile>("symbol_files", symbol_file),
            ask([&] { return call("debug_folders").cast<std::vector<std::string>>(); }),
            ask([&] { return call("may_download").cast<bool>(); })};
  }
  bool shows_all_registers() const override {
    return ask([&] { return call("shows_all_registers").cast<bool>(); });
  }
  bool may_assume_intel() const override {
    return ask([&] { return call("may_assume_intel").cast<bool>(); });
  }
  std::optional<Address> evaluate(const std::string& expression) override {
    return ask([&] { return call("evaluate", expression).cast<std::optional<Address>>(); });
  }
  std::optional<std::uint32_t> frame_number(std::uint64_t os_id, Address frame_address) override {
    return ask([&] {
      return call("frame_number", os_id, frame_address).cast<std::optional<std::uint32_t>>();
    });
  }
  void write(Address address, std::span<const std::byte> bytes) override {
    ask([&] {
      call("write", address, py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    });
  }
  void stop_in(const std::string& function) override {
    ask([&] { call("stop_in", function); });
  }
  void stop_when_unmarked(std::span<const MarkPlace> places) override {
    std::vector<std::pair<Address, unsigned>> marks;
    for (const MarkPlace& place : places) marks.emplace_back(place.mark, place.mask);
    ask([&] { call("stop_when_unmarked", places.empty() ? 0 : places.front().counter, marks); });
  }
  std::uint64_t selected_thread() override {
    return ask([&] { return call("selected_thread").cast<std::uint64_t>(); });
  }
  void show_frame(std::uint32_t number) override {
    ask([&] { call("show_frame", number); });
  }
  bool read_all(Address address, std::span<std::byte> into) override {
    return ask([&] {
      const auto bytes = call("read", address, into.size()).cast<std::string>();
      if (bytes.size() == into.size()) std::memcpy(into.data(), bytes.data(), into.size());
      return bytes.size() == into.size();
    });
  }
  std::vector<Region> regions() override {
    return rows<Region>("regions", [](const py::tuple& row) {
      const auto may = [rights = text(row[2])](char right) {
        return rights.find(right) != std::string::npos;
      };
      const AddressRange range{row[0].cast<Address>(), row[1].cast<Address>()};
      return Region{range, may('r'), may('w'), may('x'), text(row[3])};
    });
  }
  std::vector<Module> modules() override {
    return rows<Module>("modules", [](const py::tuple& row) {
      return Module{text(row[0]), row[1].cast<Address>(), row[2].cast<bool>()};
    });
  }

 private:
  static std::string text(py::handle value) { return value.cast<std::string>(); }

  template <typename... Arguments>
  py::object call(const char* method, const Arguments&... arguments) const {
    return object_.attr(method)(arguments...);
  }

  template <typename Question>
  static std::invoke_result_t<Question> ask(const Question& question) {
    const py::gil_scoped_acquire gil;
    try {
      return question();
    } catch (const py::error_already_set& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted();
      throw Error(py::str(error.value()).cast<std::string>());
    }
  }

  template <typename T>
  std::vector<T> rows(const char* method, T (*convert)(const py::tuple&)) const {
    return ask([&] {
      std::vector<T> converted;
      for (const py::handle row : call(method)) converted.push_back(convert(row.cast<py::tuple>()));
      return converted;
    });
  }

  py::handle object_;
};

void raise_as_ours(std::exception_ptr thrown) {
  const auto raise = [](const char* kind, const char* message) {
    PyErr_SetString(from_errors(kind).ptr(), printable(message).c_str());
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Stale& error) {
    raise("StaleError", error.what());
  } catch (const Error& error) {
    raise("Error", error.what());
  } catch (const std::bad_alloc&) {
    raise("Error", "the inspector ran out of memory");
  }
}

py::tuple as_tuple(const CommandOutput& output) {
  return py::make_tuple(static_cast<int>(output.status), py::bytes(output.text), output.error);
}

using Opener = std::function<std::shared_ptr<Session>(Progress&)>;

std::unique_ptr<OpenedHeap> open(const Opener& opener, StopTracker* tracker = nullptr) {
  std::unique_ptr<OpenedHeap> heap;
  without_gil([&](Progress& progress) {
    heap = std::make_unique<OpenedHeap>(opener(progress), tracker);
    heap->use(DependsOn::kMemory, progress, [](Session& session) { session.heap(); });
  });
  return heap;
}

template <typename Question>
auto answer(OpenedHeap& heap, DependsOn depends_on, const Question& question) {
  std::invoke_result_t<Question, Session&> result{};
  without_gil([&](Progress& progress) {
    heap.use(depends_on, progress, [&](Session& session) { result = question(session); });
  });
  return result;
}

template <typename... Arguments>
auto method(std::string (*query)(Session&, Arguments...), DependsOn depends_on) {
  return [=](OpenedHeap& heap, Arguments... arguments) {
    return answer(heap, depends_on, [&](Session& session) { return query(session, arguments...); });
  };
}

void bind_heap(py::module_& module) {
  using enum DependsOn;
  py::class_<OpenedHeap>(module, "OpenedHeap", py::module_local())
      .def("close", &OpenedHeap::close, py::call_guard<py::gil_scoped_release>())
      .def("check", [](OpenedHeap& heap) { answer(heap, kMemory, [](Session&) { return true; }); })
      .def("summary", method(heap_summary, kMemory))
      .def("list_blocks", method(list_blocks, kMemory))
      .def("find_block", method(find_block, kMemory))
      .def("block_facts", method(block_facts, kMemory))
      .def("block_type", method(block_type, kMemory))
      .def("block_label", method(block_label, kMemory))
      .def("block_field", method(block_field, kMemory))
      .def("block_bytes",
           [read = method(block_bytes, kMemory)](OpenedHeap& heap, BlockId block,
                                                 std::uint64_t offset, std::uint64_t size) {
             return py::bytes(read(heap, block, offset, size));
           })
      .def("block_site", method(block_site, kMemory))
      .def("block_status", method(block_status, kRoots))
      .def("block_dominance", method(block_dominance, kRoots))
      .def("references_from", method(references_from, kMemory))
      .def("references_to", method(references_to, kMemory))
      .def("field_name", method(field_name, kMemory))
      .def("path_between", method(path_between, kMemory))
      .def("path_from_root",
           [](OpenedHeap& heap, BlockId block, std::size_t number) {
             return answer(heap, kRoots, [&](Session& session) {
               const RootSearch& search = heap.search_roots(session, block);
               return number < search.root_count() ? describe_path(session, search.path(number))
                                                   : "null";
             });
           })
      .def("root_count",
           [](OpenedHeap& heap, BlockId block) {
             return answer(heap, kRoots, [&](Session& session) {
               return heap.search_roots(session, block).root_count();
             });
           })
      .def("evaluate",
           [](OpenedHeap& heap, const std::string& expression) {
             return answer(heap, kRoots,
                           [&](Session& session) { return session.evaluate(expression); });
           })
      .def("run", [](OpenedHeap& heap, const std::vector<std::string>& words) {
        CommandOutput output;
        without_gil([&](Progress& progress) { output = heap.run(words, progress); });
        return as_tuple(output);
      });

  module.def("open_core",
             [](const std::string& path, const std::string& program, const std::string& sysroot) {
               return open([&, plugins = loaded_plugins()](Progress& progress) {
                 return std::make_shared<Session>(
                     open_core_file({path, program, sysroot}, &progress), nullptr, *plugins);
               });
             });
  module.def("attach", [](pid_t pid) {
    return open([&, plugins = loaded_plugins()](Progress& progress) {
      return std::make_shared<Session>(attach_to_process(pid, &progress), nullptr, *plugins);
    });
  });
  module.def("open_snapshot", [](const std::string& path) {
    return open([&](Progress& progress) {
      const Snapshot snapshot = open_snapshot(path, &progress);
      return std::make_shared<Session>(snapshot.heap, snapshot.names);
    });
  });
}

void bind_debuggers(py::module_& module) {
  // Sessions point back at their tracker, so none is ever destroyed.
  py::class_<StopTracker, std::unique_ptr<StopTracker, py::nodelete>>(module, "StopTracker",
                                                                      py::module_local())
      .def(py::init([](py::object debuggee) {
        return new StopTracker(std::make_shared<PythonDebuggee>(std::move(debuggee)));
      }))
      .def_static(
          "at", [](std::uintptr_t address) { return reinterpret_cast<StopTracker*>(address); },
          py::return_value_policy::reference)
      .def("forget", &StopTracker::forget)
      .def("open",
           [](StopTracker& tracker) {
             tracker.use_plugins(loaded_plugins());
             return open([&](Progress&) { return tracker.session(); }, &tracker);
           })
      .def("run", [](StopTracker& tracker, const std::vector<std::string>& words, bool colour,
                     int progress_file) {
        CommandOutput output;
        tracker.use_plugins(loaded_plugins());
        without_gil([&](Progress& progress) { output = tracker.run(words, colour, &progress); },
                    progress_file);
        return as_tuple(output);
      });

  module.def("describe_commands", [](const std::string& prefix) {
    py::list commands;
    for (const CommandSummary& command : describe_commands(prefix)) {
      py::dict options;
      for (const Option& option : command.options) {
        options[option.name.c_str()] = option.value;
      }
      commands.append(py::make_tuple(command.name, command.brief, command.help, options));
    }
    return commands;
  });
  module.def("takes_colour", takes_colour);
}

int run_shell(const std::vector<std::string>& words, const py::object& load_plugin) {
  return report_failure_of([&] {
    return inspect(words, [&](Words names) {
      try {
        for (const std::string& name : names) load_plugin(py::bytes(name));
      } catch (const py::error_already_set& error) {
        throw Error(py::str(error.value()).cast<std::string>());
      }
      return *loaded_plugins();
    });
  });
}

}  // namespace
}  // namespace inspector

PYBIND11_MODULE(_native, module) {
  module.attr("VERSION") = AUTOGC_VERSION;
  py::register_local_exception_translator(inspector::raise_as_ours);
  inspector::bind_heap(module);
  inspector::bind_debuggers(module);
  inspector::bind_plugins(module);
  module.def("run_shell", inspector::run_shell);
}
