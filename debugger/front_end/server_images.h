// Finds threads' vector registers in the memory of lldb-server.
//
// The server hands out no AVX-512 registers, but it fetches them: to read any vector register it
// has the kernel fill a buffer with the thread's whole XSAVE image. LLDB started the server, so we
// may read its malloc heap, where each thread has three chunks:
//
//   the thread's object  <-->  its register context  -->  the image
//
// The context points to the image with the `struct iovec` of its request to the kernel.
//
// None of that is an interface. So an image is used only if all these links are there and it agrees
// with every vector register that LLDB shows. A server that is built otherwise yields none.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "debugger/target/target.h"
#include "debugger/target/x86_64/registers.h"

namespace inspector {

class ServerImages {
 public:
  // `heap` is a copy of the server's main malloc heap, which starts at `base`.
  ServerImages(Address base, std::vector<std::byte> heap);

  // Empty unless all the images that could be this thread's are the same.
  std::vector<Register> vector_registers_of(const Thread& thread, const XsaveLayout& layout) const;

 private:
  using Bytes = std::span<const std::byte>;

  Bytes chunk_at(Address address) const;
  void note_images_of(Address context);

  std::vector<std::byte> heap_;
  std::map<Address, Bytes> chunks_;  // By the address that malloc returned.
  std::multimap<std::uint64_t, Bytes> by_thread_;
};

}  // namespace inspector
