// The viewers scan this format as text: keys must come in this order, counts before what they
// count, and every number must fit 32 bits. Garbage is left out, since viewers would hang it from
// the root.
#include "debugger/export/heapsnapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>

#include "debugger/analysis/block_groups.h"
#include "debugger/graph/spread.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/labels.h"

namespace inspector {
namespace {

constexpr std::string_view kMeta =
    R"({"node_fields":["type","name","id","self_size","edge_count","trace_node_id","detachedness"],)"
    R"("node_types":[["hidden","array","string","object","code","closure","regexp","number",)"
    R"("native","synthetic","concatenated string","sliced string","symbol","bigint",)"
    R"("object shape","wasm object"],"string","number","number","number","number","number"],)"
    R"("edge_fields":["type","name_or_index","to_node"],)"
    R"("edge_types":[["context","element","property","internal","hidden","shortcut","weak"],)"
    R"("string_or_number","node"],)"
    R"("trace_function_info_fields":["function_id","name","script_name","script_id","line",)"
    R"("column"],"trace_node_fields":["id","function_info_index","count","size","children"],)"
    R"("sample_fields":["timestamp_us","last_assigned_id"],)"
    R"("location_fields":["object_index","script_id","line","column"]})";

constexpr std::uint64_t kNodeFields = 7;
constexpr std::uint64_t kObjectNode = 3;
constexpr std::uint64_t kNativeNode = 8;
constexpr std::uint64_t kSyntheticNode = 9;
constexpr std::uint64_t kElementEdge = 1;
constexpr std::uint64_t kPropertyEdge = 2;
constexpr std::uint64_t kWeakEdge = 6;
constexpr std::uint64_t kLargestNumber = 0xffff'ffff;

// The nodes before the blocks: the root, "(GC roots)", then one for each RootKind.
constexpr std::array kRootKinds = {"(Globals)",        "(Stacks)",   "(Registers)",
                                   "(Thread storage)", "(Retained)", "(Associations)",
                                   "(Finalizers)"};
constexpr std::uint64_t kFirstKindNode = 2;
constexpr std::uint64_t kFirstBlockNode = kFirstKindNode + kRootKinds.size();

// Viewers compare snapshots by id, so ids come from addresses. Those within 32 GiB never collide.
class NodeIds {
 public:
  static std::uint64_t of_synthetic(std::uint64_t node) { return node * 2 + 1; }

  std::uint64_t of_block(Address address) {
    auto number = static_cast<std::uint32_t>(address / 16 % kNumbers);
    while (!taken_.insert(number)) number = next_spare_++;
    return of_synthetic(kFirstBlockNode + number);
  }

 private:
  static constexpr std::uint32_t kNumbers = (1U << 31) - kFirstBlockNode;
  BlockSet taken_{kNumbers};
  std::uint32_t next_spare_ = 0;
};

// Names that make a viewer take a block for a JavaScript object or a DOM node.
bool is_special(std::string_view name) {
  return name == "Object" || name == "Array" || name.starts_with('<') ||
         name.starts_with("Detached ") || name.starts_with("Object(");
}

std::optional<std::uint32_t> element_index(const SlotLabel& slot, std::uint64_t holder_size) {
  constexpr std::uint64_t kLargestLikelyStruct = 256;
  const std::string& field = slot.name.field;
  if (slot.kind == ReferenceKind::kAssociation) return std::nullopt;
  if (field.empty() && holder_size > kLargestLikelyStruct) return slot.offset / kWordBytes;
  if (!field.starts_with('[')) return std::nullopt;
  std::uint32_t index = 0;
  const char* last = &field.back();
  const auto [end, error] = std::from_chars(field.data() + 1, last + 1, index);
  return error == std::errc() && end == last ? std::optional(index) : std::nullopt;
}

// The reachable blocks, the malloc memory that only blocks own, and the chunks that lead to either.
BlockSet choose_nodes(View& view) {
  const Heap& heap = view.heap();
  BlockSet chosen(heap.block_count());
  FlatArray<BlockId> queue;
  for_each_size(heap, view.progress(), [&](BlockId node, std::uint64_t size) {
    if (size != 0 && view.reachability().reachable(node) && chosen.insert(node))
      queue.push_back(node);
  });
  if (heap.first_chunk() == heap.block_count()) return chosen;
  spread(view.graph().reverse(view.progress()), queue, 0, chosen, view.progress());
  for (const BlockId node : queue) {
    if (!view.reachability().reachable(node)) chosen.erase(node);
  }
  return chosen;
}

class Exporter {
 public:
  Exporter(OutputFile& file, View& view)
      : file_(file),
        session_(view.session()),
        heap_(view.heap()),
        exported_(choose_nodes(view)),
        progress_(view.progress()),
        strings_(session_),
        node_of_(heap_.block_count()),
        edge_count_of_(heap_.block_count()) {
    for (const Root& root : view.graph().roots()) {
      if (!exported_.contains(root.block)) continue;
      roots_by_kind_.at(static_cast<std::size_t>(root.kind)).push_back(&root);
    }
  }

  std::vector<std::string> write() {
    std::uint64_t nodes = kFirstBlockNode;
    std::uint64_t edges = 1 + kRootKinds.size();
    for (const auto& roots : roots_by_kind_) edges += roots.size();
    for_each_block("counting", [&](BlockId block) {
      node_of_[block] = static_cast<std::uint32_t>(nodes++);
      edges += edge_count_of_[block] = static_cast<std::uint32_t>(edges_from(block).size());
    });
    if (nodes * kNodeFields > kLargestNumber || edges * 3 > kLargestNumber) {
      throw Error("the heap is too large for a .heapsnapshot; export folded stacks instead");
    }

    file_.write(fmt::format(
        R"({{"snapshot":{{"meta":{},"node_count":{},"edge_count":{},"trace_function_count":0}},)",
        kMeta, nodes, edges));
    write_nodes();
    write_edges();
    for (const char* unused : {"trace_function_infos", "trace_tree", "samples", "locations"}) {
      begin_list(unused);
      file_.write("],");
    }
    write_strings();
    if (clamped_ == 0) return {};
    return {fmt::format("the format's sizes end at 4 GiB, so it understates {}",
                        counted(clamped_, "block"))};
  }

