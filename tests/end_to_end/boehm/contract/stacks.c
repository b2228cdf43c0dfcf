/* Threads that run on other stacks, that are blocked outside the heap, or that are suspended. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/end_to_end/boehm/contract/contract.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void wait_for(sem_t* semaphore) {
  while (sem_wait(semaphore) != 0) continue;
}

static sem_t has_arrived, may_go_on;

static pthread_t start(void* (*run)(void*)) {
  GC_INIT();
  sem_init(&has_arrived, 0, 0);
  sem_init(&may_go_on, 0, 0);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
  return thread;
}

static void join(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

enum { kFiberBytes = 256 << 10 };
static ucontext_t caller, fiber;
static struct GC_stack_base own_stack;
static void* left_at; /* The lowest address in use of the own stack, while the thread is off it. */
static GC_push_other_roots_proc push_earlier;

static void push_own_stack(void) {
  if (left_at != NULL) GC_push_all_eager(left_at, own_stack.mem_base);
  push_earlier();
}

static void* set_bottom(void* bottom) {
  GC_set_stackbottom(NULL, &(struct GC_stack_base){bottom});
  return NULL;
}

static void* assign_bottom(void* bottom) { return GC_stackbottom = bottom; }

static void on_fiber(void) {
  void* volatile held = NULL;
  store_watched(&held, 1, 16, 0);
  sem_post(&has_arrived);
  wait_for(&may_go_on);
  const GC_word collections = GC_get_gc_no();
  churn(16 << 20);
  CHECK(GC_get_gc_no() > collections && is_alive(0) && is_alive(1));
}

static void run_fiber(GC_fn_type announce) {
  void* volatile held = NULL;
  store_watched(&held, 0, 16, 0);
  char* stack = mmap(NULL, kFiberBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = kFiberBytes};
  fiber.uc_link = &caller;
  makecontext(&fiber, on_fiber, 0);
  CHECK(GC_get_my_stackbottom(&own_stack) != NULL);
  push_earlier = GC_get_push_other_roots();
  GC_set_push_other_roots(push_own_stack);
  left_at = (void*)&held;
  GC_call_with_alloc_lock(announce, stack + kFiberBytes);
  swapcontext(&caller, &fiber);
  GC_call_with_alloc_lock(announce, own_stack.mem_base);
  left_at = NULL;
}

static void* collect_beside_fiber(void* unused) {
  wait_for(&has_arrived);
  const GC_word collections = GC_get_gc_no();
  collect();
  CHECK(GC_get_gc_no() == collections + 1 && is_alive(0) && is_alive(1));
  sem_post(&may_go_on);
  return unused;
}

static void fiber_of_first_thread(void) {
  const pthread_t collector = start(collect_beside_fiber);
  run_fiber(assign_bottom);
  join(collector);
  collect();
  CHECK(!is_alive(1));
}

static void* run_fiber_by_call(void* unused) {
  run_fiber(set_bottom);
  return unused;
}

static void fiber_of_another_thread(void) {
  const pthread_t thread = start(run_fiber_by_call);
  collect_beside_fiber(NULL);
  join(thread);
}

static void* allocate_again(void* unused) {
  void* volatile held = NULL;
  store_watched(&held, 2, 16, 0);
  collect();
  CHECK(is_alive(0) && is_alive(2));
  return unused;
}

static int wake_up[2];
static uintptr_t hidden;

static void* block_in_poll(void* unused) {
  void* volatile not_seen = unhide(hidden);
  sem_post(&has_arrived);
  /* A signal would end this call, whatever its handler's flags. */
  CHECK(poll(&(struct pollfd){wake_up[0], POLLIN, 0}, 1, -1) == 1);
  (void)not_seen;
  CHECK(GC_thread_is_registered());
  return GC_call_with_gc_active(allocate_again, unused);
}

static NOINLINE void hide_watched(void) { hidden = hide(watch(1, GC_malloc(16))); }

static void* block(void* unused) {
  void* volatile held = NULL;
  store_watched(&held, 0, 16, 0);
  hide_watched();
  scrub_stack();
  CHECK(GC_do_blocking(block_in_poll, &hidden) == &hidden);
  return unused;
}

