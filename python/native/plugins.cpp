#include "python/native/plugins.h"

#include <pybind11/stl.h>

#include <array>
#include <unordered_map>

#include "debugger/runtimes/object_reader.h"
#include "debugger/runtimes/runtime.h"

namespace py = pybind11;

namespace inspector {
namespace {

constexpr std::size_t kHeadBytes = 64;

// What a plug-in may ask of the stopped program. The plug-in may keep it for longer than the stop.
struct ProgramAccess {
  std::optional<RuntimeContext> context;
  std::optional<MemoryCache> memory;

  const RuntimeContext& checked() const {
    if (!context) throw Error("this program's heap has been closed");
    return *context;
  }
  py::bytes read(Address address, std::size_t size) {
    checked();
    std::string bytes(size, '\0');
    if (!memory->read(address, std::as_writable_bytes(std::span(bytes)))) bytes.clear();
    return bytes;
  }
};

std::string name_of(py::handle plugin_class) { return py::str(plugin_class.attr("name")); }

[[noreturn]] void throw_as_ours(py::handle plugin_class, const py::error_already_set& error) {
  if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted();
  const py::module_ plugins = py::module_::import("autogc.plugins");
  if (error.matches(plugins.attr("StandsDown"))) {
    throw StandsDown(name_of(plugin_class), py::str(error.value()));
  }
  const py::object trace = error.trace() ? error.trace() : py::none();
  const py::object line =
      plugins.attr("_describe_failure")(name_of(plugin_class), error.value(), trace);
  throw Error(line.cast<std::string>());
}

// Runs Python code of a plug-in, from a thread that may not hold the GIL.
template <typename Work>
std::invoke_result_t<Work> in_python(py::handle plugin_class, const Work& work) {
  const py::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const py::error_already_set& error) {
    throw_as_ours(plugin_class, error);
  } catch (const py::cast_error&) {
    throw Error("the plug-in for " + name_of(plugin_class) + " gave a value of the wrong type");
  }
}

class PythonRuntime final : public Runtime {
 public:
  PythonRuntime(py::object plugin, std::shared_ptr<ProgramAccess> program)
      : held_(std::make_unique<Held>(Held{plugin, plugin.attr("recognise")})),
        class_(py::type::handle_of(plugin)),
        program_(std::move(program)) {}

  ~PythonRuntime() override {
    program_->context.reset();
    const PyGILState_STATE state = PyGILState_Ensure();
    held_.reset();
    PyGILState_Release(state);
  }

  const ObjectLayout* recognise(const RuntimeBlock& block) override {
    std::array<char, kHeadBytes> head{};
    const std::size_t size = std::min<std::size_t>(kHeadBytes, block.extent.size());
    if (!program_->memory->read(block.extent.begin,
                                std::as_writable_bytes(std::span(head).first(size)))) {
      return nullptr;
    }
    return in_python(class_, [&] {
      return convert(held_->recognise(block.extent.begin, block.extent.size(),
                                      py::bytes(head.data(), size), block.is_scanned));
    });
  }

  std::string slot_name(const ObjectLayout& layout, Address block, std::uint64_t offset) override {
    return ask_about(layout, "slot_name", block, offset).value_or(layout.name_at(offset));
  }
  std::string caption(const ObjectLayout& layout, Address block) override {
    return ask_about(layout, "label", block).value_or("");
  }

  void add_roots(RuntimeRoots& roots) override {
    in_python(class_, [&] {
      for (const py::handle layout : held_->plugin.attr("layouts")()) convert(layout);
      for (const py::handle each : held_->plugin.attr("roots")()) {
        const auto begin = each.attr("address").cast<Address>();
        roots.add_slots(
            {begin, begin + each.attr("size").cast<std::uint64_t>()},
            roots.add_group(
                {.kind = each.attr("on_stack").cast<bool>() ? RootKind::kStack : RootKind::kGlobal,
                 .place = text(each, "place"),
                 .variable = text(each, "variable"),
                 .target = convert(each.attr("target"))}));
      }
    });
  }

  bool accounts_for(const MarkingCode& code) override {
    return in_python(
        class_, [&] { return held_->plugin.attr("accounts_for")(code.function).cast<bool>(); });
  }

 private:
  struct Held {
    py::object plugin;
    py::object recognise;
    std::unordered_map<const ObjectLayout*, py::object> layouts;
  };

