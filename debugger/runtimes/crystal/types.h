// The layouts of a Crystal program's classes and buffers. Instance variables come from the debug
// info that `--debug` gives. Without that, only the containers' buffers are known.
#pragma once

#include <map>
#include <string>

#include "debugger/runtimes/crystal/program.h"
#include "debugger/symbols/die.h"

namespace inspector {
class DebugInfo;
}

namespace inspector::crystal {

class Types {
 public:
  // `source` may be null.
  Types(Runtime& runtime, DebugInfo* source);

  const ObjectLayout& add_class(const Class& found, const std::set<std::string>& ancestors);
  // Whether `layout` is the buffer of a Hash, whose entries start with a hash and a key.
  static bool is_of_entries(const ObjectLayout& layout);

 private:
  // The layout of what a Pointer(element) leads to.
  const ObjectLayout* buffer_of(const std::string& element, std::optional<Die> described);
  void add_fields(Die type, std::uint64_t offset, const std::string& name, int depth,
                  std::vector<LayoutField>& fields);
  void add_members(Die type, std::uint64_t offset, const std::string& prefix, int depth,
                   std::vector<LayoutField>& fields);
  void add_container_fields(ObjectLayout& layout);

  Runtime& runtime_;
  std::map<std::string, Die, std::less<>> structs_;
  std::map<std::string, const ObjectLayout*> buffers_;
};

}  // namespace inspector::crystal
