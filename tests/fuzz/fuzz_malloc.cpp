// The input damages a made-up malloc heap. Its first byte chooses the release of glibc and the
// state of the program; each eight bytes after that change one of the heap's words.
#include "tests/debugger/malloc/made_up_malloc.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/word_damage.h"

namespace inspector {
namespace {

void check_consistency(const MallocHeap& heap) {
  for (std::size_t i = 0; i < heap.memory.size(); ++i) {
    require(!heap.memory[i].empty() && (i == 0 || heap.memory[i - 1].end <= heap.memory[i].begin),
            "the memory that was read is in order");
  }
  auto memory = heap.memory.begin();
  Address last_end = 0;
  for (ChunkId id = 0; id < heap.chunks.count(); ++id) {
    const AddressRange extent = heap.chunks.extent(id);
    require(!extent.empty() && extent.begin >= last_end, "chunks are in order and do not overlap");
    while (memory != heap.memory.end() && memory->end < extent.end) ++memory;
    require(memory != heap.memory.end() && memory->contains(extent.begin),
            "a chunk lies in the memory that was read");
    require(heap.chunks.find(extent.begin) == id && heap.chunks.find(extent.end - 1) == id,
            "a chunk is found by its addresses");
    last_end = extent.end;
  }
}

}  // namespace
}  // namespace inspector

int try_input(const std::uint8_t* data, std::size_t size) {
  using namespace inspector;
  if (size == 0) return kRefused;
  MadeUpMalloc image(static_cast<Glibc>(data[0] % 4 % 3), (data[0] & 4) == 0);
  image.library.activity.may_be_inside_malloc = (data[0] & 8) != 0;
  if ((data[0] & 32) != 0)
    image.library.activity.registers.emplace(1, image.places.at("fast") - 16);
  if ((data[0] & 16) != 0) image.library.thread_storage.clear();

  const std::vector<Address> words = image.meaningful_words;
  std::vector<Address> lost_pages;
  for (const Damage& damage : read_damages({data + 1, size - 1})) {
    const Address at = damage.choose_word(words);
    image.set(at, damage.apply(at, image.word(at), image.word(damage.choose_other(words))));
    if (damage.loses_page()) lost_pages.push_back(at);
  }
  for (const Address page : lost_pages) image.cut_off_at(page);

  const MallocHeap heap = image.read_heap();
  check_consistency(heap);
  return heap.shortfall.empty() ? 0 : kRefused;
}
