// Boxes and arrows for Graphviz: as DOT text, or as an SVG file made by its dot program.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "debugger/render/explained_path.h"

namespace inspector {

enum class NodeRole : std::uint8_t { kBlock, kRoot, kDoubtfulRoot, kTarget, kSummary };

class Diagram {
 public:
  // `key` identifies a node; one that is added again stays as it was. The first line is its title.
  void add_node(const std::string& key, NodeRole role, const std::vector<std::string>& lines);
  void add_root(const std::string& key, const RootLabel& root);
  void add_edge(const std::string& from, const std::string& to, const std::string& label,
                bool dashed = false);
  // The same with the label set into the line, so that no other line can cross it.
  void add_edge_through_label(const std::string& from, const std::string& to,
                              const std::vector<std::string>& lines, bool dashed);
  // Paths that share blocks share nodes. Returns the key of the last block's node.
  std::string add_path(const ExplainedPath& path, const std::string& target_note = {});

  std::string dot() const;
  // Throws Error if Graphviz is missing or fails; an existing file is then left alone.
  void write_svg(const std::string& file) const;

 private:
  std::size_t number_of(const std::string& key);

  std::map<std::string, std::size_t> numbers_;
  std::set<std::string> declared_;  // Nodes by key, and edges by their text.
  std::string body_;
};

}  // namespace inspector
