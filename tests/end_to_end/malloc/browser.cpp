// A small browser in the usual C++ style: a tree of elements in blocks, and listeners, a cache, a
// thread pool and coroutines in malloc memory. Seven documents are closed but stay alive, each by
// another mistake, and the image cache never evicts.
#include <condition_variable>
#include <coroutine>
#include <cstdlib>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

using autogc::make;
using autogc::Member;
using autogc::Root;
using autogc::Weak;

struct Document;

struct Image {
  explicit Image(std::size_t bytes) : pixels(bytes) {}
  std::vector<unsigned char> pixels;
};

struct Element {
  Element(Document* in, std::string name) : document(in), tag(std::move(name)) {}

  Member<Document> document;
  Member<Element> first_child;
  Member<Element> next_sibling;
  std::string tag;
  std::map<std::string, std::string> attributes;
};

struct Loader {
  virtual ~Loader() = default;
};

struct NetworkLoader : Loader {
  std::string status = "waiting for the first byte of the response";
  Root<Document> client;
};

struct Document {
  explicit Document(std::string address) : url(std::move(address)) {}

  std::string url;
  Member<Element> body;
  std::unique_ptr<Loader> loader;
};

struct Listener {
  std::string event;
  std::function<void()> callback;
};

struct HistoryEntry {
  std::variant<long, Root<Document>> state;
};

struct Browser {
  std::vector<Root<Document>> tabs;
  std::vector<Root<Listener>> listeners;
  std::map<int, std::shared_ptr<HistoryEntry>> history;
};

struct ParseError {
  int line = 0;
  Root<Document> document;
};

struct Inspector {
  virtual ~Inspector() = default;
  Root<Document> inspected;
};

class ThreadPool {
 public:
  void start() {
    std::thread([this] { work(); }).detach();
  }

  void post(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    changed_.notify_all();
  }

  // Waits until the worker has run every job, and then keeps it from taking more.
  void drain_and_pause() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return jobs_.empty(); });
    is_paused_ = true;
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return !jobs_.empty() && !is_paused_; });
      jobs_.front()();
      jobs_.pop_front();
      scrub_stack();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;
  bool is_paused_ = false;
};

Root<Browser> g_browser;
std::unordered_map<std::string, Root<Image>> g_images;
ThreadPool* g_pool;
std::vector<std::coroutine_handle<>> g_waiting;
std::exception_ptr g_last_error;
Weak<Document> g_by_listener, g_by_loader, g_by_job, g_by_fetch, g_by_history, g_by_error,
    g_by_inspector, g_closed_well;

struct Task {
  struct promise_type {  // NOLINT(readability-identifier-naming): the language fixes this name.
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::abort(); }
  };
};

struct Response : std::suspend_always {
  static void await_suspend(std::coroutine_handle<> task) { g_waiting.push_back(task); }
};

Task fetch_style_sheet(Document* requester) {
  const Root<Document> target = requester;
  co_await Response{};
  target->body->attributes["class"] = "styled";
}

namespace {

Document* open(int number) {
  auto* document = make<Document>("https://example.test/pages/" + std::to_string(number));
  document->body = make<Element>(document, "body");
  for (int i = 0; i < 20; ++i) {
    auto* paragraph = make<Element>(document, "p");
    paragraph->attributes["id"] = "paragraph number " + std::to_string(i) + " of this page";
    paragraph->next_sibling = document->body->first_child;
    document->body->first_child = paragraph;
  }
  g_images[document->url + "/photo.png"] = make<Image>(1 << 20);
  g_pool->post([page = Root<Document>(document)] { page->body->attributes["laid-out"] = "yes"; });
  return document;
}

__attribute__((noinline)) void browse() {
  g_browser = make<Browser>();
  for (int number = 0; number < 2; ++number) g_browser->tabs.emplace_back(open(number));
  Root<Document> closed[8];
  for (int number = 0; number < 8; ++number) closed[number] = open(100 + number);
  g_pool->drain_and_pause();

  g_by_listener = closed[0].get();
  g_browser->listeners.emplace_back(make<Listener>("quit", [] {}));
  g_browser->listeners.emplace_back(make<Listener>(
      "resize", [page = closed[0], mark = std::string("#resized")] { page->url += mark; }));

  g_by_loader = closed[1].get();
  auto loader = std::make_unique<NetworkLoader>();
  loader->client = closed[1];
  closed[1]->loader = std::move(loader);

  g_by_job = closed[2].get();
  g_pool->post([saved = closed[2], mark = std::string("#saved")] { saved->url += mark; });

  g_by_fetch = closed[3].get();
  fetch_style_sheet(closed[3]);

  g_by_history = closed[4].get();
  g_browser->history[6] = std::make_shared<HistoryEntry>(HistoryEntry{0L});
  g_browser->history[7] = std::make_shared<HistoryEntry>(HistoryEntry{closed[4]});

  g_by_error = closed[5].get();
  try {
    throw ParseError{12, closed[5]};
  } catch (...) {
    g_last_error = std::current_exception();
  }

  g_by_inspector = closed[6].get();
  (new Inspector)->inspected = closed[6];

  g_closed_well = closed[7].get();
}

}  // namespace

int main() {
  g_pool = new ThreadPool;
  g_pool->start();
  browse();
  scrub_stack();
  stop_here();
  _Exit(0);
}
