// Leaks 50 objects, or 5,000, on stock Boehm GC, in a way that the argument chooses. In none of
// them does a pointer of the object's own type lead to the start of its block.
#include <gc.h>

#include <new>
#include <string_view>

#include "tests/programs/stop_here.h"

struct Session {
  Session* next;
  long id;
};

struct Link {
  Link* next;
};
struct Job {
  Link link;
  long id;
};
struct Timer {
  long due[2];
  Link link;
};

struct Header {
  Header* next;
  long bytes;
};

struct Shape {
  virtual ~Shape() = default;
  Shape* next = nullptr;
};
struct Circle : Shape {
  long radius = 1;
};

Session* g_sessions;
Link* g_links;
Header* g_headers;
Shape* g_shapes;
void* g_anything[50];

namespace {

void* behind_header(std::size_t bytes) { return static_cast<char*>(GC_MALLOC(32 + bytes)) + 32; }

[[gnu::noinline]] void leak(std::string_view way, int number) {
  if (way == "header") g_sessions = new (behind_header(sizeof(Session))) Session{g_sessions, 1};
  // Enough that Boehm GC puts some of them in blocks of another size.
  for (int i = 0; i < 100 && way == "many-headers"; ++i) leak("header", number);
  if (way == "gc-debug") {
    g_sessions = new (GC_debug_malloc(sizeof(Session), "file", 1)) Session{g_sessions, 1};
  }
  if (way == "untyped-header") g_anything[number] = new (behind_header(sizeof(Session))) Session{};
  if (way == "untyped-array")
    g_anything[number] = new (GC_MALLOC(sizeof(Session[40]))) Session[40]{};
  if (way == "listed-header") {
    g_headers = new (GC_MALLOC(sizeof(Header) + sizeof(Job))) Header{g_headers, sizeof(Job)};
    new (g_headers + 1) Job{};
  }
  if (way == "first-member") g_links = &(new (GC_MALLOC(sizeof(Job))) Job{{g_links}, 0})->link;
  if (way == "last-member") g_links = &(new (GC_MALLOC(sizeof(Timer))) Timer{{}, {g_links}})->link;
  if (way == "derived") {
    Shape* shape = new (behind_header(sizeof(Circle))) Circle;
    shape->next = g_shapes;
    g_shapes = shape;
  }
  if (way == "new-array") {
    auto* length = static_cast<std::size_t*>(GC_MALLOC(sizeof(std::size_t) + sizeof(Circle[5])));
    *length = 5;
    for (int i = 0; i < 5; ++i) new (reinterpret_cast<Circle*>(length + 1) + i) Circle;
    g_anything[number] = length + 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  GC_INIT();
  for (int number = 0; number < 50; ++number) leak(argc > 1 ? argv[1] : "", number);
  stop_here();
}
