/* Has a finalizer that does not run for each reason there is. At its second stop, a thread is stuck
 * in one. */
#define GC_THREADS
#include <gc.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

struct file {
  struct file* other;
};

struct file* g_open;
static sem_t g_entered;

static void close_file(void* file, void* data) { __asm__ volatile("" : : "r"(file), "r"(data)); }

static void flush_for_ever(void* file, void* data) {
  close_file(file, data);
  sem_post(&g_entered);
  for (;;) pause();
}

static struct file* open_file(const char* name, GC_finalization_proc finalize, void* data) {
  struct file* file = GC_MALLOC(sizeof *file);
  GC_REGISTER_FINALIZER(file, finalize, data, NULL, NULL);
  tell(name, file);
  return file;
}

__attribute__((noinline)) static void open_files(void) {
  g_open = open_file("reachable", close_file, NULL);
  struct file* first = open_file("cycle", close_file, NULL);
  first->other = open_file("partner", close_file, NULL);
  first->other->other = first;
  struct file* looped = open_file("self", close_file, NULL);
  looped->other = looped;
  struct file* context = GC_MALLOC(sizeof *context);
  context->other = open_file("own_data", close_file, context);
  open_file("due", flush_for_ever, open_file("others_data", close_file, NULL));
}

static void* drain(void* unused) {
  GC_invoke_finalizers();
  return unused;
}

__attribute__((noinline)) static void drop_one(void) { open_file("garbage", close_file, NULL); }

int main(void) {
  GC_set_finalize_on_demand(1);
  GC_INIT();
  GC_set_warn_proc(GC_ignore_warn_proc);
  open_files();
  scrub_stack();
  GC_gcollect();
  drop_one();
  scrub_stack();
  stop_here();

  pthread_t thread;
  sem_init(&g_entered, 0, 0);
  pthread_create(&thread, NULL, drain, NULL);
  while (sem_wait(&g_entered) != 0) continue;
  stop_here();
}
