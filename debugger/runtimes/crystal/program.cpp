#include "debugger/runtimes/crystal/program.h"

#include <algorithm>

#include "debugger/symbols/loaded_module.h"

namespace inspector::crystal {
namespace {

constexpr std::uint64_t kMostCodeBytes = 16 << 10;

// A method's symbol is "*Owner#name<Arguments>:Result", with "::" for a class method, and with
// "@Ancestor" after the owner if it is inherited.
struct Method {
  std::string_view owner;
  std::string_view ancestor;
  std::string_view name;
  bool is_of_class = false;
};

Method parse_method(std::string_view symbol) {
  if (!symbol.starts_with('*')) return {};
  symbol.remove_prefix(1);
  int depth = 0;
  for (std::size_t at = 0; at + 2 < symbol.size(); ++at) {
    depth += symbol[at] == '(' ? 1 : symbol[at] == ')' ? -1 : 0;
    // A type's name starts with a capital, and a method's does not.
    const bool is_of_class =
        symbol.substr(at, 2) == "::" && (symbol[at + 2] < 'A' || symbol[at + 2] > 'Z');
    if (depth != 0 || (symbol[at] != '#' && !is_of_class)) continue;
    const std::string_view owners = symbol.substr(0, at);
    const std::string_view rest = symbol.substr(at + (is_of_class ? 2 : 1));
    const std::size_t split = std::min(owners.find('@'), owners.size());
    return {owners.substr(0, split), owners.substr(std::min(split + 1, owners.size())),
            rest.substr(0, rest.find_first_of("<:")), is_of_class};
  }
  return {};
}

class ProgramReader {
 public:
  ProgramReader(const RuntimeContext& context, LoadedModule& module)
      : context_(context), module_(module) {}

  Program read() {
    for (const ElfSymbol& symbol : module_.symbols().all()) {
      if (symbol.is_function) note(symbol);
    }
    std::set<std::uint32_t> disputed;
    for (const auto& [address, symbol] : functions_) {
      const Method method = parse_method(symbol->name);
      if (!method.is_of_class || (method.name != "new" && method.name != "allocate")) continue;
      context_.progress.step("reading Crystal's classes", 0);
      const auto found = read_constructor(address, *symbol, std::string(method.owner));
      if (!found) continue;
      const auto known = program_.classes.insert(*found).first;
      if (known->second.name != method.owner) disputed.insert(found->first);
    }
    for (const std::uint32_t id : disputed) program_.classes.erase(id);
    return std::move(program_);
  }

 private:
  // The dynamic symbols end at the first '@', so we prefer the longer name of an address.
  void note(const ElfSymbol& symbol) {
    const std::string_view name = symbol.name;
    const Address address = module_.bias() + symbol.value;
    const ElfSymbol*& known = functions_[address];
    if (known != nullptr && std::string_view(known->name).size() >= name.size()) return;
    known = &symbol;
    if (name.starts_with("~proc")) {
      const std::size_t place = name.find('@');
      program_.procs[address] = place == std::string_view::npos ? "" : name.substr(place + 1);
    }
    const Method method = parse_method(name);
    if (!method.ancestor.empty() && (!method.is_of_class || method.name == "new")) {
      std::string_view owner = method.owner;
      if (owner.ends_with('+')) owner.remove_suffix(1);
      program_.ancestors[std::string(owner)].emplace(method.ancestor);
    }
  }

  std::string_view name_at(Address function) const {
    const auto found = functions_.find(function);
    return found != functions_.end() ? found->second->name : "";
  }

  // The code allocates, clears the block, sets the variables that have initial values,
  // stores the id, and then calls `initialize` if there is one.
  std::optional<std::pair<std::uint32_t, Class>> read_constructor(Address address,
                                                                  const ElfSymbol& symbol,
                                                                  std::string name) {
    using enum CodeEvent::Kind;
    std::vector<std::byte> code(std::min(symbol.size, kMostCodeBytes));
    code.resize(context_.target.read_optional(address, code));
    const std::vector<CodeEvent> events = find_code_events(code, address, module_.layout().range);
    const auto allocation = std::ranges::find_if(events, [&](const CodeEvent& event) {
      return event.kind == kCall && name_at(event.operand).starts_with("__crystal_malloc");
    });
    if (allocation == events.end() || allocation == events.begin() ||
        allocation[-1].kind != kFirstArgument) {
      return std::nullopt;
    }
    std::optional<std::uint32_t> id;
    for (auto event = allocation + 1; event != events.end(); ++event) {
      if (event->kind == kStore) id = event->operand;
      if (event->kind != kCall) continue;
      // The first block was a closure's, and we could not tell this one's size.
      if (name_at(event->operand).starts_with("__crystal_malloc")) return std::nullopt;
      const Method callee = parse_method(name_at(event->operand));
      if (callee.name == "initialize" && callee.owner == name) break;
      id.reset();  // That store was part of an initial value, or the rest is not what we expect.
    }
    if (!id) return std::nullopt;
    return std::pair(*id,
                     Class{std::move(name), allocation[-1].operand,
                           !name_at(allocation->operand).starts_with("__crystal_malloc_atomic")});
  }

  const RuntimeContext& context_;
  LoadedModule& module_;
  std::unordered_map<Address, const ElfSymbol*> functions_;
  Program program_;
};

}  // namespace

Program read_program(const RuntimeContext& context, LoadedModule& module) {
  return ProgramReader(context, module).read();
}

}  // namespace inspector::crystal
