/* A runtime that the inspector knows nothing of. Only its own code can find its pointers. */
#include <gc.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "tests/programs/stop_here.h"

struct handle {
  void* followed;
  void* passed_over;
  void** elsewhere;
};

void** g_stack;
struct handle* g_handle;
void** g_typed;
void* g_also_held;
void* g_excluded;
static GC_push_other_roots_proc g_push_earlier;

void push_stack(void) {
  GC_push_all(g_stack, g_stack + 2);
  g_push_earlier();
}

struct GC_ms_entry* mark_handle(GC_word* block, struct GC_ms_entry* top, struct GC_ms_entry* limit,
                                GC_word environment) {
  struct handle* handle = (struct handle*)block;
  (void)environment;
  if (handle->elsewhere == NULL) return top;
  top = GC_MARK_AND_PUSH(handle->followed, top, limit, NULL);
  return GC_MARK_AND_PUSH(*handle->elsewhere, top, limit, handle->elsewhere);
}

static void* make(const char* name) {
  void* block = GC_malloc(40);
  tell(name, block);
  return block;
}

__attribute__((noinline)) static void build(void) {
  g_stack = calloc(2, sizeof *g_stack);
  g_push_earlier = GC_get_push_other_roots();
  GC_set_push_other_roots(push_stack);
  *(void**)(g_stack[0] = make("pushed")) = make("child");
  g_also_held = make("also_held");

  const GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_handle), 0);
  g_handle = GC_generic_malloc(sizeof *g_handle, GC_new_kind(GC_new_free_list(), descriptor, 0, 1));
  tell("handle", g_handle);
  *g_handle = (struct handle){make("followed"), g_also_held, malloc(sizeof(void*))};
  *g_handle->elsewhere = make("elsewhere");

  const GC_word second = 2;
  tell("typed", g_typed = GC_calloc_explicitly_typed(100, 16, GC_make_descriptor(&second, 2)));
  g_typed[198] = g_also_held;
  g_typed[199] = make("element");
  GC_exclude_static_roots(&g_excluded, &g_excluded + 1);
  g_excluded = g_also_held;
}

__attribute__((noinline)) static void go_on(void) {
  g_stack[1] = make("pushed_later");
  GC_free(g_stack[0]);
  g_stack[0] = NULL;
  make("in_its_place");
  void* freed = make("freed");
  GC_free(freed);
}

static void on_fiber(void) {
  void* volatile held = make("on_fiber");
  stop_here();
  (void)held;
}

static void* while_blocked(void* hidden) {
  void* volatile not_seen = unhide((uintptr_t)hidden);
  stop_here();
  return (void)not_seen, NULL;
}

__attribute__((noinline)) static uintptr_t make_hidden(void) { return hide(make("not_seen")); }

static void use_other_stacks(void) {
  enum { kBytes = 256 << 10 };
  static ucontext_t caller, fiber;
  struct GC_stack_base own, other = {(char*)malloc(kBytes) + kBytes};
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = (char*)other.mem_base - kBytes, .ss_size = kBytes};
  fiber.uc_link = &caller;
  makecontext(&fiber, on_fiber, 0);
  void* thread = GC_get_my_stackbottom(&own);
  GC_set_stackbottom(thread, &other);
  swapcontext(&caller, &fiber);
  GC_set_stackbottom(thread, &own);

  void* volatile held = make("held");
  const uintptr_t hidden = make_hidden();
  scrub_stack();
  GC_do_blocking(while_blocked, (void*)hidden);
  (void)held;
}

int main(int argc, char** argv) {
  GC_INIT();
  if (argc > 1 && strcmp(argv[1], "stacks") == 0) {
    use_other_stacks();
    return 0;
  }
  build();
  scrub_stack();
  GC_gcollect();
  stop_here();
  go_on();
  scrub_stack();
  stop_here();
}
