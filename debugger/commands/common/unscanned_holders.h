// The pointers to a doomed block that the collector will not see, each named and with its cure.
#pragma once

#include "debugger/commands/common/unscanned_search.h"
#include "debugger/render/diagram.h"

namespace inspector {

struct UnscannedHolder {
  UnscannedPlace place = UnscannedPlace::kMalloc;
  Address slot = 0;
  Address value = 0;
  RootName name;                     // Outside the heap.
  std::optional<BlockLabel> holder;  // Inside it.
  Text description;
  std::string fix;
  ExplainedPath path;  // From the block that it points to.
};

struct UnscannedHolders {
  std::uint64_t count = 0;
  std::vector<UnscannedHolder> listed;  // Those with a name first, then the nearest.

  // `max_lines` is a soft limit: the first holder is always written.
  void write_text(TextWriter& text, std::size_t max_lines) const;
  void write_fields(JsonWriter& json) const;
  void draw(Diagram& diagram) const;
};

// `search` found no root.
UnscannedHolders find_unscanned_holders(View& view, const RootSearch& search, std::size_t most,
                                        const PathLimits& limits);

}  // namespace inspector
