/* Gives each register, and the red zone, to a thread that keeps the only pointer to a block there.
   It stops once in a collection's pause, and once after it; it aborts if a block was freed. */
#define _GNU_SOURCE
#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

enum Needs { kBaseline, kAvx, kAvx512 };

struct Holder {
  const char* name; /* "rbx", "ymm3_2" for lane 2, "red_zone". */
  void (*hold)(uintptr_t hidden);
  long needs;
};

int holding_count;
extern const struct Holder holders[];

/* Each function wipes the general registers, moves ~rdi to its place, and never returns. A system
   call would overwrite rax, rcx and r11, so those three spin. */
__asm__(
    ".pushsection .data\n"
    ".balign 8\n"
    "holders:\n"
    ".popsection\n"
    ".macro begin_holder name, needs\n"
    ".pushsection .rodata\n"
    "name_\\name: .asciz \"\\name\"\n"
    ".popsection\n"
    ".pushsection .data\n"
    ".quad name_\\name, hold_\\name, \\needs\n"
    ".popsection\n"
    ".pushsection .text\n"
    "hold_\\name:\n"
    ".irp r,rax,rbx,rcx,rdx,rsi,rbp,r8,r9,r10,r11,r12,r13,r14,r15\n"
    "xor %\\r, %\\r\n"
    ".endr\n"
    "not %rdi\n"
    ".endm\n"
    ".macro end_holder spins=0\n"
    "lock incl holding_count(%rip)\n"
    "1:\n"
    ".if \\spins\n"
    "pause\n"
    ".else\n"
    "mov $34, %eax\n"
    "syscall\n"
    ".endif\n"
    "jmp 1b\n"
    ".popsection\n"
    ".endm\n"
    ".macro general name, spins\n"
    "begin_holder \\name, 0\n"
    "xchg %rdi, %\\name\n"
    "end_holder \\spins\n"
    ".endm\n"
    ".macro vector prefix, number, lane, load, needs\n"
    "begin_holder \\prefix\\number\\()_\\lane, \\needs\n"
    "mov %rdi, -64+8*\\lane(%rsp)\n"
    "\\load -64(%rsp), %\\prefix\\number\n"
    "xor %edi, %edi\n"
    "mov %rdi, -64+8*\\lane(%rsp)\n"
    "end_holder\n"
    ".endm\n"

    ".irp r,rax,rcx,r11\n general \\r, 1\n .endr\n"
    ".irp r,rbx,rdx,rsi,rdi,rbp,r8,r9,r10,r12,r13,r14,r15\n general \\r, 0\n .endr\n"
    ".irp n,0,2,4,6,8,10,12,14\n"
    "vector xmm, \\n, 0, movdqu, 0\n"
    "vector ymm, \\n, 3, vmovdqu, 1\n"
    ".endr\n"
    ".irp n,1,3,5,7,9,11,13,15\n"
    "vector xmm, \\n, 1, movdqu, 0\n"
    "vector ymm, \\n, 2, vmovdqu, 1\n"
    ".endr\n"
    ".irp n,0,5,10,15\n vector zmm, \\n, 7, vmovdqu64, 2\n .endr\n"
    ".irp n,16,18,20,22,24,26,28,30\n vector zmm, \\n, 0, vmovdqu64, 2\n .endr\n"
    ".irp n,17,19,21,23,25,27,29,31\n vector zmm, \\n, 5, vmovdqu64, 2\n .endr\n"
    ".irp n,0,7\n vector k, \\n, 0, kmovq, 2\n .endr\n"
    "begin_holder red_zone, 0\n"
    "mov %rdi, -128(%rsp)\n"
    "xor %edi, %edi\n"
    "end_holder\n"
    "begin_holder below_red_zone, 0\n"
    "mov %rdi, -8192(%rsp)\n"
    "xor %edi, %edi\n"
    "end_holder\n"
    ".pushsection .data\n"
    ".quad 0, 0, 0\n"
    ".popsection\n");

