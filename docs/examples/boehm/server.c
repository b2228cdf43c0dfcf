/* A program on stock Boehm GC that never forgets a session, and then dies with a core. */
#include <gc.h>
#include <stdlib.h>

struct session {
  struct session* next;
  char* transcript;
};

struct server {
  int port;
  struct session* sessions;
};

struct server* g_server;

__attribute__((noinline)) static void serve(int requests) {
  for (int i = 0; i < requests; ++i) {
    struct session* session = GC_NEW(struct session);
    session->transcript = GC_MALLOC_ATOMIC(1000);
    session->next = g_server->sessions;
    g_server->sessions = session;
  }
}

int main(void) {
  GC_INIT();
  g_server = GC_NEW(struct server);
  serve(5000);
  abort();
}
