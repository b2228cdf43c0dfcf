#include "debugger/front_end/true_registers.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "debugger/target/attached_process.h"
#include "debugger/target/elf_image.h"
#include "debugger/target/local_process.h"
#include "debugger/target/registers.h"

namespace inspector {
namespace {

pid_t status_number(pid_t id, const std::string& field) {
  return std::atoi(read_status_field(id, field).c_str());
}

// "xmm3" and "zmm3" are one register at two widths.
bool is_same_register(const Register& a, const Register& b) {
  const auto is_vector = [](const Register& one) { return one.name.find("mm") == 1; };
  return is_vector(a) && is_vector(b) ? a.name.substr(1) == b.name.substr(1) : a.name == b.name;
}

const Register* find_same(const std::vector<Register>& registers, const Register& wanted) {
  const auto found = std::find_if(registers.begin(), registers.end(), [&](const Register& one) {
    return is_same_register(one, wanted);
  });
  return found == registers.end() ? nullptr : &*found;
}

// Whether `image` has each vector register that the debugger shows, with that value.
bool bears_out(const std::vector<Register>& image, const std::vector<Register>& shown) {
  std::size_t compared = 0;
  for (const Register& one : shown) {
    if (one.name.find("mm") != 1) continue;
    const Register* whole = find_same(image, one);
    if (whole == nullptr || whole->words.size() < one.words.size() ||
        !std::equal(one.words.begin(), one.words.end(), whole->words.begin())) {
      return false;
    }
    ++compared;
  }
  return compared != 0;
}

// lldb-server hands out no AVX-512 registers, but it fetches them: to read any vector register it
// has the kernel fill a buffer with the thread's whole XSAVE image. It keeps one buffer for each
// thread, in an object that also has the `struct iovec` of that request, and a pointer to the
// thread's own object. LLDB started the server, so we may read its malloc heap and find those.
//
// None of that is an interface. So an image is used only if it agrees with every vector register
// that LLDB shows, and a server that is built otherwise simply yields none.
class ServerImages {
 public:
  explicit ServerImages(pid_t server) {
    const LocalProcess process(server);
    for (const Region& region : process.regions()) {
      if (region.name != "[heap]") continue;
      if (heap_.empty()) base_ = region.range.begin;
      heap_.resize(region.range.end - base_);
    }
    heap_.resize(process.read(base_, heap_));
    // Each chunk of the heap starts with a spare word and its size, whose low bits are flags.
    for (std::size_t at = 0; const auto header = value_at<std::uint64_t>(heap_, at + kWordBytes);) {
      const auto chunk = clamp_bytes(heap_, at, *header & ~std::uint64_t{7});
      if (chunk.empty()) break;
      if (chunk.size() <= kMostObjectBytes) note_image_of(chunk);
      at += chunk.size();
    }
  }

  // Empty unless all the images that could be this thread's are the same.
  std::vector<Register> vector_registers_of(const Thread& thread) const {
    std::vector<Register> agreed;
    const auto [first, last] = by_thread_.equal_range(thread.os_id);
    for (auto entry = first; entry != last; ++entry) {
      std::vector<Register> registers;
      append_vector_registers(entry->second, XsaveLayout::of_this_machine(), registers);
      if (!bears_out(registers, thread.registers)) continue;
      if (!agreed.empty() && !have_same_values(agreed, registers)) return {};
      agreed = std::move(registers);
    }
    return agreed;
  }

 private:
  static constexpr std::size_t kSmallestImageBytes = 832;  // With AVX.
  static constexpr std::size_t kLargestImageBytes = 64 << 10;
  static constexpr std::size_t kMostObjectBytes = 4096;
  // A thread's object starts with its vtable, its process and its id.
  static constexpr std::size_t kThreadIdOffset = 2 * kWordBytes;

  void note_image_of(std::span<const std::byte> object) {
    for (std::size_t at = 0; const auto request = value_at<iovec>(object, at); at += kWordBytes) {
      if (request->iov_len < kSmallestImageBytes || request->iov_len > kLargestImageBytes) continue;
      const auto image = clamp_bytes(heap_, reinterpret_cast<Address>(request->iov_base) - base_,
                                     request->iov_len);
      if (image.size() != request->iov_len) continue;
      for (std::size_t i = 0; const auto thread = value_at<Address>(object, i); i += kWordBytes) {
        const auto id = value_at<std::uint64_t>(heap_, *thread + kThreadIdOffset - base_);
        if (id) by_thread_.emplace(*id, image);
      }
    }
  }

  Address base_ = 0;
  std::vector<std::byte> heap_;
  std::multimap<std::uint64_t, std::span<const std::byte>> by_thread_;
};

bool take_from_server(const ServerImages& images, Thread& thread) {
  const std::vector<Register> vectors = images.vector_registers_of(thread);
  std::erase_if(thread.registers, [&](const Register& one) { return find_same(vectors, one); });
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
  // GDB runs its commands on the thread that traces.
  if (std::all_of(threads.begin(), threads.end(), take_registers_from_kernel)) return true;
  const pid_t tracer = tracer_from_here(static_cast<pid_t>(threads.front().os_id));
  if (tracer == 0 || !read_status_field(tracer, "Name").starts_with("lldb-server")) return false;
  bool has_all = true;
  try {
    const ServerImages images(tracer);
    for (Thread& thread : threads) has_all &= take_from_server(images, thread);
  } catch (const Error&) {
    return false;  // The server's memory may not be read.
  }
  return has_all;
}

}  // namespace inspector
