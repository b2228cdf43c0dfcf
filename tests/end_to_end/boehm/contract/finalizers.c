/* Finalizers and disappearing links. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "tests/end_to_end/boehm/contract/contract.h"

static char finalized[16];

/* Notes the object's letter, and checks that what it points to is intact. */
static void note(void* object, void* letter) {
  const long* child = ((long**)object)[1];
  CHECK(child[1] == 12345);
  finalized[strlen(finalized)] = *(char*)letter;
}

typedef void Register(void*, GC_finalization_proc, void*, GC_finalization_proc*, void**);

static void** make_finalizable(Register* how, const char* letter, void* next) {
  void** object = GC_malloc(16);
  long* child = GC_malloc_atomic(16);
  child[1] = 12345;
  object[0] = next;
  object[1] = child;
  how(object, note, GC_strdup(letter), NULL, NULL);
  return object;
}

static NOINLINE void make_chain(Register* how) {
  make_finalizable(how, "a", make_finalizable(how, "b", make_finalizable(how, "c", NULL)));
}

static NOINLINE void make_ring(Register* how, int length) {
  void** last = make_finalizable(how, "r", NULL);
  last[0] = length == 1 ? last : make_finalizable(how, "r", last);
}

static int finalizes(const char* letters) {
  memset(finalized, 0, sizeof finalized);
  collect();
  return strcmp(finalized, letters) == 0;
}

static void ordered_finalizers(void) {
  GC_set_warn_proc(GC_ignore_warn_proc);
  make_chain(GC_register_finalizer);
  CHECK(finalizes("a") && finalizes("b") && finalizes("c") && finalizes(""));
  make_chain(GC_register_finalizer_ignore_self);
  CHECK(finalizes("a") && finalizes("b") && finalizes("c"));
  make_ring(GC_register_finalizer_ignore_self, 1);
  CHECK(finalizes("r"));
  make_ring(GC_register_finalizer, 1);
  make_ring(GC_register_finalizer_ignore_self, 2);
  CHECK(finalizes("") && finalizes(""));
}

static int warnings;
static uintptr_t warned_of;

static void count_warning(char* format, GC_word block) {
  CHECK(strcmp(format, "GC Warning: Finalization cycle involving %p\n") == 0);
  warned_of = hide((void*)block);
  ++warnings;
}

static NOINLINE int is_in_ring_of_two(uintptr_t hidden) {
  void*** block = unhide(hidden);
  return block[0] != (void**)block && block[0][0] == block;
}

static void finalizer_cycles(void) {
  GC_set_warn_proc(count_warning);
  make_chain(GC_register_finalizer);
  make_ring(GC_register_finalizer_ignore_self, 1);
  make_ring(GC_register_finalizer_no_order, 2);
  for (int round = 0; round < 4; ++round) collect();
  CHECK(warnings == 0);
  make_ring(GC_register_finalizer, 2);
  collect();
  CHECK(warnings == 1); /* For the ring, and not for each of its blocks. */
  CHECK(is_in_ring_of_two(warned_of));
}

static NOINLINE void replace_and_remove(void) {
  GC_finalization_proc old = note;
  void* old_data = &old;
  void* object = GC_malloc(16);
  GC_register_finalizer_no_order(object, note, "x", &old, &old_data);
  CHECK(old == NULL && old_data == NULL);
  GC_register_finalizer_no_order(object, NULL, NULL, &old, &old_data);
  CHECK(old == note && *(char*)old_data == 'x');
}

static void revive(void* object, void* unused) {
  (void)unused;
  CHECK(!is_alive(0)); /* A link is cleared before a finalizer can revive its object. */
  g_slots[0] = object;
}

static NOINLINE void make_revivable(void) {
  void* object = watch(0, GC_strdup("revived"));
  GC_register_finalizer_no_order(object, revive, NULL, NULL, NULL);
}

