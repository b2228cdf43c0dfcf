#include "debugger/runtimes/ecl/ecl.h"

#include <algorithm>
#include <map>

#include "debugger/runtimes/ecl/objects.h"

namespace inspector::ecl {
namespace {

constexpr const char* kName = "ECL";
constexpr std::uint64_t kSymbolBytes = 64;
constexpr std::uint64_t kProcessState = 32;

// The state of one thread, which ECL calls its environment.
namespace state {
constexpr std::uint64_t kBytes = 912, kOwnProcess = 800;
constexpr std::uint64_t kBindingCount = 584, kBindings = 592;
// Each stack has its start at this offset, and its top in the next word.
constexpr std::uint64_t kValueStack = 560, kBindingStack = 624, kCatchStack = 672;
constexpr std::uint64_t kBindingBytes = 16, kCatchBytes = 232;
}  // namespace state

class Ecl final : public Runtime {
 public:
  Ecl(const RuntimeContext& context, const ModuleLayout& library)
      : context_(context),
        library_(library),
        values_(context.target, context.heap),
        objects_(*this, values_),
        stack_(add({.name = "stack of a thread"})) {}

  const ObjectLayout* recognise(const RuntimeBlock& block) override {
    return objects_.recognise(block);
  }
  bool reads_pointers() const override { return true; }
  const ObjectLayout* recognise_pointer(Address /*slot*/, Address value,
                                        const RuntimeBlock& block) override {
    return objects_.recognise_pointer(value, block);
  }
  std::string key(const ObjectLayout& layout, Address block, std::uint64_t offset) override {
    return objects_.key(layout, block, offset);
  }
  std::string caption(const ObjectLayout& layout, Address block) override {
    return objects_.caption(layout, block);
  }

  // This follows stacks_scanner(), which is ECL's root callback.
  void add_roots(RuntimeRoots& roots) override {
    const AddressRange core = extent_of("cl_core");
    const AddressRange table = extent_of("cl_symbols");
    const std::uint64_t count = values_.at(extent_of("cl_num_symbols_in_core").begin, 0);
    if (count > table.size() / kSymbolBytes || values_.symbol_name(table.begin) != "NIL") {
      throw StandsDown(kName, "its symbols are not laid out as expected, or it has not started");
    }
    const RootGroup& own =
        roots.add_group({.role = RootRole::kOfRuntime, .place = "ECL's own tables"});
    roots.add_slots(core, own);
    for (const Value package : values_.elements(values_.at(core.begin, 0)))
      add_symbols(package, roots);
    // These come after the symbols' named slots, and so fill only the gaps between those.
    for (Address slot = table.begin; slot < table.begin + count * kSymbolBytes;
         slot += kWordBytes) {
      roots.add_slot(slot, own);
    }
    for (const Value process : find_processes(core)) add_thread(process, roots);
  }

  bool owns(const Root& root) override {
    return root.kind == RootKind::kGlobal && is_in_shared_library(root.slot);
  }
  bool accounts_for(const MarkingCode& code) override {
    return code.block_bytes == 0 && is_in_shared_library(code.function);
  }

 private:
  bool is_in_shared_library(Address address) const {
    return !library_.is_program && library_.range.contains(address);
  }

  AddressRange extent_of(const char* name) const {
    const std::optional<Symbol> symbol = find_runtime(context_.symbols, "libecl", name);
    if (!symbol) throw StandsDown(kName, std::string("it does not export ") + name);
    return {symbol->address, symbol->address + symbol->size};
  }

  void add_symbols(Value package, RuntimeRoots& roots) {
    context_.progress.step("reading ECL's symbols", 0);
    const std::string place = "package " + values_.package_name(package);
    for (const std::uint64_t which : {offset::kPackageInternal, offset::kPackageExternal}) {
      const Value table = values_.at(package, which);
      const AddressRange entries = values_.memory.block_at(values_.at(table, offset::kTableData));
      const std::uint64_t capacity = values_.at(table, offset::kTableCapacity);
      if (values_.type_of(table) != Type::kHashTable || capacity > entries.size() / 16) {
        throw StandsDown(kName, "its packages are not laid out as expected");
      }
      for (std::uint64_t entry = 0; entry < capacity; ++entry) {
        const Value symbol = values_.at(entries.begin, entry * 16 + kWordBytes);
        const std::string name = values_.symbol_name(symbol);
        if (name.empty() || values_.at(symbol, offset::kSymbolPackage) != package) continue;
        const auto add = [&](std::uint64_t offset, const std::string& variable) {
          if (values_.at(symbol, offset) == 0) return;
          roots.add_slot(symbol + offset, roots.add_group({.place = place, .variable = variable}));
        };
        // The value of a keyword is that keyword, and is no variable.
        if (values_.at(symbol, offset::kSymbolValue) != symbol) add(offset::kSymbolValue, name);
        if (values_.at(symbol, offset::kSymbolFunction) != kNil)
          add(offset::kSymbolFunction, "#'" + name);
        bound_symbols_[values_.at(symbol, offset::kSymbolBinding)] = name;
      }
    }
  }

