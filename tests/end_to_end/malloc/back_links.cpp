// Two blocks point to each of several objects in malloc memory. Each object has a container whose
// nodes or buckets link back into it, and those links must not be taken for its owners.
#include <forward_list>
#include <list>
#include <map>
#include <unordered_map>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

struct Doc {
  int number = 0;
};
template <typename Container>
struct Cache {
  autogc::Root<Doc> doc;
  Container entries{{1, 2}, {3, 4}, {5, 6}};
};
struct User {
  Cache<std::list<std::pair<int, int>>>* list;
  Cache<std::forward_list<std::pair<int, int>>>* forward_list;
  Cache<std::map<int, int>>* map;
  Cache<std::unordered_map<int, int>>* unordered_map;
};

autogc::Root<User> g_first;
autogc::Root<User> g_second;

template <typename AnyCache>
void fill(AnyCache*& cache, const char* name) {
  cache = new AnyCache{autogc::make<Doc>()};
  tell(name, cache);
}

__attribute__((noinline)) void build() {
  g_first = autogc::make<User>();
  fill(g_first->list, "list");
  fill(g_first->forward_list, "forward_list");
  fill(g_first->map, "map");
  fill(g_first->unordered_map, "unordered_map");
  g_second = autogc::make<User>(*g_first);
}

int main() {
  build();
  scrub_stack();
  stop_here();
}
