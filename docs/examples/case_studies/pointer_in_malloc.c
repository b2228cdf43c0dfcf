/* Now and then a timer fires with a request that has been freed and reused. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "auto_zone.h"

struct request {
  int socket;
  int retries;
  char path[120];
};

struct timer {
  long deadline;
  struct request* request;
  struct timer* next;
};

struct timer* g_timers;

static void retry_later(struct request* request, long deadline) {
  struct timer* timer = malloc(sizeof(struct timer));
  if (timer == NULL) abort();
  *timer = (struct timer){deadline, request, g_timers};
  g_timers = timer;
}

static void* accept_request(void* zone) {
  auto_zone_register_thread(zone);
  retry_later(
      auto_zone_allocate_object(zone, sizeof(struct request), AUTO_MEMORY_SCANNED, false, true),
      500);
  return NULL;
}

void idle(void) { usleep(1000); }

int main(void) {
  pthread_t acceptor;
  pthread_create(&acceptor, NULL, accept_request, auto_default_zone());
  pthread_join(acceptor, NULL);
  idle();
  return 0;
}
