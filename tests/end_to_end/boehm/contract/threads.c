/* Threads, whether the library starts them or not, and fork. */
#include <glob.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/end_to_end/boehm/contract/contract.h"

static void* build_list(void* text) {
  void** list = NULL;
  for (int i = 0; i < 20000; ++i) {
    void** node = GC_malloc(16);
    node[0] = list;
    list = node;
    churn(256);
  }
  int length = 0;
  for (; list != NULL; list = list[0]) ++length;
  CHECK(length == 20000 && strcmp(text, "argument") == 0 && GC_thread_is_registered());
  return GC_strdup("result");
}

static void* block_signals(void* text) {
  sigset_t all;
  sigfillset(&all);
  CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
  build_list(text);
  pthread_exit("result");
}

static NOINLINE pthread_t start(void* (*run)(void*)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, GC_strdup("argument")) == 0);
  return thread;
}

static void threads(void) {
  GC_INIT();
  pthread_t started[] = {start(build_list), start(block_signals), start(build_list)};
  CHECK(pthread_detach(start(build_list)) == 0);
  for (int i = 0; i < 3; ++i) {
    for (int round = 0; round < 3; ++round) collect();
    void* result = NULL;
    CHECK(pthread_join(started[i], &result) == 0 && strcmp(result, "result") == 0);
  }
  CHECK(dlopen("libm.so.6", RTLD_NOW) != NULL);
}

static sem_t returned;

static void* return_watched(void* unused) {
  (void)unused;
  void* result = watch(0, GC_malloc(16));
  sem_post(&returned);
  return result;
}

static void thread_results(void) {
  GC_INIT();
  sem_init(&returned, 0, 0);
  const pthread_t thread = start(return_watched);
  while (sem_wait(&returned) != 0) continue;
  for (int round = 0; round < 20; ++round) usleep(1000), collect();
  CHECK(is_alive(0) && pthread_join(thread, NULL) == 0);
  collect();
  CHECK(!is_alive(0));
}

static void* collect_for_ever(void* unused) {
  for (;; pthread_testcancel()) GC_gcollect();
  return unused;
}

static NOINLINE uintptr_t take_out_of_sight(void) {
  const uintptr_t hidden = hide(g_slots[0]);
  g_slots[0] = NULL;
  return hidden;
}

static void disabling(void) {
  GC_INIT();
  store_watched(&g_slots[0], 0, 16, 0);
  const pthread_t collector = start(collect_for_ever);
  for (int round = 0; round < 100; ++round) {
    GC_disable();
    const GC_word collections = GC_get_gc_no();
    const uintptr_t hidden = take_out_of_sight();
    scrub_stack();
    usleep(200);
    CHECK(is_alive(0) && GC_get_gc_no() == collections);
    g_slots[0] = unhide(hidden);
    GC_enable();
    usleep(round);
  }
  void* result = NULL;
  CHECK(pthread_cancel(collector) == 0 && pthread_join(collector, &result) == 0);
  CHECK(result == PTHREAD_CANCELED);
}

#undef pthread_create
#undef pthread_join

static void* register_itself(void* unused) {
  struct GC_stack_base base;
  CHECK(!GC_thread_is_registered() && GC_get_stack_base(&base) == GC_SUCCESS);
  CHECK((void*)&base < base.mem_base && (char*)base.mem_base - (char*)&base < 1 << 20);
  CHECK(GC_register_my_thread(&base) == GC_SUCCESS);
  CHECK(GC_register_my_thread(&base) == GC_DUPLICATE);
  build_list("argument");
  CHECK(GC_unregister_my_thread() == GC_SUCCESS && !GC_thread_is_registered());
  return unused;
}

static void foreign_threads(void) {
  GC_INIT();
  GC_allow_register_threads();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, register_itself, NULL) == 0);
  churn(16 << 20);
  CHECK(pthread_join(thread, NULL) == 0);
}

static void forking(void) {
  GC_set_handle_fork(1);
  GC_INIT();
  const pid_t child = fork();
  build_list("argument");
  if (child == 0) _exit(0);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static size_t count_threads(void) {
  glob_t threads;
  CHECK(glob("/proc/self/task/*", 0, NULL, &threads) == 0);
  const size_t count = threads.gl_pathc;
  globfree(&threads);
  return count;
}

static void collect_large_heap(void) {
  g_slots[0] = GC_malloc(16 << 20);
  collect();
  while (GC_collect_a_little()) continue;
}

/* Some system calls, such as unshare(CLONE_NEWUSER), refuse a process that has a second thread. */
static void marker_threads(void) {
  setenv("GC_MARKERS", "3", 1);
  GC_set_handle_fork(1);
  collect_large_heap();
  CHECK(count_threads() == 1 && GC_get_parallel() == 0);
  GC_start_mark_threads();
  CHECK(count_threads() == 3 && GC_get_parallel() == 2);
  const pid_t child = fork();
  collect_large_heap();
  if (child == 0) _exit(count_threads() != 1 || GC_get_parallel() != 0);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void one_marker(void) {
  GC_set_markers_count(1);
  GC_INIT();
  GC_allow_register_threads();
  collect_large_heap();
  CHECK(count_threads() == 1 && GC_get_parallel() == 0);
}

static void chosen_signal(void) {
  GC_set_suspend_signal(SIGUSR1);
  GC_INIT();
  CHECK(GC_get_suspend_signal() == SIGUSR1 && GC_get_thr_restart_signal() > 0);
  threads();
}

const Case thread_cases[] = {CASE(marker_threads),  CASE(one_marker),     CASE(chosen_signal),
                             CASE(threads),         CASE(thread_results), CASE(disabling),
                             CASE(foreign_threads), CASE(forking),        {NULL, NULL}};
