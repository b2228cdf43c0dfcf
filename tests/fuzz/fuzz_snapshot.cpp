// The input is a snapshot's payload: what is left after unpacking and the checksum.
#include "debugger/commands/session.h"
#include "debugger/snapshot/snapshot.h"
#include "tests/fuzz/fuzz_target.h"

using namespace inspector;

int try_input(const std::uint8_t* data, std::size_t size) {
  Snapshot snapshot;
  try {
    snapshot = parse_snapshot_payload(std::as_bytes(std::span(data, size)));
  } catch (const Error&) {
    return kRefused;
  }
  const auto session = std::make_shared<Session>(snapshot.heap, snapshot.names);
  for (const char* command : {"stats", "types", "top", "sites", "blocks"}) {
    run_and_check(session, {command});
  }
  if (const BlockId count = snapshot.heap->block_count()) {
    const std::string address = hex(snapshot.heap->block(count / 2).address);
    for (const char* command : {"roots", "refs", "block", "cut"}) {
      run_and_check(session, {command, address});
      run_and_check(session, {command, address, "--json"});
    }
  }
  return 0;
}
