// What a Crystal program's symbols and code tell about its classes and procs.
//
// An instance starts with the id of its class, but no table has those ids. Each is the constant
// that the class's `new` stores, so we look for it there. A release build has inlined those
// methods.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "debugger/runtimes/runtime.h"
#include "debugger/target/x86_64/crystal_code.h"

namespace inspector {
class LoadedModule;
}

namespace inspector::crystal {

struct Class {
  std::string name;
  std::uint64_t bytes = 0;
  bool is_scanned = false;
};

struct Program {
  std::map<std::uint32_t, Class> classes;  // By id.
  // For each class, the classes and modules whose methods it uses.
  std::map<std::string, std::set<std::string>> ancestors;
  // Where each proc is written, by the address of its code: "src/app.cr:33". Stripping a program
  // leaves the procs, but with no place.
  std::unordered_map<Address, std::string> procs;
};

Program read_program(const RuntimeContext& context, LoadedModule& module);

}  // namespace inspector::crystal