  static std::string text(py::handle object, const char* name) {
    return object.attr(name).cast<std::string>();
  }
  static std::uint64_t number(py::handle object, const char* name) {
    return object.attr(name).cast<std::uint64_t>();
  }

  template <typename... Arguments>
  std::optional<std::string> ask_about(const ObjectLayout& layout, const char* method,
                                       Arguments... arguments) {
    return in_python(class_, [&] {
      const py::object answer =
          held_->plugin.attr(method)(held_->layouts.at(&layout), arguments...);
      return answer.template cast<std::optional<std::string>>();
    });
  }

  const ObjectLayout* convert(py::handle described) {
    if (described.is_none()) return nullptr;
    if (const auto known = converted_.find(described.ptr()); known != converted_.end())
      return known->second;
    py::module_::import("autogc.plugins").attr("_check_layout")(described);
    const std::string part = text(described, "part");
    ObjectLayout& layout = add({.name = text(described, "name"),
                                .bases = described.attr("bases").cast<std::vector<std::string>>(),
                                .least_bytes = number(described, "least_size"),
                                .part = part == "links"     ? ObjectLayout::Part::kLinks
                                        : part == "storage" ? ObjectLayout::Part::kStorage
                                                            : ObjectLayout::Part::kNone,
                                .is_inferred = described.attr("inferred").cast<bool>(),
                                .elements_at = number(described, "elements_at"),
                                .element_bytes = number(described, "element_size")});
    // The layout is known before its fields are, since a field may lead back to it.
    held_->layouts.emplace(&layout, py::reinterpret_borrow<py::object>(described));
    converted_.emplace(described.ptr(), &layout);
    layout.fields = convert_fields(described.attr("fields"));
    layout.element_fields = convert_fields(described.attr("element_fields"));
    return &layout;
  }

  std::vector<LayoutField> convert_fields(py::handle described) {
    std::vector<LayoutField> fields;
    for (const py::handle field : described) {
      fields.push_back(
          {number(field, "offset"), text(field, "name"), convert(field.attr("target"))});
    }
    return fields;
  }

  std::unique_ptr<Held> held_;  // All that needs the GIL to be destroyed.
  py::handle class_;
  std::shared_ptr<ProgramAccess> program_;
  std::unordered_map<PyObject*, const ObjectLayout*> converted_;
};

// A session may outlive the interpreter, so the class is never given up.
RuntimeOpener opener_of(py::object owned_class) {
  return [plugin_class = owned_class.release()](const RuntimeContext& context) {
    return in_python(plugin_class, [&]() -> std::unique_ptr<Runtime> {
      const auto program = std::make_shared<ProgramAccess>();
      program->context.emplace(context);
      program->memory.emplace(context.target, kTargetPageBytes);
      try {
        py::object plugin =
            py::module_::import("autogc.plugins").attr("_open")(plugin_class, program);
        if (!plugin.is_none()) return std::make_unique<PythonRuntime>(std::move(plugin), program);
      } catch (const py::error_already_set&) {
        program->context.reset();
        throw;
      }
      program->context.reset();
      return nullptr;
    });
  };
}

std::shared_ptr<const Plugins>& registry() {
  static auto plugins = std::make_shared<const Plugins>();
  return plugins;
}

}  // namespace

std::shared_ptr<const Plugins> loaded_plugins() { return registry(); }

void bind_plugins(py::module_& module) {
  py::class_<ProgramAccess, std::shared_ptr<ProgramAccess>>(module, "ProgramAccess",
                                                            py::module_local())
      .def("read", &ProgramAccess::read)
      .def("modules",
           [](const ProgramAccess& program) {
             py::list paths;
             for (const Module& each : program.checked().target.modules())
               paths.append(py::bytes(each.path));
             return paths;
           })
      .def("symbol",
           [](const ProgramAccess& program, const std::string& name) -> std::optional<Address> {
             const std::optional<Symbol> symbol = program.checked().symbols.find(name);
             return symbol ? std::optional(symbol->address) : std::nullopt;
           })
      .def("symbol_at", [](const ProgramAccess& program, Address address) {
        const std::optional<Symbol> symbol = program.checked().symbols.containing(address);
        return py::bytes(symbol ? symbol->name : "");
      });
  module.def("use_plugins", [](const std::vector<py::object>& classes) {
    Plugins plugins;
    for (const py::object& each : classes) plugins.push_back(opener_of(each));
    registry() = std::make_shared<const Plugins>(std::move(plugins));
  });
}

}  // namespace inspector
