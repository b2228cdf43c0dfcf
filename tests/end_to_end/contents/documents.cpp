// Ten thousand documents, of which one is closed but alive, and a block with a field of each kind.
#include <autogc/autogc.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

#include "tests/programs/stop_here.h"

using autogc::make;
using autogc::Member;

enum class State : std::uint8_t { kLoading, kReady };

struct Node {
  Member<Node> first_child;
  int depth = 0;
};

struct Document {
  std::string url;
  bool closed = false;
  State state = State::kReady;
  Member<Node> body;
};

struct Base {
  std::int64_t lowest = INT64_MIN;
};

struct Kinds : Base {
  std::uint64_t highest = UINT64_MAX;
  unsigned low : 3 = 5;
  int signed_bits : 7 = -20;
  float ratio = 0.1F;
  const char* literal = "a \"b\"\n";
  char name[8] = "abc";
  std::string long_text = std::string(40, 'x');
  std::vector<int> numbers = {1, 2, 3};
  std::vector<int> empty;
  std::deque<int> queue = {4, 5};
  std::list<std::string> names = {"a", "b"};
  std::forward_list<int> chain = {6, 7};
  std::set<int> sorted = {9, 3, 7, 1, 5};
  std::map<std::string, int> ages = {{"y", 2}, {"x", 1}};
  std::unordered_map<int, int> squares = {{3, 9}};
  std::array<short, 2> pair = {8, 9};
  std::optional<int> some = 10;
  std::optional<int> none;
  std::variant<int, std::string> either = "right";
  std::atomic<int> counter = 11;
  std::unique_ptr<Base> owned = std::make_unique<Base>();
  std::shared_ptr<int> shared = std::make_shared<int>(12);
  autogc::Array<int> ours = {13, 14};
  autogc::HashMap<int, int> table;
  autogc::HashSet<int> seen;
  autogc::WeakMap<Document, int> notes;
  autogc::Function<int()> callback = [number = 19] { return number; };
  autogc::Weak<Document> weak;
};

struct Pinned : virtual Base {};

struct Browser {
  autogc::Array<Pinned> in_an_array = autogc::Array<Pinned>(3);
  Pinned with_virtual_base;
  autogc::Array<Member<Document>> documents;
};

autogc::Root<Browser> g_browser;
autogc::Root<Document> g_closed;
autogc::Root<Kinds> g_kinds;
autogc::Weak<Document> g_weak;

[[gnu::noinline]] void about_to_link() { asm volatile("nop"); }

[[gnu::noinline]] void link_nodes(Node* parent, Node* child) {
  about_to_link();
  parent->first_child = child;
  g_closed->body = parent;
  g_weak = g_closed;
  stop_here();
}

int main() {
  std::thread([] {
    g_browser = make<Browser>();
    for (int i = 0; i < 10'000; ++i) {
      auto* document = make<Document>();
      document->url = "https://example.org/" + std::to_string(i);
      g_browser->documents.push_back(document);
    }
  }).join();
  g_closed = g_browser->documents[7'777];
  g_closed->closed = true;
  g_kinds = make<Kinds>();
  g_kinds->table[15] = 16;
  g_kinds->seen.insert(17);
  g_kinds->notes[g_closed.get()] = 18;
  g_kinds->weak = g_closed;
  auto* child = make<Node>();
  child->depth = 2;
  tell("closed", g_closed.get());
  tell("child", child);
  link_nodes(make<Node>(), child);
  return child->depth;
}
