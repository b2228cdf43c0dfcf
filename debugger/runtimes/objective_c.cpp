#include "debugger/runtimes/objective_c.h"

#include <unordered_map>

#include "debugger/runtimes/object_reader.h"
#include "debugger/symbols/loaded_module.h"

namespace inspector {
namespace {

// Offsets in a class.
constexpr std::uint64_t kSuperclass = 8, kName = 16, kFlags = 32, kInstanceBytes = 40;
constexpr std::uint64_t kVariables = 48;
constexpr std::uint64_t kIsClass = 1, kIsMetaclass = 2;
constexpr std::size_t kMostBases = 64;
constexpr std::uint32_t kMostVariables = 4096;

class ObjectiveC final : public Runtime {
 public:
  explicit ObjectiveC(const RuntimeContext& context) : memory_(context.target, context.heap) {
    // The compiler leaves such a symbol for each class, so a rule may name one that has no objects.
    constexpr std::string_view kPrefix = "__objc_class_name_";
    for (const auto& module : context.symbols.modules().all()) {
      if (!module->layout().is_program) continue;
      for (const ElfSymbol& symbol : module->symbols().all()) {
        const std::string_view name = symbol.name;
        if (name.starts_with(kPrefix)) add({.name = std::string(name.substr(kPrefix.size()))});
      }
    }
  }

  const ObjectLayout* recognise(const RuntimeBlock& block) override {
    const Address own_class = memory_.word(block.extent.begin);
    auto known = by_class_.find(own_class);
    if (known == by_class_.end()) {
      if (!is_class(own_class)) return nullptr;
      known = by_class_.emplace(own_class, &add(describe(own_class))).first;
    }
    return is_sized_for(known->second->least_bytes, block.extent) ? known->second : nullptr;
  }

 private:
  // A class starts with its metaclass, which has the same name.
  bool is_class(Address address) {
    if (address % kWordBytes != 0 || !memory_.is_mapped(address)) return false;
    const auto kind = [&](Address of) {
      return memory_.word(of + kFlags) & (kIsClass | kIsMetaclass);
    };
    const Address metaclass = memory_.word(address);
    return kind(address) == kIsClass && memory_.is_mapped(metaclass) &&
           kind(metaclass) == kIsMetaclass && !name_of(address).empty() &&
           name_of(address) == name_of(metaclass);
  }

  std::string name_of(Address own_class) {
    return memory_.c_string(memory_.word(own_class + kName));
  }

  ObjectLayout describe(Address own_class) {
    ObjectLayout layout{.name = name_of(own_class),
                        .least_bytes = memory_.word(own_class + kInstanceBytes),
                        .is_in_debug_info = true};
    for (Address each = own_class; is_class(each) && layout.bases.size() < kMostBases;
         each = memory_.word(each + kSuperclass)) {
      if (each != own_class) layout.bases.push_back(name_of(each));
      // The list has a count, and then for each variable its name, its type and its offset.
      const Address list = memory_.word(each + kVariables);
      for (std::uint32_t i = 0; i < std::min(memory_.half(list), kMostVariables); ++i) {
        const Address variable = list + kWordBytes + i * 3 * kWordBytes;
        layout.fields.push_back(
            {memory_.half(variable + 2 * kWordBytes), memory_.c_string(memory_.word(variable))});
      }
    }
    return layout;
  }

  ObjectReader memory_;
  std::unordered_map<Address, const ObjectLayout*> by_class_;
};

}  // namespace

std::unique_ptr<Runtime> open_objective_c(const RuntimeContext& context) {
  // Only GNU's runtime has this function.
  if (!find_runtime(context.symbols, "libobjc", "__objc_exec_class")) return nullptr;
  return std::make_unique<ObjectiveC>(context);
}

}  // namespace inspector
