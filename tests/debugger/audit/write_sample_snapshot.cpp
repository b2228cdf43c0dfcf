// Writes a snapshot of a made-up heap, for the tests that read reports and exports.
//
//   write_sample_snapshot FILE random SEED    cycles, weak references, garbage, every kind of root
//   write_sample_snapshot FILE hostile 0      names that try to be markup or terminal commands
//   write_sample_snapshot FILE editor EDITS   a small program's heap, leaking more with each edit
//   write_sample_snapshot FILE ring LENGTH    one chain of two types in turn, closed
#include <random>
#include <string>

#include "debugger/snapshot/snapshot.h"
#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {
namespace {

std::string index(std::size_t i) { return "[" + std::to_string(i) + "]"; }

void fill_random(FakeHeap& heap, unsigned seed) {
  constexpr BlockId kBlocks = 400;
  std::mt19937 random(seed);
  const char* types[] = {"", "Node", "Object", "Array", "Leaf*[4]", "<lambda>", "Größe"};
  for (BlockId id = 0; id < kBlocks; ++id) heap.add(types[random() % 7], 16 + random() % 40 * 16);
  for (BlockId i = 0; i < kBlocks * 2; ++i) {
    const std::string fields[] = {"", "next", index(i), index(i) + ".key"};
    const BlockId from = random() % kBlocks;
    heap.link(from, random() % kBlocks, fields[random() % 4],
              static_cast<ReferenceKind>(random() % 4));
  }
  for (int i = 0; i < 14; ++i)
    heap.add_root(static_cast<RootKind>(i % 7), random() % kBlocks, "root");
}

void fill_hostile(FakeHeap& heap) {
  const std::string name =
      "</script><img src=x "
      "onerror=\"document.title='hacked'\"><!--]]>&amp;\x1b[2J\x07\n\xff\uFFFE;";
  const BlockId holder = heap.add(name);
  const BlockId victim = heap.add("Document");
  heap.add_global(name, holder).file = name;
  heap.link(holder, victim, name).doubt = name;
  heap.set_site(victim, {name, name, 1});
}

void fill_ring(FakeHeap& heap, BlockId length) {
  for (BlockId id = 0; id < length; ++id) heap.add(id % 2 == 0 ? "Node" : "Link");
  for (BlockId id = 0; id < length; ++id) heap.link(id, (id + 1) % length, "next");
  heap.add_global("g_ring", 0);
}

void fill_editor(FakeHeap& heap, unsigned edits) {
  const auto hang = [&](BlockId from, const std::string& field, const std::string& type,
                        std::uint64_t size, const SourceLocation& site) {
    const BlockId block = heap.add(type, size);
    heap.link(from, block, field);
    heap.set_site(block, site);
    return block;
  };
  const BlockId editor = heap.add("Editor", 64);
  heap.add_global("g_editor", editor) = {.name = "g_editor", .file = "editor.cpp", .line = 14};
  BlockId last = editor;
  for (unsigned i = 0; i < edits; ++i) {
    last = hang(last, i == 0 ? "undo_stack" : "previous", "Edit", 48,
                {"record_edit", "editor.cpp", 61});
    if (i % 50 != 49) continue;
    const BlockId document =
        hang(last, "document", "Document", 96, {"open_document", "editor.cpp", 88});
    const BlockId lines = hang(document, "lines", "Line*[64]", 512, {"load", "document.cpp", 20});
    for (unsigned n = 0; n < 64; ++n) {
      const BlockId line = hang(lines, index(n), "Line", 32, {"load", "document.cpp", 23});
      hang(line, "text", "char[80]", 80, {"load", "document.cpp", 24});
    }
  }
  const BlockId fonts = heap.add("FontCache", 32);
  heap.add_global("g_fonts", fonts);
  for (unsigned i = 0; i < 4; ++i) {
    const BlockId font =
        hang(fonts, "fonts" + index(i), "Font", 128, {"load_font", "fonts.cpp", 9});
    hang(font, "atlas", "", 8192, {"render_atlas", "fonts.cpp", 31});
    for (unsigned n = 0; n < 96; ++n) {
      hang(font, "glyphs" + index(n), "Glyph", 48, {"load_font", "fonts.cpp", 14});
    }
  }
}

}  // namespace
}  // namespace inspector

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string scene = argv[2];
  const unsigned number = std::stoul(argv[3]);
  inspector::FakeHeap heap;
  if (scene == "random") inspector::fill_random(heap, number);
  if (scene == "hostile") inspector::fill_hostile(heap);
  if (scene == "ring") inspector::fill_ring(heap, number);
  if (scene == "editor") inspector::fill_editor(heap, number);
  inspector::Progress progress;
  inspector::write_snapshot(argv[1], heap, *heap.names(), {"the sample " + scene}, progress);
}
