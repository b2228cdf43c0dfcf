#include "debugger/analysis/program_frame.h"

#include <algorithm>

#include "debugger/naming/sites.h"
#include "debugger/symbols/call_stack.h"
#include "debugger/symbols/generated_code.h"

namespace inspector {

std::optional<ProgramFrame> find_program_frame(Session& session, const Thread& thread) {
  const Symbols& symbols = session.symbols();
  Types types(symbols.modules());
  CodeScopes scopes(symbols.modules(), types);
  CallStack stack(scopes, thread.registers);
  const std::vector<Frame>& frames = stack.frames();
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const Frame& frame = frames[index];
    const ModuleLayout* module = symbols.module_at(frame.instruction());
    if (module == nullptr || is_collector(*module) || module->name.starts_with("libc.so")) continue;
    const std::vector<SourceLocation> calls = written_call_sites(symbols, frame.instruction() + 1);
    const auto own = std::ranges::find_if(calls, is_programs_own);
    if (own == calls.end()) continue;
    const std::uint32_t machine_frame = session.target()
                                            .frame_number(thread.os_id, frame.stack.end)
                                            .value_or(stack.number(index).number);
    ProgramFrame found{machine_frame - static_cast<std::uint32_t>(calls.end() - own - 1), *own};
    if (own == calls.begin()) {
      Sites sites(symbols);
      const std::vector<SourceLocation>& exact = sites[sites.find_call({frame.pc})];
      if (!exact.empty()) found.location = exact.front();
    }
    return found;
  }
  return std::nullopt;
}

}  // namespace inspector
