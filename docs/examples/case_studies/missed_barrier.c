/* In a barriered zone, an account's newest statement is sometimes garbage. */
#include <unistd.h>

#include "auto_zone.h"

struct statement {
  long month;
  long total;
};

struct account {
  long number;
  struct statement* first;
  struct statement* newest;
};

static auto_zone_t* g_zone;
struct account* g_account;

static void* allocate(size_t bytes) {
  return auto_zone_allocate_object(g_zone, bytes, AUTO_MEMORY_SCANNED, false, true);
}

static void open_account(void) {
  auto_zone_add_root(g_zone, &g_account, allocate(sizeof(struct account)));
  auto_store(&g_account->first, allocate(sizeof(struct statement)));
}

static void close_month(long month) {
  struct statement* statement = allocate(sizeof(struct statement));
  statement->month = month;
  g_account->newest = statement;
}

void idle(void) { usleep(1000); }

int main(void) {
  g_zone = auto_zone_create("bank");
  open_account();
  auto_collect(g_zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  close_month(2);
  idle();
  return 0;
}
