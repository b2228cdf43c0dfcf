// The standard library's types in malloc memory. Each scene leads to a block, mostly through a
// Root.
#include <sys/mman.h>

#include <coroutine>
#include <cstdlib>
#include <deque>
#include <exception>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "autogc/autogc.h"
#include "tests/end_to_end/naming/scenes.h"

// With an argument, the program takes its memory from here, where only types tell what is what.
static char* g_arena;

void* operator new(std::size_t bytes) {
  if (g_arena == nullptr) return std::malloc(bytes);
  return std::exchange(g_arena, g_arena + (bytes + 31) / 16 * 16);
}
__attribute__((noinline)) void operator delete(void* memory) noexcept {
  if (g_arena == nullptr) std::free(memory);
}
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

struct Doc {
  long id = 0;
};
using Held = autogc::Root<Doc>;

static Doc* told(const char* name) {
  Doc* doc = autogc::make<Doc>();
  tell(name, doc);
  return doc;
}

struct Box {
  long id = 0;
  Held doc;
};

static Box* told_box(const char* name) { return new Box{1, told(name)}; }

struct Drawable {
  virtual ~Drawable() = default;
  long layer = 0;
};
struct Clickable {
  virtual ~Clickable() = default;
};
struct Button : Drawable, Clickable {
  explicit Button(const char* name) : doc(told(name)) {}
  Held doc;
};

// What only looks at an object comes before its owner, so that a walk meets it first.
Box* g_observer;
std::weak_ptr<Box> g_weak;
std::unique_ptr<Box> g_unique;
std::unique_ptr<Box[]> g_unique_array;
std::unique_ptr<Held[]> g_unique_roots;
std::unique_ptr<Drawable> g_first_base;
std::unique_ptr<Clickable> g_second_base;
std::shared_ptr<Box> g_made_shared;
std::shared_ptr<Box> g_adopted;
std::shared_ptr<Clickable> g_shared_base;
std::shared_ptr<void> g_shared_void;

SCENE smart_pointers() {
  g_unique.reset(g_observer = told_box("unique"));
  g_unique_array = std::make_unique<Box[]>(3);
  g_unique_array[2].doc = told("unique_array");
  g_unique_roots = std::make_unique<Held[]>(2);
  g_unique_roots[1] = told("unique_roots");
  g_first_base = std::make_unique<Button>("first_base");
  g_second_base = std::make_unique<Button>("second_base");
  g_weak = g_made_shared = std::make_shared<Box>();
  g_made_shared->doc = told("made_shared");
  g_adopted.reset(told_box("adopted"));
  g_shared_base = std::make_shared<Button>("shared_base");
  g_shared_void = std::make_shared<Box>(Box{1, told("shared_void")});
}

enum class Colour : char { kRed, kGreen };

std::list<Box>::iterator g_list_iterator;
std::map<int, Held>::iterator g_map_iterator;
std::deque<Box>::iterator g_deque_iterator;
std::vector<Box> g_vector;
std::deque<Box> g_deque;
std::list<Box> g_list;
std::forward_list<Box> g_forward_list;
std::map<int, Held> g_by_number;
std::multimap<Colour, Held> g_by_colour;
std::map<std::string, Held> g_by_name;
std::map<std::string_view, Held> g_by_view;
std::set<std::unique_ptr<Box>> g_set;
std::unordered_map<std::string, Box> g_hashed;
std::unordered_multimap<unsigned long, Held> g_hashed_numbers;
std::unordered_set<std::shared_ptr<Box>> g_hashed_set;
struct Queue {
  std::list<Box> boxes;
};
Queue* g_queue;

