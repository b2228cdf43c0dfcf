// The input's first byte chooses a command. The rest is a snapshot's payload: what is left after
// unpacking and the checksum.
#include "debugger/analysis/session.h"
#include "debugger/snapshot/snapshot.h"
#include "tests/fuzz/fuzz_target.h"

using namespace inspector;

namespace {

std::vector<std::vector<std::string>> commands_for(const Heap& heap) {
  const BlockId count = heap.block_count();
  const std::string first = hex(count == 0 ? 1 : heap.block(0).address);
  const std::string middle = hex(count == 0 ? 1 : heap.block(count / 2).address);
  return {{"stats"},
          {"types"},
          {"top"},
          {"sites"},
          {"blocks"},
          {"retained"},
          {"globals"},
          {"weak"},
          {"associations"},
          {"verify"},
          {"roots", middle},
          {"refs", middle},
          {"block", middle},
          {"cut", middle},
          {"path", first, middle},
          {"snapshot", "/dev/null"},
          {"export", "/dev/null", "--format", "folded"},
          {"export", "/dev/null", "--format", "folded-sites"},
          {"export", "/dev/null", "--format", "heapsnapshot"}};
}

}  // namespace

int try_input(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return kRefused;
  Snapshot snapshot;
  try {
    snapshot = parse_snapshot_payload(std::as_bytes(std::span(data + 1, size - 1)));
  } catch (const Error&) {
    return kRefused;
  }
  run_and_check(std::make_shared<Session>(snapshot.heap, snapshot.names),
                choose_command(commands_for(*snapshot.heap), data[0]));
  return 0;
}