static void unordered_finalizers(void) {
  make_ring(GC_register_finalizer_no_order, 2);
  replace_and_remove();
  CHECK(finalizes("rr") && finalizes(""));
  make_revivable();
  collect();
  churn(4 << 20);
  collect();
  CHECK(g_slots[0] != NULL && strcmp(g_slots[0], "revived") == 0);

  make_ring(GC_register_finalizer_no_order, 1);
  scrub_stack();
  for (int i = 0; i < 256 && finalized[0] == 0; ++i) churn(1 << 20);
  CHECK(strcmp(finalized, "r") == 0); /* An allocation has run the finalizer. */
}

static int notices;
static void notice(void) { ++notices; }

static void finalizers_on_demand(void) {
  GC_set_finalize_on_demand(1);
  GC_set_finalizer_notifier(notice);
  make_chain(GC_register_finalizer_no_order);
  CHECK(!GC_should_invoke_finalizers() && finalizes("") && notices == 1);
  churn(4 << 20);
  CHECK(finalizes("") && GC_should_invoke_finalizers());
  CHECK(GC_invoke_finalizers() == 3 && strlen(finalized) == 3 && !GC_should_invoke_finalizers());
}

static NOINLINE void make_links(void** links) {
  for (int i = 0; i < 3; ++i) {
    links[i] = GC_malloc(16);
    CHECK(GC_general_register_disappearing_link(&links[i], links[i]) == GC_SUCCESS);
  }
  CHECK(GC_general_register_disappearing_link(&links[0], links[0]) == GC_DUPLICATE);
  CHECK(GC_unregister_disappearing_link(&links[1]) && !GC_unregister_disappearing_link(&links[1]));
  g_slots[2] = links[2];
}

static NOINLINE void make_dying_holders(void) {
  g_slots[1] = GC_malloc(16);
  for (int i = 0; i < 1000; ++i)
    GC_general_register_disappearing_link(GC_malloc_atomic(8), g_slots[1]);
}

static void* read_link(void* link) { return *(void**)link; }

static void links(void) {
  void** slots = g_slots[0] = GC_malloc_atomic(4 * sizeof(void*));
  make_links(slots);
  make_dying_holders();
  collect();
  CHECK(slots[0] == NULL && slots[1] != NULL && slots[2] != NULL);
  CHECK(GC_call_with_alloc_lock(read_link, &slots[2]) == g_slots[2]);

  /* Once the block that holds a link has died, the link must not clear a word of a new block at the
     same address. */
  long** fresh = GC_malloc(4000 * sizeof *fresh);
  for (int i = 0; i < 4000; ++i) *(fresh[i] = GC_malloc_atomic(8)) = 1;
  g_slots[1] = NULL;
  collect();
  for (int i = 0; i < 4000; ++i) CHECK(*fresh[i] == 1);
}

static int open_ports;

static void close_port(void* port, void* unused) {
  (void)port, (void)unused;
  --open_ports;
}

/* A finalizer may hold a descriptor, of which a process has only a few thousand. */
static void finalizers_cause_collections(void) {
  for (int i = 0; i < 50000; ++i) {
    GC_register_finalizer(GC_malloc(24), close_port, NULL, NULL, NULL);
    CHECK(++open_ports < 4000);
  }
}

static jmp_buf way_out;
static int jumps_left, calls;

static void jump_out(void* object, void* unused) {
  (void)object, (void)unused;
  ++calls;
  if (jumps_left-- > 0) longjmp(way_out, 1);
}

static NOINLINE void make_jumpers(int depth) {
  volatile char frame[256] = {0};
  if (depth > 0) make_jumpers(depth - 1);
  for (int i = 0; depth == 0 && i < 20000; ++i) {
    GC_register_finalizer(GC_malloc(1000), jump_out, NULL, NULL, NULL);
  }
  (void)frame[0];
}

/* After the jump the program may allocate from the same depth of its stack, or only from deeper. */
static void finalizers_that_jump(void) {
  static int depth;
  for (depth = 0; depth <= 20; depth += 20) {
    calls = 0;
    jumps_left = 1;
    if (setjmp(way_out) == 0) make_jumpers(0);
    make_jumpers(depth);
    CHECK(jumps_left < 0 && calls > 10000);
    collect();
  }
}

