#include "debugger/heap/malloc/glibc_reader.h"

#include "debugger/heap/malloc/arenas.h"
#include "debugger/heap/malloc/mapped_chunks.h"
#include "debugger/heap/malloc/thread_caches.h"
#include "debugger/support/address_ranges.h"

namespace inspector::glibc {
namespace {

// Makes every read optional. What is missing here is told as a shortfall of the malloc heap, and
// must not cast doubt on answers about the collector's heap.
class ProbedTarget final : public Target {
 public:
  explicit ProbedTarget(const Target& target) : target_(target) {}

  std::string description() const override { return target_.description(); }
  std::size_t read(Address address, std::span<std::byte> into) const override {
    return target_.read_optional(address, into);
  }
  const std::byte* view(AddressRange range) const override { return target_.view(range); }
  const std::vector<Region>& regions() const override { return target_.regions(); }
  const std::vector<Module>& modules() const override { return target_.modules(); }
  const std::vector<Thread>& threads() const override { return target_.threads(); }

 private:
  const Target& target_;
};

MallocHeap read_or_throw(const Target& target, const Library& library,
                         std::vector<AddressRange> known, Progress& progress) {
  const std::vector<LibraryData> data = read_library_data(target, library.data);
  const MallocState state = find_malloc_state(target, data);
  ChunkList list;
  const ArenaFindings findings = add_arenas(target, state, known, library.activity, list, progress);

  MallocHeap heap;
  for (const AddressRange segment : list.segments()) known.push_back(segment);
  heap.shortfall = add_mapped_chunks(target, state.parameters, known, list, progress);
  list.sort_segments();

  std::vector<Address> thread_words;
  for (const LibraryData& storage : read_library_data(target, library.thread_storage)) {
    thread_words.insert(thread_words.end(), storage.words.begin(), storage.words.end());
  }
  strike_off_thread_caches(target, state.parameters, data, thread_words, findings.possible_caches,
                           list);
  for (const ChunkList::Index end : findings.loose_ends) {
    if (list.is_in_use(end)) throw Unreadable("a thread has stopped in the middle of malloc");
  }
  list.copy_to(heap.chunks);
  heap.memory = list.segments();
  return heap;
}

}  // namespace

MallocHeap read_chunks(const Target& target, const Library& library,
                       std::vector<AddressRange> foreign, Progress& progress) {
  try {
    return read_or_throw(ProbedTarget(target), library, merge_ranges(std::move(foreign)), progress);
  } catch (const Unreadable& reason) {
    // A thread's cache lies in one arena and holds chunks of any. So if one arena or cache cannot
    // be read, no chunk is known to be in use.
    return {.shortfall = reason.what()};
  }
}

bool refers_to(const Target& target, const Library& library, Address value) {
  return has_word(read_library_data(ProbedTarget(target), library.data), value);
}

}  // namespace inspector::glibc
