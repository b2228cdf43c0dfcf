// The input is a core file.
#include <array>
#include <cstring>

#include "debugger/analysis/session.h"
#include "debugger/target/core_file.h"
#include "tests/fuzz/fuzz_target.h"

using namespace inspector;

int try_input(const std::uint8_t* data, std::size_t size) {
  // /dev/null is not a folder, so no path below it exists. The file names in a core therefore open
  // nothing on this machine.
  const CoreOptions options{.path = "/dev/null/core", .sysroot = "/dev/null/"};
  std::unique_ptr<Target> target;
  try {
    target = open_core_image(std::as_bytes(std::span(data, size)), options);
  } catch (const Error&) {
    return kRefused;
  }
  Address previous_end = 0;
  for (const Region& region : target->regions()) {
    require(!region.range.empty() && region.range.begin >= previous_end, "regions are in order");
    previous_end = region.range.end;
    for (const Address address : {region.range.begin, region.range.end - kWordBytes}) {
      std::array<std::byte, 256> copy;
      const std::size_t count = target->read(address, copy);
      const std::byte* view = target->view({address, address + count});
      require(view == nullptr || std::memcmp(view, copy.data(), count) == 0, "view equals read");
    }
  }
  require(!target->threads().empty(), "a core has a thread");
  // The core holds no heap, but the search for one reads its modules' headers and data.
  run_and_check(std::make_shared<Session>(std::move(target)), {"stats"});
  return 0;
}