static auto_zone_t* zone;
static uintptr_t hidden_blocks[128];
static volatile int wants_stop_in_pause;

static int is_possible(const struct Holder* holder) {
  return holder->needs == kBaseline || (holder->needs == kAvx ? __builtin_cpu_supports("avx")
                                                              : __builtin_cpu_supports("avx512bw"));
}

static void* hold(void* argument) {
  const struct Holder* holder = argument;
  char name[64];
  snprintf(name, sizeof name, "thread_%s", holder->name);
  tell(name, (void*)(uintptr_t)gettid());
  pthread_setname_np(pthread_self(), "holder");
  auto_zone_register_thread(zone);
  scrub_stack();
  holder->hold(hidden_blocks[holder - holders]);
  return NULL;
}

__attribute__((noinline)) static void hand_out_blocks(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  /* Starting a thread copies the vector registers, so no pointer may be in them by then. */
  for (const struct Holder* holder = holders; holder->name != NULL; ++holder) {
    if (!is_possible(holder)) continue;
    void* block = auto_zone_allocate_object(zone, 48, AUTO_MEMORY_SCANNED, false, true);
    hidden_blocks[holder - holders] = hide(block);
    tell(holder->name, block);
  }
  scrub_stack();
  int started = 0;
  /* We start the threads in reverse order, so that the three that spin start last. */
  for (int index = 127; index >= 0; --index) {
    if (hidden_blocks[index] == 0) continue;
    pthread_t thread;
    if (pthread_create(&thread, &attributes, hold, (void*)&holders[index]) != 0) abort();
    ++started;
  }
  while (__atomic_load_n(&holding_count, __ATOMIC_SEQ_CST) < started) usleep(1000);
}

__attribute__((noinline)) static void check_survivors(void) {
  for (const struct Holder* holder = holders; holder->name != NULL; ++holder) {
    if (!is_possible(holder)) continue;
    const int survived = auto_zone_is_valid_pointer(zone, unhide(hidden_blocks[holder - holders]));
    if (!survived == (strcmp(holder->name, "below_red_zone") == 0)) continue;
    fprintf(stderr, "the block in %s %s\n", holder->name, survived ? "survived" : "was freed");
    abort();
  }
}

/* A thread blocks every signal until it has left the collector's handler. */
static int is_in_handler(const char* task) {
  char path[300], line[128];
  snprintf(path, sizeof path, "/proc/self/task/%s/status", task);
  FILE* status = fopen(path, "r");
  if (status == NULL) return 0;
  int is_ours = 0, blocks_signals = 0;
  while (fgets(line, sizeof line, status) != NULL) {
    is_ours |= strcmp(line, "Name:\tholder\n") == 0;
    blocks_signals |= strncmp(line, "SigBlk:", 7) == 0 && strtoull(line + 7, NULL, 16) != 0;
  }
  fclose(status);
  return is_ours && blocks_signals;
}

static void wait_until_all_resumed(void) {
  DIR* tasks = opendir("/proc/self/task");
  for (const struct dirent* task; (task = readdir(tasks)) != NULL;) {
    while (is_in_handler(task->d_name)) usleep(1000);
  }
  closedir(tasks);
}

static const unsigned char* stop_in_pause(auto_zone_t* asked, void* object) {
  (void)asked, (void)object;
  if (__atomic_exchange_n(&wants_stop_in_pause, 0, __ATOMIC_SEQ_CST)) stop_here();
  return NULL;
}

int main(void) {
  zone = auto_zone_create_with_flags("app", AUTO_ZONE_PLAIN_STORES);
  auto_collection_parameters(zone)->layout_for_address = stop_in_pause;
  *(void**)auto_zone_allocate_object(zone, 16, AUTO_OBJECT_SCANNED, true, true) = &zone;
  hand_out_blocks();
  scrub_stack();
  wants_stop_in_pause = 1;
  auto_collect(zone, AUTO_COLLECT_EXHAUSTIVE_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  check_survivors();
  wait_until_all_resumed();
  scrub_stack();
  stop_here();
  return 0;
}
