// The helpers meant for a debugger's `call`. Those that print run the command of the same purpose.
#include <unistd.h>

#include <cstdio>

#include "auto_gdb_interface.h"
#include "debugger/commands/run_command.h"
#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/in_process/entry.h"
#include "debugger/support/write_all.h"

namespace inspector {
namespace {

void print(std::string_view text) {
  // What the program has printed comes first, unless a thread that cannot run has the stream.
  if (ftrylockfile(stdout) == 0) {
    std::fflush(stdout);
    funlockfile(stdout);
  }
  write_all(STDOUT_FILENO, text);
}

void print_command(const char* call, const Caller& caller, const char* command,
                   std::optional<Address> address, auto_zone_t* zone) {
  answer_or_complain(call, [&] {
    std::shared_ptr<Session> session = freeze_this_process(caller);
    std::vector<std::string> words{command};
    if (address) words.push_back(hex(*address));
    if (zone != nullptr)
      words.insert(words.end(),
                   {"--zone", std::to_string(zone_index(libauto_heap_of(*session), zone))});
    const CommandOutput output =
        run_command({.prefix = "gc", .session = [&] { return session; }}, words);
    session.reset();
    print(output.text);
    if (output.status == Status::kCouldNotAnswer) throw Error(output.error);
  });
}

}  // namespace

extern "C" void refs_body(const Caller* caller, void* address) {
  print_command("gdb_refs", *caller, "refs", address_of(address), nullptr);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(gdb_refs, refs_body);

extern "C" void roots_body(const Caller* caller, void* address) {
  print_command("gdb_roots", *caller, "roots", address_of(address), nullptr);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(gdb_roots, roots_body);

extern "C" void retained_body(const Caller* caller, auto_zone_t* zone) {
  print_command("gdb_print_retained_blocks", *caller, "retained", {}, zone);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(gdb_print_retained_blocks, retained_body);

extern "C" void new_body(const Caller* caller, auto_zone_t* zone) {
  print_command("gdb_print_new_blocks", *caller, "new", {}, zone);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(gdb_print_new_blocks, new_body);

extern "C" void large_body(const Caller* caller, auto_zone_t* zone) {
  print_command("gdb_print_large_blocks", *caller, "large", {}, zone);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(gdb_print_large_blocks, large_body);

extern "C" void threads_body(const Caller* caller) {
  print_command("auto_print_registered_threads", *caller, "threads", {}, nullptr);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_print_registered_threads, threads_body);

extern "C" bool is_local_body(const Caller* caller, void* address) {
  bool is_local = false;
  answer_or_complain("gdb_is_local", [&] {
    const std::shared_ptr<Session> session = freeze_this_process(*caller);
    const BlockId block = session->heap().find(address_of(address));
    is_local = block != kNoBlock && session->heap().block(block).local_to != 0;
  });
  return is_local;
}
LIBAUTO_ENTRY_SAVING_REGISTERS(gdb_is_local, is_local_body);

extern "C" bool is_root_body(const Caller* caller, auto_zone_t* zone, void* slot) {
  bool is_root = false;
  answer_or_complain("gdb_is_root", [&] {
    const std::shared_ptr<Session> session = freeze_this_process(*caller);
    for (const auto_heap::ZoneTables& tables : libauto_heap_of(*session).collector().zones()) {
      if (zone != nullptr && tables.address != address_of(zone)) continue;
      for (const auto& root : tables.roots) is_root |= root.slot == address_of(slot);
    }
  });
  return is_root;
}
LIBAUTO_ENTRY_SAVING_REGISTERS(gdb_is_root, is_root_body);

}  // namespace inspector
