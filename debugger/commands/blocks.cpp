// blocks: any blocks, chosen by type, size and state.
#include "debugger/commands/common/block_list.h"

namespace inspector {

Command blocks_command() {
  return {.name = "blocks",
          .brief = "blocks, chosen by type, size or state",
          .description = "Garbage is listed too, until a collection frees it.",
          .example = "blocks --type Document --sort retained",
          .options = block_list_options(),
          .run = [](Request& request) { return list_blocks(request, {}); }};
}

}  // namespace inspector
