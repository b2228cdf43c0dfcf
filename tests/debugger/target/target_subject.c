/* A process with known bytes in known places. It prints "ready" and the addresses, and then answers
   each byte of input with the number of SIGRTMIN signals that it has had. Arguments: "churn" keeps
   starting threads, "orphan" ends the main thread, "private" forbids tracing. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This constant is in the code section, which no core keeps, so it must be read from the file. */
__asm__(".pushsection .text\ng_constant: .ascii \"in the file only\"\n.popsection");
extern const char g_constant[] __attribute__((visibility("hidden")));
static volatile uint64_t g_changed = 1;
static __thread uint64_t t_value;
static atomic_int g_signals;
static volatile int g_holding;
static uint64_t* volatile g_thread_value;

static void count_signal(int signal) {
  (void)signal;
  ++g_signals;
}

static void* hold_registers(void* unused) {
  static const uint64_t kWords[4] = {0xa0, 0xa1, 0xa2, 0xa3};
  pthread_setname_np(pthread_self(), "odd ) name");
  setpriority(PRIO_PROCESS, (id_t)gettid(), 19);
  t_value = 0x715;
  g_thread_value = &t_value;
  __asm__ volatile(
      "mov $0x1234, %%r13\n"
      "movdqu (%1), %%xmm9\n"
      "test %2, %2; jz 1f\n"
      "vmovdqu (%1), %%ymm9\n"
      "1: movl $1, %0\n"
      "2: mov %3, %%eax; syscall; jmp 2b"
      : "=m"(g_holding)
      : "r"(kWords), "r"(__builtin_cpu_supports("avx")), "i"(SYS_pause)
      : "rax", "rcx", "r11", "r13", "xmm9", "memory");
  return unused;
}

static void* do_nothing(void* unused) { return unused; }

static void* churn(void* unused) {
  pthread_t thread;
  while (pthread_create(&thread, NULL, do_nothing, NULL) == 0) pthread_join(thread, NULL);
  return unused;
}

static void* answer(void* unused) {
  char byte;
  while (read(0, &byte, 1) == 1) dprintf(1, "%d\n", (int)g_signals);
  _exit(0);
  return unused;
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (strcmp(mode, "private") == 0) prctl(PR_SET_DUMPABLE, 0);
  pthread_t thread;
  sigset_t counted;
  sigemptyset(&counted);
  sigaddset(&counted, SIGRTMIN);
  signal(SIGRTMIN, count_signal);
  pthread_sigmask(SIG_BLOCK, &counted, NULL);
  pthread_create(&thread, NULL, hold_registers, NULL);
  if (strcmp(mode, "churn") == 0) pthread_create(&thread, NULL, churn, NULL);
  pthread_sigmask(SIG_UNBLOCK, &counted, NULL);
  while (!g_holding) usleep(1000);
  g_changed = 0xc0ffee;

  char* pages = mmap(NULL, 3 << 12, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* untouched = pages + 4096;
  mprotect(untouched, 4096, PROT_READ | PROT_WRITE);
  /* Maps the program's own file, as a symbolizer would. That must not count as a second module. */
  (void)mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);

  dprintf(1, "ready %p %p %p %p\n", (const void*)g_constant, (void*)&g_changed,
          (void*)g_thread_value, (void*)untouched);
  if (strcmp(mode, "orphan") != 0) answer(NULL);
  pthread_create(&thread, NULL, answer, NULL);
  pthread_exit(NULL);
}
