#include "libauto/references/class_table.h"

#include <cstring>

#include "libauto/os/assertions.h"

namespace libauto {
namespace {

// Without a limit, a program whose objects do not begin with a class word would add an entry for
// each.
constexpr std::size_t kMostRememberedAnswers = 16384;

bool is_same_layout(Address remembered, Layout layout) {
  return layout != nullptr &&
         std::strcmp(pointer_to<char>(remembered), reinterpret_cast<const char*>(layout)) == 0;
}

}  // namespace

format::ClassEntry* ClassTable::find(Address class_word) const {
  const std::size_t* index = indexes_.find(class_word);
  return index != nullptr ? &entries_[*index] : nullptr;
}

void ClassTable::add(const format::ClassEntry& entry) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  indexes_.add(entry.class_word, entries_.add(entry));
}

void ClassTable::register_class(Address class_word, const char* name, Layout layout,
                                Layout weak_layout) {
  const DataLock lock(monitor);
  const format::ClassEntry entry{class_word, copy_string(name), copy_string(layout),
                                 copy_string(weak_layout), 0};
  format::ClassEntry* known = find(class_word);
  if (known == nullptr) return add(entry);
  // Each of these pairs with the load of that field in a lookup, which then sees the copied string.
  // `from_callback` comes last, so a lookup that finds it 0 also finds the registered layouts.
  publish(known->name, entry.name);
  publish(known->layout, entry.layout);
  publish(known->weak_layout, entry.weak_layout);
  publish(known->from_callback, 0);
}

// We ask the callback about every object, since its answer need not depend on the first word alone.
// We remember the answer only for the inspector, which cannot call the callback.
Layout ClassTable::layout_of(Address object) noexcept {
  const Address class_word = read_word(object);
  const format::ClassEntry* known = find(class_word);
  if (known != nullptr && load(known->from_callback) == 0) {
    return pointer_to<const unsigned char>(load(known->layout));
  }
  const auto callback = peek(control_.layout_for_address);
  if (callback == nullptr) return nullptr;
  const Layout layout = callback(zone_, pointer_to(object));
  const Address remembered = known != nullptr ? load(known->layout) : 0;
  if (known == nullptr ? class_word != 0 && peek(remembered_answers_) < kMostRememberedAnswers
                       : remembered != 0 && !is_same_layout(remembered, layout)) {
    remember_answer(object, class_word, layout);
  }
  return layout;
}

void ClassTable::remember_answer(Address object, Address class_word, Layout layout) {
  const char* name = name_of(object);
  const Layout weak_layout = weak_layout_of(object);
  if (read_word(object) != class_word) return;
  const DataLock lock(monitor);
  format::ClassEntry* known = find(class_word);
  if (known == nullptr) {
    poke(remembered_answers_, remembered_answers_ + 1);
    add({class_word, copy_string(name), copy_string(layout), copy_string(weak_layout), 1});
  } else if (known->from_callback != 0 && known->layout != 0 &&
             !is_same_layout(known->layout, layout)) {
    publish(known->layout, 0);
    publish(known->weak_layout, 0);
    publish(known->name, 0);
  }
}

Layout ClassTable::weak_layout_of(Address object) const noexcept {
  const format::ClassEntry* known = find(read_word(object));
  if (known != nullptr && load(known->from_callback) == 0) {
    return pointer_to<const unsigned char>(load(known->weak_layout));
  }
  const auto callback = peek(control_.weak_layout_for_address);
  return callback != nullptr ? callback(zone_, pointer_to(object)) : nullptr;
}

const char* ClassTable::name_of(Address object) const noexcept {
  const format::ClassEntry* known = find(read_word(object));
  if (known != nullptr && load(known->from_callback) == 0) {
    return pointer_to<const char>(load(known->name));
  }
  const auto callback = peek(control_.name_for_object);
  return callback != nullptr ? callback(zone_, pointer_to(object)) : nullptr;
}

}  // namespace libauto