static void blocking(void) {
  CHECK(pipe(wake_up) == 0);
  const pthread_t thread = start(block);
  wait_for(&has_arrived);
  for (int round = 0; round < 10; ++round) collect(), usleep(500);
  CHECK(is_alive(0) && !is_alive(1) && write(wake_up[1], "", 1) == 1);
  join(thread);
}

static _Atomic long steps;
static _Atomic int must_end;

static void* extend(void* list) {
  void** node = GC_malloc(16);
  node[0] = *(void**)list;
  return *(void**)list = node;
}

static void* extend_while_blocked(void* list) {
  GC_call_with_gc_active(extend, list);
  return NULL;
}

/* It takes every way into and out of the collector, and must lose no node of its list. */
static void* keep_busy(void* unused) {
  void** list = NULL;
  long length = 0;
  for (; !must_end; length += 2) {
    ++steps;
    extend(&list);
    GC_do_blocking(extend_while_blocked, &list);
    GC_free(GC_malloc(100));
    churn(256);
    if (length % 2048 != 0) continue;
    for (; list != NULL; list = list[0]) --length;
    CHECK(length == -2);
  }
  return unused;
}

static void wait_for_steps(void) {
  for (const long before = steps; steps < before + 20;) sched_yield();
}

static void blocking_beside_collections(void) {
  const pthread_t threads[] = {start(keep_busy), start(keep_busy)};
  for (int round = 0; round < 100; ++round) wait_for_steps(), collect();
  must_end = 1;
  join(threads[0]);
  join(threads[1]);
}

static void* keep_allocating(void* unused) {
  void* volatile held = NULL;
  store_watched(&held, 0, 16, 0);
  for (; !must_end; ++steps) churn(4096);
  return unused;
}

static void suspension(void) {
  const pthread_t thread = start(keep_allocating);
  for (int round = 0; round < 20; ++round) {
    wait_for_steps();
    CHECK(!GC_is_thread_suspended(thread));
    GC_suspend_thread(thread);
    GC_suspend_thread(thread);
    const long before = steps;
    collect();
    usleep(200);
    CHECK(GC_is_thread_suspended(thread) && steps == before && is_alive(0));
    GC_resume_thread(thread);
  }
  must_end = 1;
  join(thread);
}

static void stopping_the_world(void) {
  const pthread_t thread = start(keep_allocating);
  for (int round = 0; round < 20; ++round) {
    wait_for_steps();
    GC_stop_world_external();
    const long before = steps;
    usleep(200);
    CHECK(steps == before);
    GC_start_world_external();
  }
  must_end = 1;
  join(thread);
}

static void* end_at_once(void* unused) { return unused; }

static void suspension_of_a_thread_that_has_ended(void) {
  const pthread_t ended = start(end_at_once);
  usleep(20000);
  GC_suspend_thread(ended);
  if (GC_is_thread_suspended(ended)) GC_resume_thread(ended);
  usleep(20000);
  GC_suspend_thread(ended);
  join(ended);
  const pthread_t next = start(keep_allocating); /* The C library gives it the same id. */
  CHECK(!GC_is_thread_suspended(next));
  GC_resume_thread(next);
  must_end = 1;
  join(next);
}

#undef pthread_create
#undef pthread_join

static void* register_when_told(void* unused) {
  struct GC_stack_base base;
  CHECK(GC_get_stack_base(&base) == GC_SUCCESS);
  wait_for(&may_go_on);
  CHECK(GC_register_my_thread(&base) == GC_SUCCESS);
  ++steps;
  GC_unregister_my_thread();
  return unused;
}

static void registering_while_the_world_is_stopped(void) {
  GC_INIT();
  GC_allow_register_threads();
  sem_init(&may_go_on, 0, 0);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, register_when_told, NULL) == 0);
  GC_stop_world_external();
  sem_post(&may_go_on);
  usleep(20000);
  CHECK(steps == 0);
  GC_start_world_external();
  CHECK(pthread_join(thread, NULL) == 0 && steps == 1);
}

const Case stack_cases[] = {CASE(fiber_of_first_thread),
                            CASE(fiber_of_another_thread),
                            CASE(blocking),
                            CASE(blocking_beside_collections),
                            CASE(suspension),
                            CASE(stopping_the_world),
                            CASE(suspension_of_a_thread_that_has_ended),
                            CASE(registering_while_the_world_is_stopped),
                            {NULL, NULL}};