SCENE containers() {
  g_vector.reserve(5);
  g_vector.resize(3);
  g_vector[2].doc = told("vector");
  g_deque.resize(700);
  for (int count = 0; count < 300; ++count) g_deque.pop_front();
  g_deque[333].doc = told("deque");
  g_deque[0].doc = told("deque_front");
  g_deque_iterator = g_deque.begin() + 333;
  g_list.resize(3);
  (g_list_iterator = ++g_list.begin())->doc = told("list");
  g_queue = new Queue;
  g_queue->boxes.push_back({1, told("list_in_chunk")});
  g_forward_list.resize(2);
  (++g_forward_list.begin())->doc = told("forward_list");
  for (int key = -5; key < 5; ++key) g_by_number[key];
  (g_map_iterator = g_by_number.find(-3))->second = told("number_key");
  g_by_colour.emplace(Colour::kGreen, told("enum_key"));
  g_by_name["main"] = told("short_key");
  g_by_name["a \"long\" key,\n" + std::string(90, 'x')] = told("long_key");
  g_by_view["view"] = told("view_key");
  g_set.emplace(told_box("set"));
  for (const char* key : {"a", "b", "c", "d"}) g_hashed[key];
  g_hashed["a key of more than 23 bytes"].doc = told("hashed");
  g_hashed_numbers.emplace(~0UL, told("hashed_number"));
  g_hashed_set.emplace(told_box("hashed_set"));
}

std::function<void()> g_closure;
std::function<void()> g_small_closure;
std::function<void()> g_functor;
std::function<void()> g_nested;

// The libraries differ in what they store inside a std::function, so these are too large for both.
struct Functor {
  Held doc;
  long padding[3] = {};
  void operator()() const {}
};

SCENE functions() {
  g_closure = [text = std::string("x"), doc = Held(told("closure"))] {};
  g_small_closure = [box = told_box("small_closure")] { KEEP(box); };
  g_functor = Functor{told("functor")};
  std::function<int()> inner = [text = std::string(), doc = Held(told("nested"))] { return 1; };
  g_nested = [inner] { inner(); };
}

// Each stale word is the only pointer to a box.
std::vector<Box*> g_popped_vector;
std::deque<Box*> g_popped_deque;
std::weak_ptr<Box> g_only_weak;
std::optional<Box*> g_reset;
std::variant<Box*, char> g_switched;
std::function<void()> g_emptied;
std::deque<std::function<void()>> g_finished_jobs;
std::optional<std::unique_ptr<Box>> g_optional;
std::variant<long, Functor*, std::unique_ptr<Box>> g_variant;
std::vector<std::variant<std::string, std::vector<Box>>> g_variants;

// The optimiser must not drop a store that only leaves a stale word behind.
template <class T>
static void publish(T& object) {
  KEEP(&object);
}

SCENE stale_words() {
  g_popped_vector = {nullptr, told_box("popped_vector")};
  publish(g_popped_vector);
  g_popped_vector.pop_back();
  g_popped_deque = {told_box("popped_front"), nullptr, told_box("popped_back")};
  publish(g_popped_deque);
  g_popped_deque.pop_front();
  g_popped_deque.pop_back();
  g_reset = told_box("reset");
  publish(g_reset);
  g_reset.reset();
  g_emptied = [box = told_box("emptied")] { KEEP(box); };
  publish(g_emptied);
  g_emptied = nullptr;
  Box* box = told_box("switched");
  g_switched = box;
  publish(g_switched);
  g_switched.emplace<char>(static_cast<char>(reinterpret_cast<std::uintptr_t>(box)));

  g_only_weak = *new std::shared_ptr<Box>(told_box("only_weak"));

  // The next closure gets the chunk of this one.
  g_finished_jobs.push_back([text = std::string(), doc = Held()] {});
  g_finished_jobs.pop_front();

  g_optional.emplace(told_box("optional"));
  g_variant.emplace<2>(told_box("variant"));
  g_variants.resize(2);
  g_variants[1].emplace<1>(1).front().doc = told("nested_variant");
}

std::vector<std::coroutine_handle<>> g_waiting;
void* g_erased_frame;

struct Task {
  struct promise_type {
    Held result;
    std::vector<Box> boxes;
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(Doc* doc) { result = doc; }
    void unhandled_exception() {}
  };
};
struct Readable : std::suspend_always {
  void await_suspend(std::coroutine_handle<> task) { g_waiting.push_back(task); }
};
struct Erased : std::suspend_always {
  void await_suspend(std::coroutine_handle<Task::promise_type> task) {
    task.promise().boxes.push_back({1, told("erased_coroutine")});
    g_erased_frame = task.address();
  }
};

static Task serve_client() {
  Held request = told("coroutine");
  co_await Readable{};
  co_return request.get();
}

