// The blocks that a thread has still to scan, while it traces or escapes its local ones.
#pragma once

#include <cstring>

#include "libauto/os/virtual_memory.h"

namespace libauto {

// Words to scan. Their size is a multiple of 8, so bit 0 is free to say "ask for its layout".
struct Work {
  static constexpr std::size_t kHasLayout = 1;

  Address begin;
  std::size_t bytes;
};

class LocalWork {
 public:
  LocalWork() = default;
  LocalWork(const LocalWork&) = delete;
  ~LocalWork() { unmap_memory(mapping_); }

  Work* begin() { return mapping_.size() == 0 ? first_ : pointer_to<Work>(mapping_.begin); }
  Work* end() { return mapping_.size() == 0 ? std::end(first_) : pointer_to<Work>(mapping_.end); }

  // Keeps the contents. False if the system refuses.
  [[gnu::noinline]] bool grow() {
    const std::size_t bytes = 4 * (end() - begin()) * sizeof(Work);
    const Address grown = bytes <= limit_bytes ? resize_mapping(mapping_, bytes) : 0;
    if (grown == 0) return false;
    if (mapping_.size() == 0) std::memcpy(pointer_to(grown), first_, sizeof first_);
    mapping_ = {grown, grown + bytes};
    return true;
  }

  std::size_t limit_bytes = ~std::size_t{0};  // Lowered by tests.

 private:
  Work first_[256];
  Range mapping_;
};

}  // namespace libauto
