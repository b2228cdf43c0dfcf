/* Once in a while, a ping goes to the wrong peer. */
#include <stdio.h>

#include "auto_zone.h"

struct connection {
  const char* peer;
};

struct timer {
  struct timer* next;
  struct connection* connection;
};

struct timer* g_timers;

static void* allocate(size_t bytes, bool retained) {
  return auto_zone_allocate_object(auto_default_zone(), bytes, AUTO_MEMORY_SCANNED, retained, true);
}

static struct connection* accept_connection(const char* peer) {
  struct connection* connection = allocate(sizeof *connection, true);
  connection->peer = peer;
  struct timer* timer = allocate(sizeof *timer, false);
  auto_store(&timer->connection, connection);
  auto_store(&timer->next, g_timers);
  g_timers = timer;
  return connection;
}

static void hang_up(struct connection* connection) {
  auto_zone_free(auto_default_zone(), connection);
}

static void send_ping(struct connection* connection) { printf("ping %c\n", connection->peer[0]); }

int main(void) {
  hang_up(accept_connection("alice"));
  accept_connection("bob");
  for (struct timer* timer = g_timers; timer != NULL; timer = timer->next) {
    send_ping(timer->connection);
  }
  return 0;
}