  // The place of the vector of threads in cl_core differs between versions.
  std::vector<Value> find_processes(AddressRange core) {
    for (Address slot = core.begin; slot < core.end; slot += kWordBytes) {
      const Value vector = values_.at(slot, 0);
      if (values_.type_of(vector) != Type::kVector) continue;
      const AddressRange elements = values_.memory.block_at(values_.at(vector, offset::kArrayData));
      std::vector<Value> processes;
      const std::uint64_t count =
          std::min(values_.at(vector, offset::kArrayCapacity), elements.size() / kWordBytes);
      for (std::uint64_t index = 0; index < count; ++index) {
        const Value process = values_.at(elements.begin, index * kWordBytes);
        if (values_.type_of(process) == Type::kProcess) processes.push_back(process);
      }
      if (!processes.empty()) return processes;
    }
    throw StandsDown(kName, "its threads were not found");
  }

  // So does the place of the pthread_t in a process.
  std::uint64_t os_id_of(Value process) {
    const AddressRange block = values_.memory.block_at(process);
    for (Address slot = block.begin; slot < block.end; slot += kWordBytes) {
      if (const std::uint64_t os_id = find_os_id(context_.target, values_.at(slot, 0)))
        return os_id;
    }
    return 0;
  }

  void add_thread(Value process, RuntimeRoots& roots) {
    const Address thread = values_.at(process, kProcessState);
    if (thread == 0) return;
    if (values_.at(thread, state::kOwnProcess) != process) {
      throw StandsDown(kName, "a thread is not laid out as expected, or is just starting");
    }
    const std::uint64_t os_id = os_id_of(process);
    const auto group = [&](RootRole role, const char* place,
                           const std::string& variable = "") -> auto& {
      return roots.add_group({.kind = RootKind::kStack,
                              .role = role,
                              .thread = os_id,
                              .place = place,
                              .variable = variable});
    };
    const RootGroup& own = group(RootRole::kOfRuntime, "ECL's state of the thread");
    RootGroup stacks = own;
    stacks.target = &stack_;
    const RootGroup& to_stack = roots.add_group(std::move(stacks));
    for (std::uint64_t at = 0; at < state::kBytes; at += kWordBytes) {
      const bool is_stack =
          at == state::kValueStack || at == state::kBindingStack || at == state::kCatchStack;
      roots.add_slot(thread + at, is_stack ? to_stack : own);
    }
    roots.add_slots(part_in_use(thread, state::kValueStack, 0),
                    group(RootRole::kOfLanguage, "Lisp stack"));
    roots.add_slots(part_in_use(thread, state::kCatchStack, state::kCatchBytes), own);

    // An entry of this stack has a symbol, and the value that it had outside the binding.
    const AddressRange outer = part_in_use(thread, state::kBindingStack, state::kBindingBytes);
    for (Address entry = outer.begin; entry < outer.end; entry += state::kBindingBytes) {
      roots.add_slot(entry, own);
      if (context_.heap.find(values_.at(entry, kWordBytes)) == kNoBlock) continue;
      roots.add_slot(entry + kWordBytes, group(RootRole::kOfLanguage, "outer dynamic binding",
                                               values_.symbol_name(values_.at(entry, 0))));
    }
    const AddressRange bindings = values_.memory.block_at(values_.at(thread, state::kBindings));
    const std::uint64_t count =
        std::min(values_.at(thread, state::kBindingCount), bindings.size() / kWordBytes);
    for (const auto& [index, name] : bound_symbols_) {
      if (index >= count) break;
      roots.add_slot(bindings.begin + index * kWordBytes,
                     group(RootRole::kOfLanguage, "dynamic binding", name));
    }
  }

  // A stack is an unscanned block. Its top points `top_bytes` before the end of what is in use.
  AddressRange part_in_use(Address thread, std::uint64_t stack, std::uint64_t top_bytes) {
    const Address start = values_.at(thread, stack);
    if (start == 0) return {};
    const Address end = values_.at(thread, stack + kWordBytes) + top_bytes;
    if (end < start || end > values_.memory.block_at(start).end) {
      throw StandsDown(kName, "a thread's stacks are not laid out as expected");
    }
    return {start, end};
  }

  RuntimeContext context_;
  const ModuleLayout& library_;
  Values values_;
  Objects objects_;
  const ObjectLayout& stack_;
  // The name of each symbol that has ever been bound, by its index in a thread's bindings.
  std::map<std::uint64_t, std::string> bound_symbols_;
};

}  // namespace

std::unique_ptr<Runtime> open(const RuntimeContext& context) {
  const std::optional<Symbol> entry = find_runtime(context.symbols, "libecl", "ecl_alloc_object");
  const ModuleLayout* library = entry ? context.symbols.module_at(entry->address) : nullptr;
  return library != nullptr ? std::make_unique<Ecl>(context, *library) : nullptr;
}

}  // namespace inspector::ecl
