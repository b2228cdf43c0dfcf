// The compiled Scheme that Guile has loaded, from .go files or straight from its compiler. Each
// image is an ELF file, all of which lies in the program's memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/runtimes/object_reader.h"
#include "debugger/runtimes/runtime.h"

namespace inspector::guile {

class Images {
 public:
  // `library` is where libguile lies. One of its variables points to the table of images.
  Images(const RuntimeContext& context, ObjectReader& memory, AddressRange library);
  ~Images();

  bool empty() const { return images_.empty(); }
  bool contains(Address address) const;

  // The procedure that has this bytecode, and the line. What is not known is empty.
  SourceLocation locate(Address code);
  // Which slots of a frame hold live values while it waits for the call that returns to `code`.
  // Nothing if they cannot be told, because the image cannot be read.
  std::optional<std::vector<bool>> live_slots(Address code, std::uint64_t count);
  // The variable in a slot of that frame; empty unless there is just one that it can be.
  std::string variable_name(Address code, std::uint64_t slot);

 private:
  struct Contents;
  struct Image {
    AddressRange range;
    Address frame_maps = 0;
    std::shared_ptr<Contents> contents;  // Read when first needed.
  };

  void read_table(AddressRange table);
  // Null if no image has this code, or if that image cannot be read.
  Contents* contents_at(Address code);

  const Target& target_;
  ObjectReader& memory_;
  std::vector<Image> images_;  // By address.
};

}  // namespace inspector::guile
