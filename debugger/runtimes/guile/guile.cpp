#include "debugger/runtimes/guile/guile.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "debugger/runtimes/guile/objects.h"
#include "debugger/runtimes/guile/threads.h"

namespace inspector::guile {
namespace {

constexpr const char* kName = "Guile";

class Guile final : public Runtime {
 public:
  Guile(const RuntimeContext& context, AddressRange library)
      : context_(context),
        library_(library),
        values_(context.target, context.heap),
        images_(context, values_.memory, library),
        smobs_{address_of("scm_smobs"), std::min(value_of("scm_numsmob"), SmobTypes::kMost)},
        objects_(*this, values_, images_, smobs_) {
    if (images_.empty()) throw StandsDown(kName, "its table of compiled code was not found");
  }

  const ObjectLayout* recognise(const RuntimeBlock& block) override {
    return objects_.recognise(block);
  }
  bool accepts(const ObjectLayout& target, Address value, const RuntimeBlock& block) override {
    return value == block.extent.begin && objects_.accepts(target, block);
  }
  std::string key(const ObjectLayout& layout, Address block, std::uint64_t offset) override {
    return objects_.key(layout, block, offset);
  }
  std::string caption(const ObjectLayout& layout, Address block) override {
    return objects_.caption(layout, block);
  }

  void add_roots(RuntimeRoots& roots) override {
    add_module_variables(roots);
    add_thread_roots(
        {context_, values_, images_, library_, value_of("scm_tc16_thread"), objects_.free_cell()},
        roots);
  }

  // Compiled code keeps its own pointers to the values of the variables that it uses.
  bool owns(const Root& root) override {
    return root.kind == RootKind::kGlobal &&
           (images_.contains(root.slot) || (is_shared_library() && library_.contains(root.slot)));
  }

  // libguile has a mark procedure for threads, and one for smobs, which take four words. The second
  // calls whatever function the smob's type has, and we know only libguile's own.
  bool accounts_for(const MarkingCode& code) override {
    constexpr std::uint64_t kSmobBytes = 32, kMarkFunction = 16;
    if (code.block_bytes == 0 || !is_shared_library() || !library_.contains(code.function)) {
      return false;
    }
    for (std::uint64_t type = 0; type < smobs_.count && code.block_bytes == kSmobBytes; ++type) {
      const Address function =
          values_.memory.word(smobs_.table + type * SmobTypes::kEntryBytes + kMarkFunction);
      if (function != 0 && function != address_of("scm_markcdr") &&
          function != address_of("scm_mark0")) {
        return false;
      }
    }
    return true;
  }

 private:
  bool is_shared_library() const { return !context_.symbols.module_at(library_.begin)->is_program; }

  // A program that uses one of libguile's variables has the copy that counts.
  Address address_of(const char* name) const {
    const std::optional<Symbol> symbol = find_runtime(context_.symbols, "libguile", name);
    return symbol ? symbol->address : 0;
  }
  std::uint64_t value_of(const char* name) {
    if (address_of(name) == 0) throw StandsDown(kName, std::string("it does not export ") + name);
    return values_.memory.word(address_of(name));
  }

  Value field_of(Value module, std::string_view name) {
    const auto field = std::ranges::find(module_layout_->fields, name, &LayoutField::name);
    if (field == module_layout_->fields.end()) {
      throw StandsDown(kName, "its modules have no field " + std::string(name));
    }
    return values_.memory.word(module + field->offset);
  }

  // Modules form a tree by their names. Its root has an empty name, and (guile) as a child.
  Value find_root_module(std::uint64_t tag) {
    Value found = 0;
    for_each_size(context_.heap, context_.progress, [&](BlockId block, std::uint64_t size) {
      if (found != 0 || !is_sized_for(module_layout_->least_bytes, {0, size})) return;
      const Value module = context_.heap.extent(block).begin;
      if (values_.word(module, 0) != tag || field_of(module, "name") != kEmptyList) return;
      values_.for_each_entry(field_of(module, "submodules"), [&](Value name, Value) {
        if (values_.symbol_name(name) == "guile") found = module;
      });
    });
    if (found == 0) throw StandsDown(kName, "its modules were not found");
    return found;
  }

  void add_module_variables(RuntimeRoots& roots) {
    const std::uint64_t tag = value_of("scm_module_tag");
    module_layout_ = objects_.layout_of_instances(tag - kStructTag);
    if (module_layout_ == nullptr) throw StandsDown(kName, "it has not loaded its modules yet");
    std::deque<Value> pending = {find_root_module(tag)};
    std::unordered_set<Value> seen = {pending.front()};
    for (; !pending.empty(); pending.pop_front()) {
      context_.progress.step("reading Guile's modules", 0);
      const Value module = pending.front();
      std::string place;
      for (const Value part : values_.elements(field_of(module, "name"))) {
        place += (place.empty() ? "" : " ") + values_.symbol_name(part);
      }
      place = "module (" + place + ")";
      values_.for_each_entry(field_of(module, "obarray"), [&](Value name, Value variable) {
        if (values_.tag_of(variable) != Tag::kVariable || !seen.insert(variable).second) return;
        roots.add_slot(variable + kWordBytes,
                       roots.add_group({.place = place, .variable = values_.symbol_name(name)}));
      });
      values_.for_each_entry(field_of(module, "submodules"), [&](Value, Value child) {
        const bool is_module = Values::is_object(child) && values_.word(child, 0) == tag;
        if (is_module && seen.insert(child).second) pending.push_back(child);
      });
    }
  }

  RuntimeContext context_;
  AddressRange library_;
  Values values_;
  Images images_;
  SmobTypes smobs_;
  Objects objects_;
  const ObjectLayout* module_layout_ = nullptr;
};

}  // namespace

std::unique_ptr<Runtime> open(const RuntimeContext& context) {
  const std::optional<Symbol> entry = find_runtime(context.symbols, "libguile", "scm_init_guile");
  const ModuleLayout* library = entry ? context.symbols.module_at(entry->address) : nullptr;
  if (library == nullptr) return nullptr;
  if (!library->is_program && !library->name.starts_with("libguile-3.0.")) {
    throw StandsDown(kName, library->name + " is not version 3.0");
  }
  return std::make_unique<Guile>(context, library->range);
}

}  // namespace inspector::guile
