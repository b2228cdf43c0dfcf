#include "debugger/runtimes/crystal/crystal.h"

#include <fmt/core.h>

#include "debugger/runtimes/crystal/fibers.h"
#include "debugger/runtimes/crystal/types.h"
#include "debugger/support/file.h"
#include "debugger/symbols/loaded_module.h"

namespace inspector::crystal {
namespace {

// The file of the standard library in which the root callback is written.
constexpr std::string_view kCollectorFile = "gc/boehm.cr:";

class Crystal final : public Runtime {
 public:
  Crystal(const RuntimeContext& context, LoadedModule& module)
      : context_(context),
        module_(module),
        memory_(context.target, context.heap),
        program_(read_program(context, module)),
        string_(add({.name = "String", .least_bytes = kStringText})) {}

  const ObjectLayout* recognise(const RuntimeBlock& block) override {
    add_classes();
    const Address object = block.extent.begin;
    const std::uint32_t id = memory_.half(object);
    if (id == kStringId) {
      const std::uint64_t end = kStringText + memory_.half(object + kStringLength);
      const bool is_string =
          !block.is_scanned && end < block.extent.size() && memory_.byte(object + end) == 0;
      return is_string ? &string_ : nullptr;
    }
    const auto found = by_id_.find(id);
    if (found == by_id_.end() || program_.classes[id].is_scanned != block.is_scanned)
      return nullptr;
    return is_sized_for(found->second->least_bytes, block.extent) ? found->second : nullptr;
  }

  // A proc is two words: its code, and the block with the variables that it has captured.
  bool reads_pointers() const override { return true; }
  const ObjectLayout* recognise_pointer(Address slot, Address value,
                                        const RuntimeBlock& block) override {
    if (slot == 0 || value != block.extent.begin || !block.is_scanned) return nullptr;
    const auto proc = program_.procs.find(memory_.word(slot - kWordBytes));
    if (proc == program_.procs.end()) return nullptr;
    const ObjectLayout*& closure = closures_[proc->second];
    if (closure == nullptr) {
      closure =
          &add({.name = proc->second.empty() ? "Proc"
                                             : fmt::format("Proc ({})", file_name_of(proc->second)),
                .bases = {"Proc"}});
    }
    return closure;
  }

  // An Array that has been shifted points into the middle of its buffer, and a Slice may too.
  bool accepts(const ObjectLayout& target, Address value, const RuntimeBlock& block) override {
    const std::uint64_t shift = value - block.extent.begin;
    // A String::Builder's buffer becomes its String, and a pointer into an object is no buffer's.
    if (block.layout != nullptr && (block.layout == &string_ || shift != 0)) return false;
    if (target.element_bytes != 0 && shift % target.element_bytes != 0) return false;
    if (shift != 0) shifts_[block.extent.begin] = shift;
    return true;
  }

  std::string slot_name(const ObjectLayout& layout, Address block, std::uint64_t offset) override {
    const auto shifted = shifts_.find(block);
    const std::uint64_t shift = shifted != shifts_.end() ? shifted->second : 0;
    return offset < shift ? "" : layout.name_at(offset - shift);
  }

  std::string key(const ObjectLayout& layout, Address block, std::uint64_t offset) override {
    if (!Types::is_of_entries(layout) || !layout.name.starts_with("Pointer(Hash::Entry(String,"))
      return {};
    const std::uint64_t key_at = offset - offset % layout.element_bytes + kWordBytes;
    return key_at == offset ? "" : write_string(memory_, memory_.word(block + key_at));
  }

  std::string caption(const ObjectLayout& layout, Address block) override {
    return &layout == &string_ ? write_string(memory_, block) : "";
  }

  void add_roots(RuntimeRoots& roots) override {
    const Address list = memory_.word(address_of("Fiber::fibers"));
    if (list == 0) throw StandsDown("Crystal", "its fibers were not found: is it stripped?");
    std::string library;
    for (const auto& [code, place] : program_.procs) {
      const std::size_t file = place.rfind(kCollectorFile);
      if (file != std::string::npos) library = place.substr(0, file);
    }
    add_fiber_roots(context_, memory_, list, library, roots);
  }

  // The callback runs two procs: the one for the fibers, and whatever callback there was before.
  bool accounts_for(const MarkingCode& code) override {
    const auto is_librarys = [&](Address function) {
      const auto proc = program_.procs.find(function);
      return proc != program_.procs.end() && proc->second.find(kCollectorFile) != std::string::npos;
    };
    const Address earlier = memory_.word(address_of("GC::prev_push_other_roots"));
    return code.block_bytes == 0 && is_librarys(code.function) &&
           is_librarys(memory_.word(address_of("GC::curr_push_other_roots"))) &&
           !program_.procs.contains(earlier);
  }

 private:
  Address address_of(const char* name) {
    const ElfSymbol* symbol = module_.symbols().find(name);
    return symbol != nullptr ? module_.bias() + symbol->value : 0;
  }

  // This reads the debug info, which a question about roots alone does not need.
  void add_classes() {
    if (has_classes_) return;
    Types types(*this, module_.debug_info());
    for (const auto& [id, found] : program_.classes) {
      by_id_[id] = &types.add_class(found, program_.ancestors[found.name]);
    }
    has_classes_ = true;
  }

  RuntimeContext context_;
  LoadedModule& module_;
  ObjectReader memory_;
  Program program_;
  const ObjectLayout& string_;
  bool has_classes_ = false;
  std::unordered_map<std::uint32_t, const ObjectLayout*> by_id_;
  std::unordered_map<std::string, const ObjectLayout*> closures_;  // By the place of their proc.
  std::unordered_map<Address, std::uint64_t> shifts_;  // Where a buffer's first element is.
};

}  // namespace

std::unique_ptr<Runtime> open(const RuntimeContext& context) {
  const std::optional<Symbol> entry = find_runtime(context.symbols, "", "__crystal_malloc64");
  LoadedModule* module = entry ? context.symbols.modules().at(entry->address) : nullptr;
  return module != nullptr ? std::make_unique<Crystal>(context, *module) : nullptr;
}

}  // namespace inspector::crystal
