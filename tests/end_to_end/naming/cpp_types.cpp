// Classes and standard containers in blocks that were allocated with no type, and then the C++ API.
#include <array>
#include <atomic>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "autogc/autogc.h"
#include "tests/end_to_end/naming/scenes.h"

namespace app {

// An allocator that records no type. Unlike autogc::Allocator, it neither pads a buffer nor wipes
// it.
template <class T>
struct Untyped {
  using value_type = T;
  Untyped() = default;
  template <class U>
  Untyped(const Untyped<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(::allocate(count * sizeof(T))); }
  void deallocate(T*, std::size_t) {}
  bool operator==(const Untyped&) const { return true; }
};

template <class T>
T* create() {
  return new (allocate(sizeof(T))) T();
}

struct Listener {
  virtual ~Listener() = default;
  leaf* tag = nullptr;
};
struct Drawable {
  virtual void draw() {}
  leaf* brush = nullptr;
};
struct Button : Listener, Drawable {
  leaf* icon = nullptr;
};
struct Shared {
  leaf* common = nullptr;
};
struct Diamond : virtual Shared, Listener {};

void* g_button;
using PushButton = Button;
PushButton* g_no_button;  // Keeps the typedef in the debug info.
Drawable* g_second_base;
Listener* g_diamond;

struct Keep {
  void operator()(leaf*) const {}
};
struct Box {
  long id = 0;
  leaf* content = nullptr;
};

struct Model {
  std::vector<leaf*, Untyped<leaf*>> vector;
  std::list<leaf*, Untyped<leaf*>> list;
  std::forward_list<Box, Untyped<Box>> chain;
  std::map<std::string, leaf*, std::less<>, Untyped<std::pair<const std::string, leaf*>>> map;
  std::set<leaf*, std::less<>, Untyped<leaf*>> set;
  std::unordered_map<int, leaf*, std::hash<int>, std::equal_to<int>,
                     Untyped<std::pair<const int, leaf*>>>
      hashed;
  std::deque<leaf*, Untyped<leaf*>> deque;
  std::basic_string<char, std::char_traits<char>, Untyped<char>> title;
  std::unique_ptr<leaf, Keep> unique;
  std::shared_ptr<Box> shared;
  std::array<leaf*, 3> array{};
  std::atomic<leaf*> atomic{};
  std::optional<leaf*> optional;
  std::vector<leaf*> malloced;
  static Model* instance;
};
Model* Model::instance;

struct Document {
  autogc::Member<Document> parent;
  autogc::Array<autogc::Member<Document>> children;
  autogc::Weak<Document> viewer;
  std::list<leaf*, autogc::Allocator<leaf*>> notes;
  std::vector<leaf*, autogc::Allocator<leaf*>> marks;
};
autogc::Root<Document> g_document;
std::vector<autogc::Root<Document>> g_open;
std::vector<std::function<void()>> g_callbacks;
struct Timer {
  std::function<void()> on_tick;
};
autogc::Root<Timer> g_timer;
void* g_context;

}  // namespace app

using namespace app;

SCENE classes() {
  auto* button = create<Button>();
  button->icon = told_leaf("own_field");
  button->tag = told_leaf("base_field");
  g_button = button;
  g_second_base = create<Button>();
  g_second_base->brush = told_leaf("second_base_field");
  auto* diamond = create<Diamond>();
  diamond->common = told_leaf("virtual_base_field");
  g_diamond = diamond;
}

SCENE containers() {
  Model& model = *(Model::instance = create<Model>());
  model.vector.reserve(7);
  model.vector = {nullptr, told_leaf("in_vector"), told_leaf("popped")};
  model.vector.pop_back();
  model.list = {nullptr, nullptr, told_leaf("in_list"), nullptr, nullptr, nullptr};
  model.chain = {{}, {1, told_leaf("in_forward_list")}};
  for (const char* key : {"a", "b", "c", "d", "e"}) model.map[key] = nullptr;
  model.map["c"] = told_leaf("in_map");
  model.set.insert(told_leaf("in_set"));
  for (int key = 0; key < 8; ++key) model.hashed[key] = nullptr;
  model.hashed[3] = told_leaf("in_unordered_map");
  model.deque.resize(200);
  model.deque[135] = told_leaf("in_deque");
  model.title.assign(63, 'x');
  tell("string", model.title.data());
  model.unique.reset(told_leaf("in_unique_ptr"));
  model.shared = std::allocate_shared<Box>(Untyped<Box>());
  model.shared->content = told_leaf("in_shared_ptr");
  model.array[2] = told_leaf("in_array");
  model.atomic = told_leaf("in_atomic");
  model.optional = told_leaf("in_optional");
  model.malloced = {nullptr, told_leaf("in_malloced_vector")};
}

std::vector<leaf*, Untyped<leaf*>> g_full;

// The vector fills its block, so that its end is the start of the next one.
SCENE full_vector() {
  for (void* next = nullptr; next == nullptr || next != g_full.data() + g_full.size();) {
    g_full = decltype(g_full)(8);
    next = allocate(8 * sizeof(leaf*));
    tell("neighbour", next);
  }
}

SCENE typed_api() {
  g_document = autogc::make<Document>();
  g_document->children.reserve(7);
  g_document->children.resize(3);
  Document* child = g_document->children[2] = autogc::make<Document>();
  child->parent = autogc::make<Document>();
  tell("member", child->parent.get());
  g_document->viewer = child->parent;
  g_document->notes.push_back(told_leaf("in_allocator_list"));
  g_document->marks.reserve(7);
  g_document->marks.push_back(told_leaf("in_allocator_vector"));
  g_open.resize(2);
  g_open[1] = autogc::make<Document>();
  tell("rooted_in_vector", g_open[1].get());
}

static autogc::Root<Document> told_document(const char* name) {
  Document* document = autogc::make<Document>();
  tell(name, document);
  return document;
}

SCENE behind_untyped_pointers() {
  g_callbacks.resize(2);
  g_callbacks[1] = [document = told_document("captured")] {};
  g_timer = autogc::make<Timer>();
  g_timer->on_tick = [document = told_document("captured_by_a_block")] {};
  auto* inner = new std::array<autogc::Root<Document>, 2>{nullptr, told_document("in_context")};
  g_context = new std::array<void*, 2>{nullptr, inner};
}

int main() {
  auto_collector_disable(auto_default_zone());
  auto_set_allocation_log(1);
  classes();
  containers();
  full_vector();
  typed_api();
  behind_untyped_pointers();
  scrub_stack();
  stop_here();
  std::_Exit(0);
}