static Task compute() {
  co_await Readable{};
  co_return told("finished_coroutine");
}

static Task poll_socket() {
  co_await Erased{};
  co_return nullptr;
}

struct CollectedTask {
  struct promise_type : autogc::CollectedFrame {
    Doc* result = nullptr;
    CollectedTask get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(Doc* doc) { result = doc; }
    void unhandled_exception() {}
  };
};

static CollectedTask render_page() {
  const autogc::Member<Doc> page = told("collected_frame");
  co_await std::suspend_always{};
  co_return page;
}

SCENE coroutines() {
  render_page();
  serve_client();
  compute();
  g_waiting[1].resume();
  poll_socket();
}

struct Failure : std::runtime_error {
  explicit Failure(const char* name) : std::runtime_error(name), doc(told(name)) {}
  Held doc;
};
std::exception_ptr g_error;
std::exception_ptr g_plain_error;

SCENE exceptions() {
  try {
    throw Failure("kept_exception");
  } catch (...) {
    g_error = std::current_exception();
  }
  g_plain_error = std::make_exception_ptr(Box{1, told("plain_exception")});
}

template <class T>
using Collected = autogc::Allocator<T>;
struct Tab {
  long id = 0;
  Doc* doc = nullptr;
};
struct Model {
  std::vector<Doc*, Collected<Doc*>> vector;
  std::deque<Doc*, Collected<Doc*>> deque;
  std::list<Doc*, Collected<Doc*>> list;
  std::map<int, Doc*, std::less<>, Collected<std::pair<const int, Doc*>>> map;
  std::unordered_map<int, Doc*, std::hash<int>, std::equal_to<>,
                     Collected<std::pair<const int, Doc*>>>
      hashed;
  std::variant<long, Doc*> variant;
  std::variant<Tab, long> switched;
  std::optional<Doc*> optional;
  std::function<void()> callback;
  std::function<void()> emptied;
  std::shared_ptr<Tab> shared;
  std::weak_ptr<Tab> weak;
  std::string title;
  std::string_view view;
  autogc::Function<void()> traced;
  autogc::Function<void()> changing;
};
Model* g_model;
std::string g_text;

SCENE in_blocks() {
  Model& model = *(g_model = autogc::make<Model>());
  model.vector.reserve(3);
  model.vector = {nullptr, told("block_vector")};
  model.deque.resize(600);
  model.deque.pop_front();
  model.deque[555] = told("block_deque");
  model.list = {told("block_list")};
  model.map[7] = told("block_map");
  model.hashed[8] = told("block_hashed");
  model.variant = told("block_variant");
  model.optional = told("block_reset");
  model.switched = Tab{1, told("block_switched")};
  model.emptied = [doc = told("block_emptied")] { KEEP(doc); };
  publish(model);
  model.optional.reset();
  model.switched = 2;
  model.emptied = nullptr;
  model.shared = std::allocate_shared<Tab>(Collected<Tab>(), Tab{1, told("block_shared")});
  {
    const auto last = std::allocate_shared<Tab>(Collected<Tab>());
    model.weak = last;
    tell("block_weak", last.get());
  }
  model.callback = [doc = told("block_closure")] { KEEP(doc); };
  model.traced = [doc = told("block_traced")] { KEEP(doc); };
  model.changing = [count = 0L, doc = told("block_changing")]() mutable { KEEP(doc + ++count); };
  model.title.assign(1000, 'x');
  model.view = g_text.assign(5000, 'y');
  tell("model", &model);
}

struct Unwinding {
  ~Unwinding() {
    scrub_stack();
    stop_here();
    std::_Exit(0);
  }
};

SCENE throw_and_stop() {
  Unwinding unwinding;
  throw Failure("exception_in_flight");
}

int main(int count, char**) {
  if (count > 1) {
    g_arena = static_cast<char*>(
        mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  }
  auto_collector_disable(auto_default_zone());
  stale_words();
  functions();
  smart_pointers();
  containers();
  coroutines();
  exceptions();
  in_blocks();
  try {
    throw Box{1, told("caught_exception")};
  } catch (const Box&) {
    try {
      throw_and_stop();
    } catch (const Failure&) {
    }
  }
}
