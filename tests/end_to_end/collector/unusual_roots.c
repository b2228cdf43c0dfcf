/* Keeps blocks where few programs do. The first argument chooses where. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

static auto_zone_t *plain, *barriered;

__attribute__((noinline)) static void* new_block(auto_zone_t* zone, const char* name) {
  void* block = auto_zone_allocate_object(zone, 32, AUTO_MEMORY_SCANNED, false, true);
  tell(name, block);
  return block;
}

__attribute__((noinline)) static void stop_before_and_after_collecting(void) {
  scrub_stack();
  stop_here();
  auto_collect(plain, AUTO_COLLECT_EXHAUSTIVE_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  auto_collect(barriered, AUTO_COLLECT_EXHAUSTIVE_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  scrub_stack();
  stop_here();
}

__attribute__((noinline)) static void fill(void* volatile* slot) {
  *slot = new_block(plain, "held");
}

/* AddressSanitizer moves a variable whose address is taken to its fake stack. */
__attribute__((noinline)) static void in_a_variable(void) {
  void* volatile variable = NULL;
  fill(&variable);
  tell("variable", (void*)&variable);
  tell("frame", __builtin_frame_address(0));
  stop_before_and_after_collecting();
}

__attribute__((noinline)) static void hand_to(void* library) {
  void (*hold)(auto_zone_t*, void* const*) = NULL;
  *(void**)&hold = dlsym(library, "plugin_hold");
  void* const blocks[] = {new_block(plain, "global"), new_block(plain, "thread_storage"),
                          new_block(barriered, "registered"), new_block(barriered, "association")};
  hold(barriered, blocks);
}

static void in_a_library(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  if (library == NULL) abort();
  hand_to(library);
  stop_before_and_after_collecting();
  dlclose(library);
  stop_before_and_after_collecting();
}

__attribute__((noinline)) static void fill_slots_of(void* library) {
  *(void**)dlsym(library, "slots_global") = new_block(plain, "global");
  *(void**)dlsym(library, "slots_thread_variable") = new_block(plain, "thread_storage");
}

static void in_another_namespace(const char* path) {
  void* library = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
  if (library == NULL) abort();
  fill_slots_of(library);
  stop_before_and_after_collecting();
  dlclose(library);
  stop_before_and_after_collecting();
}

/* Takes the hidden addresses of two blocks, and leaves them only in the buffer's rbx and rbp. */
void save_in_jump_buffer(jmp_buf buffer, uintptr_t for_rbx, uintptr_t for_rbp);
__asm__(
    ".pushsection .text\n"
    "save_in_jump_buffer:\n"
    "push %rbx; push %rbp; push %rbp\n"
    "mov %rsi, %rbx; not %rbx; mov %rdx, %rbp; not %rbp\n"
    "call _setjmp@PLT\n"
    "pop %rbp; pop %rbp; pop %rbx; ret\n"
    ".popsection");

__attribute__((noinline)) static void in_a_jump_buffer(void) {
  static jmp_buf buffer;
  save_in_jump_buffer(buffer, hide(new_block(plain, "held")), hide(new_block(plain, "mangled")));
}

/* The loader makes this read-only once it has relocated it. */
static void* const relocated[] = {&plain};

__attribute__((noinline)) static void in_relocated_data(void) {
  void* const* volatile slot = relocated;
  if (mprotect((void*)((uintptr_t)slot & ~4095UL), 4096, PROT_READ | PROT_WRITE) != 0) abort();
  fill((void* volatile*)slot);
}

static void on_an_unregistered_stack(void) {
  static ucontext_t fiber, thread;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = calloc(1, 256 << 10), .ss_size = 256 << 10};
  fiber.uc_link = &thread;
  makecontext(&fiber, in_a_variable, 0);
  swapcontext(&thread, &fiber);
}

static void* volatile taken_by_handler;

static void take_and_stop(int signal_number) {
  (void)signal_number;
  void* volatile block = taken_by_handler;
  taken_by_handler = NULL;
  stop_here();
  taken_by_handler = block;
}

/* Raises a fault inside a collection. A fault's signal is not held off, so the handler runs while
   the thread's roots are still those that it had when it called the collector. */
static const unsigned char* interrupt(auto_zone_t* zone, void* object) {
  (void)zone, (void)object;
  raise(SIGFPE);
  return NULL;
}

static void in_a_handler_inside_a_collection(void) {
  signal(SIGFPE, take_and_stop);
  fill(&taken_by_handler);
  auto_zone_allocate_object(plain, 32, AUTO_OBJECT_SCANNED, true, true);
  auto_collection_parameters(plain)->layout_for_address = interrupt;
  scrub_stack();
  auto_collect(plain, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
}

/* What the Boehm drop-in's GC_register_finalizer calls. */
void auto_private_set_finalizer(auto_zone_t* zone, void* block, void (*function)(void*, void*),
                                void* data, uint32_t order, void* old_function, void** old_data);

static void do_nothing(void* block, void* data) { (void)block, (void)data; }

__attribute__((noinline)) static void as_a_dying_blocks_finalizer_data(void) {
  auto_private_set_finalizer(plain, new_block(plain, "dying"), do_nothing, new_block(plain, "held"),
                             0, NULL, NULL);
}

__attribute__((noinline)) static void drop_a_block(void) { new_block(plain, "dropped"); }

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  plain = auto_zone_create_with_flags("plain", AUTO_ZONE_PLAIN_STORES);
  barriered = auto_zone_create("barriered");
  drop_a_block();
  scrub_stack();
  if (strcmp(argv[1], "variable") == 0) in_a_variable();
  if (strcmp(argv[1], "fiber") == 0) on_an_unregistered_stack();
  if (strcmp(argv[1], "handler") == 0) in_a_handler_inside_a_collection();
  if (strcmp(argv[1], "finalizer") == 0) {
    as_a_dying_blocks_finalizer_data();
    stop_before_and_after_collecting();
  }
  if (strcmp(argv[1], "jump_buffer") == 0) in_a_jump_buffer();
  if (strcmp(argv[1], "relocated") == 0) in_relocated_data();
  if (strcmp(argv[1], "jump_buffer") == 0 || strcmp(argv[1], "relocated") == 0) {
    stop_before_and_after_collecting();
  }
  if (strcmp(argv[1], "namespace") == 0) in_another_namespace(argv[2]);
  if (strcmp(argv[1], "library") == 0) in_a_library(argv[2]);
  return 0;
}
