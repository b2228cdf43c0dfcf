/* Threads whose stacks share one mapping, as all do from glibc 2.42 on. With the argument "guards"
   each stack also has a guard page inside that mapping, where the kernel can make one. */
#define _GNU_SOURCE
#include <auto_zone.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

enum { kInstallGuard = 102 }; /* MADV_GUARD_INSTALL, since Linux 6.13. */

__thread void* t_current;

static auto_zone_t* zone;
static sem_t holding;
static int wants_guards;

__attribute__((noinline)) static void put(void* volatile* slot, void* hidden) {
  *slot = unhide((uintptr_t)hidden);
}

static void guard_own_stack(void) {
  pthread_attr_t attributes;
  void* lowest;
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  if (wants_guards) madvise(lowest, 4096, kInstallGuard);
}

__attribute__((noinline)) static void idle(void) {
  guard_own_stack();
  scrub_stack();
  sem_post(&holding);
  while (zone != NULL) pause();
}

static void* registered(void* hidden) {
  void* volatile mine;
  auto_zone_register_thread(zone);
  put(&mine, hidden);
  idle();
  return mine;
}

static void* unregistered(void* hidden) {
  void* volatile mine;
  put(&mine, hidden);
  idle();
  return mine;
}

static void* in_storage(void* hidden) {
  auto_zone_register_thread(zone);
  put(&t_current, hidden);
  idle();
  return NULL;
}

static void* ending(void* hidden) {
  void* volatile deep[2048];
  guard_own_stack();
  put(&deep[0], hidden);
  sem_post(&holding);
  return NULL;
}

__attribute__((noinline)) static void* hidden_block(const char* name) {
  void* block = auto_zone_allocate_object(zone, 100, AUTO_MEMORY_SCANNED, false, true);
  auto_zone_share(zone, block);
  tell(name, block);
  return (void*)hide(block);
}

static pthread_t start(void* (*work)(void*), const char* name) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_attr_setguardsize(&attributes, 0);
  void* hidden = hidden_block(name);
  scrub_stack(); /* A new thread starts with this one's vector registers. */
  pthread_create(&thread, &attributes, work, hidden);
  tell(name[0] == 'l' ? "live_thread" : "other_thread", (void*)thread);
  sem_wait(&holding);
  return thread;
}

int main(int argc, char** argv) {
  (void)argv;
  wants_guards = argc > 1;
  zone = auto_zone_create("main");
  auto_collector_disable(zone);
  sem_init(&holding, 0, 0);
  start(unregistered, "above");
  start(in_storage, "in_storage");
  const pthread_t ended = start(ending, "in_ended_thread");
  start(registered, "live");
  start(unregistered, "below");
  pthread_join(ended, NULL);
  scrub_stack();
  stop_here();
  return 0;
}