 private:
  template <typename Visit>
  void for_each_block(std::string_view phase, Visit visit) {
    for (BlockId block = 0; block < heap_.block_count(); ++block) {
      if (block % 4096 == 0) progress_.step(phase, double(block) / heap_.block_count());
      if (exported_.contains(block)) visit(block);
    }
  }

  std::vector<Reference> edges_from(BlockId block) const {
    std::vector<Reference> references = heap_.references_from(block);
    std::erase_if(references,
                  [&](const Reference& reference) { return !exported_.contains(reference.to); });
    return references;
  }

  void begin_list(std::string_view key) {
    file_.write(fmt::format("\n\"{}\":[", key));
    list_is_empty_ = true;
  }

  void row(std::initializer_list<std::uint64_t> numbers) {
    char text[kNodeFields * 21 + 1];
    char* end = text;
    for (const std::uint64_t number : numbers) {
      if (!std::exchange(list_is_empty_, false)) *end++ = ',';
      end = std::to_chars(end, end + 20, number).ptr;
    }
    *end++ = '\n';
    file_.write({text, end});
  }

  GroupId string(const std::string& text) {
    const GroupId id = strings_.named(text);
    last_string_ = std::max(last_string_, id);
    return id;
  }

  void write_nodes() {
    begin_list("nodes");
    row({kSyntheticNode, string(""), NodeIds::of_synthetic(0), 0, 1, 0, 0});
    row({kSyntheticNode, string("(GC roots)"), NodeIds::of_synthetic(1), 0, kRootKinds.size(), 0,
         0});
    for (std::size_t kind = 0; kind < kRootKinds.size(); ++kind) {
      row({kSyntheticNode, string(kRootKinds[kind]), NodeIds::of_synthetic(kFirstKindNode + kind),
           0, roots_by_kind_[kind].size(), 0, 0});
    }
    NodeIds ids;
    for_each_block("writing blocks", [&](BlockId id) {
      Block block = heap_.block(id);
      const bool is_chunk = id >= heap_.first_chunk();
      if (is_chunk) heap_.sizes(id, {&block.size, 1});
      const std::string& name = strings_.name(strings_.of_block(id));
      if (block.size > kLargestNumber) ++clamped_;
      row({is_chunk ? kNativeNode : kObjectNode,
           is_special(name) ? string("::" + name) : string(name), ids.of_block(block.address),
           std::min(block.size, kLargestNumber), edge_count_of_[id], 0, 0});
    });
    file_.write("],");
  }

  void write_edges() {
    begin_list("edges");
    row({kElementEdge, 1, kNodeFields});
    for (std::size_t kind = 0; kind < kRootKinds.size(); ++kind) {
      row({kElementEdge, kind + 1, (kFirstKindNode + kind) * kNodeFields});
    }
    for (const auto& roots : roots_by_kind_) {
      for (const Root* root : roots) {
        progress_.step("naming roots", 0);
        const RootLabel label = label_root(session_, *root);
        const bool is_variable =
            root->kind == RootKind::kGlobal && !label.name.name.empty() && !label.why_unowned;
        row({kPropertyEdge, string(is_variable ? label.variable() : text_of(label).plain()),
             node_of_[root->block] * kNodeFields});
      }
    }
    for_each_block("writing references", [&](BlockId block) {
      const std::vector<Reference> references = edges_from(block);
      if (references.size() != edge_count_of_[block]) {
        throw Error("the heap changed while it was being read: is the program running?");
      }
      const std::uint64_t size = heap_.block(block).size;
      for (const Reference& reference : references) write_edge(reference, size);
    });
    file_.write("],");
  }

  void write_edge(const Reference& reference, std::uint64_t holder_size) {
    const SlotLabel slot = label_slot(session_, reference);
    const std::uint64_t to = node_of_[reference.to] * kNodeFields;
    const bool weak = reference.kind == ReferenceKind::kWeak;
    if (const auto index = element_index(slot, holder_size); index && !weak) {
      row({kElementEdge, *index, to});
    } else {
      row({weak ? kWeakEdge : kPropertyEdge,
           string(slot.name.field.empty() ? slot.title() : slot.name.field), to});
    }
  }

  void write_strings() {
    begin_list("strings");
    for (GroupId id = 0; id <= last_string_; ++id) {
      if (id != 0) file_.write(",\n");
      file_.write(JsonWriter().value(strings_.name(id)).str());
    }
    file_.write("]}\n");
  }

  OutputFile& file_;
  Session& session_;
  const Heap& heap_;
  const BlockSet exported_;
  Progress& progress_;
  BlockGroups strings_;  // Its ids serve as the file's string indexes.
  GroupId last_string_ = 0;
  FlatArray<std::uint32_t> node_of_;
  FlatArray<std::uint32_t> edge_count_of_;
  std::array<std::vector<const Root*>, kRootKinds.size()> roots_by_kind_;
  std::uint64_t clamped_ = 0;
  bool list_is_empty_ = true;
};

}  // namespace

std::vector<std::string> write_heapsnapshot(OutputFile& file, View& view) {
  return Exporter(file, view.for_sizes()).write();
}

}  // namespace inspector
