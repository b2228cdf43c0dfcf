// Two chains of derived classes behind base pointers. A link's field is found only by looking its
// class up by name, and each class has template arguments that compilers spell in different ways.
// The first chain's names are those that make<T>() records, the second's come from vtables.
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "autogc/autogc.h"
#include "tests/end_to_end/naming/scenes.h"

namespace paint {
enum class Colour { red, green };
enum Depth { shallow = -3, deep = 70000 };
inline namespace v2 {
struct Brush {};
}  // namespace v2
}  // namespace paint

struct Link {
  virtual ~Link() = default;
};

// Instances differ in layout, so that the wrong one would give the wrong field.
template <class T, int kPadding = 2>
struct ByType : Link {
  long padding[kPadding];
  autogc::Member<Link> next;

  struct Inner : Link {
    autogc::Member<Link> next;
  };
};

template <auto kValue>
struct ByValue : Link {
  long padding[static_cast<unsigned>(kValue) % 5 + 1];
  autogc::Member<Link> next;
};

template <std::uint8_t kByte>
struct ByByte : Link {
  autogc::Member<Link> next;
};

template <template <class, int> class Kind, class... Rest>
struct ByTemplate : Link {
  autogc::Member<Link> next;
};

Link* g_recorded;
Link* g_by_vtable;

template <bool kIsRecorded, class First, class... Rest>
Link* chain() {
  First* link = kIsRecorded ? autogc::make<First>() : new (allocate(sizeof(First))) First();
  if constexpr (sizeof...(Rest) != 0) {
    link->next = chain<kIsRecorded, Rest...>();
  } else {
    link->next = autogc::make<Link>();
    tell(kIsRecorded ? "recorded" : "by_vtable", link->next.get());
  }
  return link;
}

template <bool kIsRecorded>
[[gnu::noinline]] Link* whole_chain() {
  using paint::Colour;
  return chain<kIsRecorded, ByValue<Colour::green>, ByValue<Colour::red>, ByValue<Colour{7}>,
               ByValue<paint::shallow>, ByValue<paint::deep>, ByValue<'a'>, ByValue<'<'>,
               ByValue<'\n'>, ByValue<true>, ByValue<short{-4}>, ByByte<200>, ByByte<98>,
               ByType<unsigned long, 1>, ByType<const char*, 3>, ByType<paint::Brush>,
               ByType<ByType<int>, 4>, ByType<void (*)(int, char), 1>, ByType<int[2][3], 1>,
               ByType<std::pair<int, ByValue<Colour::green>>, 5>, ByType<char, 1>::Inner,
               ByTemplate<ByType>, ByTemplate<ByType, int, long>>();
}

int main() {
  auto_collector_disable(auto_default_zone());
  g_recorded = whole_chain<true>();
  g_by_vtable = whole_chain<false>();
  scrub_stack();
  stop_here();
  std::_Exit(0);
}