static NOINLINE void make_unordered_owner(void) {
  make_finalizable(GC_register_finalizer_no_order, "a",
                   make_finalizable(GC_register_finalizer_unreachable, "b", NULL));
}

static void finalizers_that_wait_for_unordered_ones(void) {
  make_unordered_owner();
  CHECK(finalizes("a") && finalizes("b") && finalizes(""));
}

static int awaited;
static void await(void* object) { awaited += ((long**)object)[1][1] == 12345; }

static void finalizing_all(void) {
  GC_set_await_finalize_proc(await);
  make_chain(GC_register_finalizer_no_order);
  collect();
  CHECK(GC_get_await_finalize_proc() == await && awaited == 3);
  g_slots[0] = make_finalizable(GC_register_finalizer, "k", NULL);
  CHECK(finalizes(""));
  GC_finalize_all();
  CHECK(strcmp(finalized, "k") == 0);
}

static NOINLINE void make_revivable_with_links(void** links) {
  void* object = watch(0, GC_strdup("revived"));
  GC_register_finalizer_no_order(object, revive, NULL, NULL, NULL);
  for (int i = 0; i < 4; ++i) links[i] = (void*)1;
  CHECK(GC_general_register_disappearing_link(&links[0], object) == GC_SUCCESS);
  CHECK(GC_register_long_link(&links[2], object) == GC_SUCCESS);
  CHECK(GC_register_long_link(&links[2], object) == GC_DUPLICATE);
  CHECK(!GC_unregister_long_link(&links[0]) && !GC_unregister_disappearing_link(&links[2]));
  CHECK(GC_move_disappearing_link(&links[0], &links[0]) == GC_SUCCESS);
  CHECK(GC_move_disappearing_link(&links[0], &links[1]) == GC_SUCCESS);
  CHECK(GC_move_disappearing_link(&links[0], &links[1]) == GC_NOT_FOUND);
  CHECK(GC_move_long_link(&links[2], &links[3]) == GC_SUCCESS);
  CHECK(GC_register_long_link(&links[2], object) == GC_SUCCESS);
  CHECK(GC_move_long_link(&links[2], &links[3]) == GC_DUPLICATE);
  CHECK(GC_unregister_long_link(&links[2]));
}

static void moved_and_long_links(void) {
  void** links = calloc(4, sizeof *links);
  make_revivable_with_links(links);
  collect();
  CHECK(g_slots[0] != NULL && links[0] != NULL && links[1] == NULL && links[3] != NULL);
  g_slots[0] = NULL;
  collect();
  CHECK(links[2] != NULL && links[3] == NULL);
}

static GC_ToggleRefStatus strength;
static int toggle_calls;

static GC_ToggleRefStatus toggle(void* object) {
  ++toggle_calls;
  CHECK(strcmp(object, "peer") == 0);
  return strength;
}

static NOINLINE void add_toggle_reference(void) {
  CHECK(GC_toggleref_add(watch(0, GC_strdup("peer")), 1) == GC_SUCCESS);
}

static void toggle_references(void) {
  GC_INIT();
  GC_set_toggleref_func(toggle);
  for (GC_ToggleRefStatus last = GC_TOGGLE_REF_DROP; last <= GC_TOGGLE_REF_WEAK; last += 2) {
    strength = GC_TOGGLE_REF_STRONG;
    toggle_calls = 0;
    add_toggle_reference();
    collect();
    CHECK(is_alive(0) && GC_get_toggleref_func() == toggle);
    strength = last;
    collect();
    collect();
    CHECK(!is_alive(0) && toggle_calls == 2);
  }
}

const Case finalizer_cases[] = {CASE(finalizers_that_jump),
                                CASE(finalizers_that_wait_for_unordered_ones),
                                CASE(finalizing_all),
                                CASE(moved_and_long_links),
                                CASE(toggle_references),
                                CASE(finalizers_cause_collections),
                                CASE(ordered_finalizers),
                                CASE(finalizer_cycles),
                                CASE(unordered_finalizers),
                                CASE(finalizers_on_demand),
                                CASE(links),
                                {NULL, NULL}};
