#include "debugger/runtimes/guile/objects.h"

#include <fmt/core.h>

#include "debugger/support/format.h"

namespace inspector::guile {
namespace {

using enum ObjectLayout::Part;

// Words of a vtable. Those from kRecordName on are only in the vtable of a record.
constexpr std::uint64_t kVtableLayout = 1, kVtableFlags = 2, kVtableName = 5, kVtableFieldCount = 6;
constexpr std::uint64_t kRecordName = 9, kRecordFields = 10, kRecordParents = 13;
constexpr std::uint64_t kMakesVtables = 2;
constexpr std::uint64_t kMostFields = 1 << 16;
constexpr std::uint64_t kPairBytes = 16;

ObjectLayout with_elements(ObjectLayout layout, std::uint64_t at,
                           const ObjectLayout* target = nullptr) {
  layout.elements_at = at;
  layout.element_bytes = kWordBytes;
  if (target != nullptr) layout.element_fields = {{.target = target}};
  return layout;
}

}  // namespace

Objects::Objects(Runtime& runtime, Values& values, Images& images, SmobTypes smobs)
    : runtime_(runtime), values_(values), images_(images) {
  add_built_in_types();
  add_tables();
  add_smobs(smobs);
}

void Objects::add_built_in_types() {
  const auto raw = [&](const char* name) { return &runtime_.add({.name = name, .part = kLinks}); };
  const auto add = [&](Tag tag, const char* name, std::uint64_t words,
                       std::vector<LayoutField> fields = {}) {
    by_tag_[tag] = &runtime_.add(
        {.name = name, .least_bytes = words * kWordBytes, .fields = std::move(fields)});
  };
  pair_ = &runtime_.add(
      {.name = "pair", .least_bytes = kPairBytes, .fields = {{0, "car"}, {8, "cdr"}}});
  continuation_ = &runtime_.add({.name = "continuation", .fields = {{16, "stack"}}});
  by_tag_[Tag::kVector] = &runtime_.add(with_elements({.name = "vector"}, kWordBytes));
  by_tag_[Tag::kWeakVector] = &runtime_.add(with_elements({.name = "weak-vector"}, kWordBytes));
  by_tag_[Tag::kProgram] = &runtime_.add(with_elements({.name = "closure"}, 2 * kWordBytes));
  add(Tag::kSymbol, "symbol", 3, {{8, "name"}});
  add(Tag::kVariable, "variable", 2, {{8, "value"}});
  add(Tag::kString, "string", 4, {{8, "text"}});
  add(Tag::kStringBuffer, "string text", 2);
  add(Tag::kNumber, "number", 2);
  add(Tag::kPointer, "pointer", 2, {{8, "address"}});
  add(Tag::kFluid, "fluid", 2, {{8, "default"}});
  add(Tag::kDynamicState, "dynamic-state", 2, {{8, "values"}});
  add(Tag::kFrame, "frame", 2, {{8, "state", raw("frame state")}});
  add(Tag::kKeyword, "keyword", 2, {{8, "symbol"}});
  add(Tag::kAtomicBox, "atomic-box", 2, {{8, "value"}});
  add(Tag::kSyntax, "syntax", 4, {{8, "expression"}, {16, "wrap"}, {24, "module"}, {32, "source"}});
  add(Tag::kBytevector, "bytevector", 4, {{16, "contents"}, {24, "parent"}});
  add(Tag::kArray, "array", 3, {{8, "contents"}});
  add(Tag::kBitvector, "bitvector", 3, {{16, "bits", raw("bitvector bits")}});
  add(Tag::kPort, "port", 4, {{8, "stream"}, {16, "state", raw("port state")}, {24, "type"}});
  // Before Guile 3.0.9 the frames are in a block of their own, and since then in the same one.
  const ObjectLayout& frames =
      runtime_.add({.name = "saved Scheme frames",
                    .part = kLinks,
                    .fields = {{32, "frames", raw("saved Scheme frames")}, {40, "dynamic state"}}});
  by_tag_[Tag::kSavedStack] = &runtime_.add({.name = "saved stack",
                                             .least_bytes = 16,
                                             .part = kLinks,
                                             .fields = {{8, "frames", &frames}}});
}

void Objects::add_tables() {
  entry_ = &runtime_.add(
      {.name = "hash-table entry", .part = kStorage, .fields = {{0, "key"}, {8, "value"}}});
  ObjectLayout& bucket = runtime_.add({.name = "hash-table link", .part = kLinks});
  bucket.fields = {{0, "entry", entry_}, {8, "next", &bucket}};
  bucket_ = &bucket;
  const ObjectLayout& buckets = runtime_.add(
      with_elements({.name = "hash-table buckets", .part = kLinks}, kWordBytes, &bucket));
  const ObjectLayout& sizes = runtime_.add({.name = "hash-table sizes"});
  by_tag_[Tag::kHashTable] =
      &runtime_.add({.name = "hash-table",
                     .least_bytes = 32,
                     .fields = {{8, "entries", &buckets}, {16, "sizes", &sizes}}});

  ObjectLayout& weak_entry =
      runtime_.add({.name = "weak-table entry", .least_bytes = 32, .part = kStorage});
  weak_entry.fields = {{8, "next", &weak_entry}, {16, "key"}, {24, "value"}};
  weak_entry_ = &weak_entry;
  const auto add_weak = [&](Tag tag, const std::string& name, const ObjectLayout& storage) {
    const ObjectLayout& state = runtime_.add(
        {.name = name + " state", .part = kLinks, .fields = {{0, "entries", &storage}}});
    by_tag_[tag] =
        &runtime_.add({.name = name, .least_bytes = 16, .fields = {{8, "entries", &state}}});
  };
  add_weak(
      Tag::kWeakTable, "weak-table",
      runtime_.add(with_elements({.name = "weak-table buckets", .part = kLinks}, 0, &weak_entry)));
  add_weak(Tag::kWeakSet, "weak-set",
           runtime_.add({.name = "weak-set entries", .part = kStorage, .element_bytes = 16}));
}

void Objects::add_smobs(SmobTypes smobs) {
  ObjectLayout& free_cell = runtime_.add({.name = "free cell"});
  free_cell.fields = {{0, "next", &free_cell}};
  free_cell_ = &free_cell;
  ObjectLayout& thread = runtime_.add({.name = "thread state", .fields = {{0, "next thread"}}});
  for (std::uint64_t size = 0; size < kFreeListCount; ++size) {
    thread.fields.push_back({kThreadFreeLists + size * kWordBytes, "free list", &free_cell});
  }
  const ObjectLayout& c_stack = runtime_.add({.name = "saved C stack", .part = kLinks});

  for (std::uint64_t number = 0; number < smobs.count; ++number) {
    const Address entry = smobs.table + number * SmobTypes::kEntryBytes;
    const std::string name = values_.memory.c_string(values_.memory.word(entry));
    ObjectLayout smob{
        .name = name, .least_bytes = 16, .fields = {{8, "data"}, {16, "data2"}, {24, "data3"}}};
    if (name == "thread") smob.fields[0].target = &thread;
    if (name == "continuation") {
      smob = {.name = "saved stack",
              .least_bytes = 16,
              .part = kLinks,
              .fields = {{8, "data", &c_stack}}};
    }
    smobs_.push_back(name.empty() ? nullptr : &runtime_.add(std::move(smob)));
  }
}

const ObjectLayout* Objects::recognise(const RuntimeBlock& block) {
  const Value object = block.extent.begin;
  if (values_.is_pair(object)) return recognise_pair(block);
  if (values_.is_struct(object)) return recognise_struct(block);
  return recognise_tagged(block, values_.tag_of(object));
}

// A pair has no tag, so raw memory differs from it only by having words that are no values.
const ObjectLayout* Objects::recognise_pair(const RuntimeBlock& block) {
  if (!block.is_scanned || block.extent.size() != kPairBytes) return nullptr;
  for (const std::uint64_t index : {0, 1}) {
    const Value value = values_.word(block.extent.begin, index);
    const bool is_value =
        Values::is_object(value) ? values_.memory.is_mapped(value) : value != 0 && (value & 1) == 0;
    if (!is_value) return nullptr;
  }
  return pair_;
}

const ObjectLayout* Objects::recognise_struct(const RuntimeBlock& block) {
  const Value vtable = values_.vtable_of(block.extent.begin);
  const ObjectLayout* layout = block.is_scanned ? layout_of_instances(vtable) : nullptr;
  if (layout == nullptr || !is_sized_for(layout->least_bytes, block.extent)) return nullptr;
  // A rule may be about a record type that has no instances now.
  if ((values_.word(vtable, kVtableFlags) & kMakesVtables) != 0) {
    layout_of_instances(block.extent.begin);
  }
  return layout;
}

const ObjectLayout* Objects::layout_of_instances(Value vtable) {
  if (const auto known = by_vtable_.find(vtable); known != by_vtable_.end()) return known->second;
  if (values_.memory.block_at(vtable).empty() || !values_.is_struct(vtable)) return nullptr;
  const std::uint64_t field_count = values_.word(vtable, kVtableFieldCount);
  if (values_.tag_of(values_.word(vtable, kVtableLayout)) != Tag::kSymbol ||
      field_count > kMostFields) {
    return nullptr;
  }
  ObjectLayout layout{.name = values_.symbol_name(values_.word(vtable, kVtableName)),
                      .least_bytes = (field_count + 1) * kWordBytes,
                      .fields = {{0, "vtable"}}};
  if (values_.symbol_name(values_.word(values_.vtable_of(vtable), kVtableName)) == "record-type") {
    layout.name = values_.symbol_name(values_.word(vtable, kRecordName));
    for (const Value field : values_.elements(values_.word(vtable, kRecordFields))) {
      layout.fields.push_back({layout.fields.size() * kWordBytes, values_.symbol_name(field)});
    }
    for (const Value parent : values_.elements(values_.word(vtable, kRecordParents))) {
      layout.bases.push_back(values_.symbol_name(values_.word(parent, kRecordName)));
    }
  } else {
    layout = with_elements(std::move(layout), kWordBytes);
  }
  if (layout.name.empty()) layout.name = "struct";
  return by_vtable_[vtable] = &runtime_.add(std::move(layout));
}

std::uint64_t Objects::bytes_needed(Value object, Tag tag, const ObjectLayout& layout) {
  constexpr std::uint64_t kTooMany = std::uint64_t{1} << 60;
  const std::uint64_t first = values_.word(object, 0);
  const std::uint64_t second = std::min(values_.word(object, 1), kTooMany);
  switch (tag) {
    case Tag::kVector:
    case Tag::kWeakVector:
      return ((first >> 8) + 1) * kWordBytes;
    case Tag::kProgram:
      return ((first >> 16) + 2) * kWordBytes;
    case Tag::kStringBuffer:
      return layout.least_bytes + second * ((first & 0x400) != 0 ? 4 : 1);
    case Tag::kBytevector:
      return layout.least_bytes +
             (values_.word(object, 2) == object + layout.least_bytes ? second : 0);
    case Tag::kArray:  // Its rank is in the first word, and each dimension takes three more.
      return layout.least_bytes + (first >> 17) * 3 * kWordBytes;
    case Tag::kNumber:  // A large integer keeps its digits after its size and sign.
      if ((first >> 8 & 0xff) == 1) return values_.memory.block_at(object).size();
      [[fallthrough]];
    default:
      // A first word with its upper half in use is a number or an address, and no tag.
      return first >> 32 == 0 ? layout.least_bytes : kTooMany;
  }
}

const ObjectLayout* Objects::recognise_tagged(const RuntimeBlock& block, Tag tag) {
  const Value object = block.extent.begin;
  const ObjectLayout* layout = nullptr;
  if (tag == Tag::kSmob) {
    const std::uint64_t number = values_.word(object, 0) >> 8 & 0xff;
    layout = number < smobs_.size() ? smobs_[number] : nullptr;
  } else if (const auto found = by_tag_.find(tag); found != by_tag_.end()) {
    layout = found->second;
  }
  if (layout == nullptr || !is_sized_for(bytes_needed(object, tag, *layout), block.extent)) {
    return nullptr;
  }
  const bool may_be_unscanned = tag == Tag::kStringBuffer || tag == Tag::kBytevector ||
                                tag == Tag::kNumber || tag == Tag::kWeakVector ||
                                tag == Tag::kPointer;
  if (!block.is_scanned && !may_be_unscanned) return nullptr;
  return tag == Tag::kProgram ? layout_of_program(object) : layout;
}

// The closures of one lambda are a type of their own, which is named after the lambda's line.
const ObjectLayout* Objects::layout_of_program(Value program) {
  constexpr std::uint64_t kIsAnyContinuation = 0x800 | 0x1000;
  if ((values_.word(program, 0) & kIsAnyContinuation) != 0) return continuation_;
  const ObjectLayout* closure = by_tag_[Tag::kProgram];
  const Address code = values_.word(program, 1);
  if (!images_.contains(code)) return closure;
  const ObjectLayout*& known = by_code_[code];
  if (known != nullptr) return known;
  const SourceLocation location = images_.locate(code);
  if (location.file.empty()) return known = closure;
  ObjectLayout layout = *closure;
  layout.name = fmt::format("closure ({})", format_line(location.file, location.line));
  layout.bases = {closure->name};
  const ObjectLayout*& named = closures_[layout.name];
  if (named == nullptr) named = &runtime_.add(std::move(layout));
  return known = named;
}

// A chain of pairs may end in something else, if the table is being changed or is garbage.
bool Objects::accepts(const ObjectLayout& target, const RuntimeBlock& block) const {
  return (&target != bucket_ && &target != entry_) || block.layout == pair_;
}

std::string Objects::key(const ObjectLayout& layout, Address block, std::uint64_t offset) {
  const bool is_value =
      layout.name_at(offset) == "value" && (&layout == entry_ || &layout == weak_entry_);
  return is_value ? values_.write(values_.memory.word(block + offset - kWordBytes)) : "";
}

std::string Objects::caption(const ObjectLayout& layout, Address block) {
  const Tag tag = values_.tag_of(block);
  if (tag == Tag::kProgram && &layout != continuation_) {
    return images_.locate(values_.word(block, 1)).function;
  }
  const auto own = by_tag_.find(tag);
  return own != by_tag_.end() && own->second == &layout ? values_.write(block) : "";
}

}  // namespace inspector::guile
