#include "debugger/front_end/true_registers.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "debugger/front_end/server_images.h"
#include "debugger/target/local_process.h"
#include "debugger/target/x86_64/registers.h"

namespace inspector {
namespace {

pid_t status_number(pid_t id, const std::string& field) {
  return std::atoi(read_status_field(id, field).c_str());
}

ServerImages read_images_of(pid_t server) {
  const LocalProcess process(server);
  Address base = 0;
  std::vector<std::byte> heap;
  for (const Region& region : process.regions()) {
    if (region.name != "[heap]") continue;
    if (heap.empty()) base = region.range.begin;
    heap.resize(region.range.end - base);
  }
  heap.resize(process.read(base, heap));
  return {base, std::move(heap)};
}

bool take_from_server(const ServerImages& images, Thread& thread) {
  const std::vector<Register> vectors =
      images.vector_registers_of(thread, XsaveLayout::of_this_machine());
  std::erase_if(thread.registers,
                [&](const Register& one) { return find_same_register(vectors, one); });
  thread.registers.insert(thread.registers.end(), vectors.begin(), vectors.end());
  return !vectors.empty();
}

}  // namespace

pid_t tracer_from_here(pid_t id) {
  const pid_t tracer = status_number(id, "TracerPid");
  if (tracer == 0) return 0;
  const bool is_ours =
      status_number(tracer, "Tgid") == getpid() || status_number(tracer, "PPid") == getpid();
  return is_ours ? tracer : 0;
}

bool take_registers_from_kernel(Thread& thread) {
  std::vector<Register> registers = read_traced_registers(static_cast<pid_t>(thread.os_id));
  if (registers.empty()) return false;
  thread.registers = std::move(registers);
  return true;
}

bool take_true_registers(std::vector<Thread>& threads) {
  // GDB runs its commands on the thread that traces the program, so there we can ask the kernel.
  if (std::ranges::all_of(threads, take_registers_from_kernel)) return true;
  const pid_t tracer = tracer_from_here(static_cast<pid_t>(threads.front().os_id));
  if (tracer == 0 || !read_status_field(tracer, "Name").starts_with("lldb-server")) return false;
  bool has_all = true;
  try {
    const ServerImages images = read_images_of(tracer);
    for (Thread& thread : threads) has_all &= take_from_server(images, thread);
  } catch (const Error&) {
    return false;  // The server's memory may not be read.
  }
  return has_all;
}

}  // namespace inspector
