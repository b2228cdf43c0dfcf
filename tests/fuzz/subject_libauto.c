/* A small libauto heap with every kind of block and table, for fuzz_heap to damage. It prints one
   block's address in the middle of a pause, when the threads' registers are those that the
   collector has saved. */
#include <auto_zone.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void* g_list;
void* g_plain_list;
const void* g_weak;
static const char kClassWord[] = "class";
static auto_monitor_t* g_monitor;
static pthread_barrier_t g_registered;

static void* wait_with(void* block) {
  auto_zone_register_thread(auto_zone());
  pthread_barrier_wait(&g_registered);
  auto_monitor_enter(g_monitor);
  return block;
}

static void* hold_up_the_pause(void* block) {
  auto_zone_register_thread(auto_zone());
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  pthread_barrier_wait(&g_registered);
  sigwaitinfo(&signals, NULL);
  usleep(200000); /* For the others to park. */
  dprintf(STDOUT_FILENO, "%p\n", block);
  pause();
  return block;
}

static void fill(auto_zone_t* zone, void** list) {
  static auto_type_t type = {"Typed", NULL, 0, 0};
  static const unsigned char kLayout[] = {0x12, 0x10, 0};
  auto_zone_register_class(zone, kClassWord, "Laid", kLayout, NULL);
  auto_zone_enable_collection_checking(zone);
  for (size_t i = 0; i < 16; ++i) {
    const auto_memory_type_t kind = i % 2 == 0 ? AUTO_OBJECT_SCANNED : AUTO_MEMORY_ALL_POINTERS;
    void** node = auto_zone_allocate_object(zone, 32 + i % 3 * 16, kind, i % 5 == 0, 1);
    node[0] = kind == AUTO_OBJECT_SCANNED ? (void*)kClassWord : NULL;
    auto_store(&node[1], *list);
    auto_store(&node[2], auto_zone_allocate_typed(zone, i == 3 ? 40000 : 24, 16, 0, &type));
    auto_zone_add_root(zone, list, node);
    if (i % 6 == 0) {
      auto_zone_set_associative_ref(zone, node, list, auto_zone_malloc(zone, 8));
      auto_zone_retain(zone, node);
      auto_zone_track_pointer(zone, node);
    }
    if (i == 8) auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  }
  auto_zone_allocate_object(zone, 16, AUTO_MEMORY_SCANNED, 0, 1);
}

int main(void) {
  auto_zone_t* zone = auto_zone_create("barriered");
  auto_set_allocation_log(2);
  fill(zone, &g_list);
  fill(auto_zone_create_with_flags("plain", AUTO_ZONE_PLAIN_STORES), &g_plain_list);
  auto_assign_weak_reference(zone, g_list, &g_weak, NULL);
  g_monitor = auto_monitor_create("held");
  auto_monitor_enter(g_monitor);
  pthread_t thread;
  pthread_barrier_init(&g_registered, NULL, 3);
  void* block = ((void**)g_list)[1];
  if (pthread_create(&thread, NULL, wait_with, block) != 0) abort();
  if (pthread_create(&thread, NULL, hold_up_the_pause, block) != 0) abort();
  pthread_barrier_wait(&g_registered);
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  pause();
}
