// The input damages a real heap as the readers see it. Its first byte chooses the collector and its
// second a command; each eight bytes after that change one of the words that the reader looks at.
// So the corpus stays useful when a heap's format changes.
#include <sys/personality.h>

#include <algorithm>
#include <map>
#include <set>

#include "debugger/analysis/session.h"
#include "debugger/target/attached_process.h"
#include "tests/debugger/target/child_process.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/word_damage.h"

namespace inspector {
namespace {

constexpr Address kPageBytes = 4096;

bool is_collector(const std::string& path) {
  return file_name_of(path).starts_with("libgc.") || file_name_of(path).starts_with("libauto.");
}

class DamagedTarget final : public Target {
 public:
  explicit DamagedTarget(const Target& whole) : whole_(whole) {
    // Opening the C library's debug info for each input would take most of the time.
    for (const Module& module : whole.modules()) {
      if (module.is_program || is_collector(module.path)) modules_.push_back(module);
    }
  }

  std::map<Address, std::uint64_t> changed_words;
  std::set<Address> lost_pages;
  std::vector<AddressRange>* reads = nullptr;

  std::size_t read(Address address, std::span<std::byte> into) const override {
    std::size_t count = whole_.read(address, into);
    const auto lost = lost_pages.lower_bound(address - address % kPageBytes);
    if (lost != lost_pages.end()) count = std::min(count, std::max(*lost, address) - address);
    for (const auto& [at, word] : changed_words) {
      for (std::size_t i = 0; i < kWordBytes; ++i) {
        if (at + i - address < count)
          into[at + i - address] = static_cast<std::byte>(word >> 8 * i);
      }
    }
    if (reads != nullptr) reads->push_back({address, address + count});
    return count;
  }
  std::string description() const override { return "a damaged process"; }
  const std::vector<Region>& regions() const override { return whole_.regions(); }
  const std::vector<Module>& modules() const override { return modules_; }
  const std::vector<Thread>& threads() const override { return whole_.threads(); }

 private:
  const Target& whole_;
  std::vector<Module> modules_;
};

// A program that has built its heap, held stopped for the whole run.
class Subject {
 public:
  explicit Subject(const char* name) : child_(without_address_randomization(name)) {
    block_ = child_.read_line();
    require(block_.starts_with("0x"), "the subject starts");
    block_.pop_back();
    target_ = attach_to_process(child_.pid());
    find_words_of_interest();
  }

  const std::string& block() const { return block_; }

  std::unique_ptr<Target> damaged(std::span<const Damage> damages) const {
    auto target = std::make_unique<DamagedTarget>(*target_);
    for (const Damage& damage : damages) {
      const Address at = damage.choose_word(words_);
      target->changed_words[at] =
          damage.apply(at, target->read_value<std::uint64_t>(at).value_or(0),
                       target_->read_value<std::uint64_t>(damage.choose_other(words_)).value_or(0));
      if (damage.loses_page()) target->lost_pages.insert(at - at % kPageBytes);
    }
    return target;
  }

 private:
  // So that an input does the same in every run.
  static std::vector<std::string> without_address_randomization(const char* name) {
    personality(ADDR_NO_RANDOMIZE);
    return {built_program(name)};
  }

  bool is_collectors_or_anonymous(Address address) const {
    return std::any_of(target_->regions().begin(), target_->regions().end(), [&](const Region& at) {
      return at.range.contains(address) && at.writable &&
             (at.name.empty() || is_collector(at.name));
    });
  }

  // Finds the words that are worth damaging: those that a reader fetches. Of a run of equal words,
  // the middle is left out.
  void find_words_of_interest() {
    std::vector<AddressRange> reads;
    auto recorder = std::make_unique<DamagedTarget>(*target_);
    recorder->reads = &reads;
    const auto session = std::make_shared<Session>(std::move(recorder));
    require(session->heap().block_count() > 0, "the subject has blocks");
    session->graph();
    run_and_check(session, {"stats"});
    std::set<Address> found;
    for (const AddressRange& range : reads) {
      if (!is_collectors_or_anonymous(range.begin)) continue;
      const Address begin = range.begin - range.begin % kWordBytes;
      std::vector<std::uint64_t> words((range.end - begin) / kWordBytes);
      target_->read(begin, std::as_writable_bytes(std::span(words)));
      for (std::size_t i = 0; i < words.size(); ++i) {
        if (words[i] != (i == 0 ? 0 : words[i - 1])) found.insert(begin + i * kWordBytes);
      }
    }
    words_.assign(found.begin(), found.end());
    require(!words_.empty(), "the reader reads");
  }

  ChildProcess child_;
  std::unique_ptr<Target> target_;
  std::string block_;
  std::vector<Address> words_;
};

const Subject& choose_subject(std::uint8_t choice) {
  if (choice % 2 == 0) {
    static const Subject libauto("fuzz_subject_libauto");
    return libauto;
  }
  static const Subject boehm("fuzz_subject_boehm");
  return boehm;
}

std::vector<std::vector<std::string>> commands_for(const std::string& block) {
  return {{"verify"},  {"stats"}, {"roots", block}, {"refs", block}, {"block", block},
          {"threads"}, {"locks"}, {"cards"},        {"weak"},        {"associations"},
          {"globals"}, {"stack"}, {"registers"},    {"sites"},       {"alloc-log", "show"},
          {"top"}};
}

void check_consistency(const Heap& heap) {
  const BlockId count = heap.block_count();
  const BlockId stride = count / 256 + 1;
  for (BlockId id = 0; id < count; id += stride) {
    const Block block = heap.block(id);
    require(block.zone < heap.zones().size(), "a block's zone exists");
    for (const Reference& reference : heap.references_from(id)) {
      require(reference.to < count, "a reference leads to a block");
    }
  }
  for (const Root& root : heap.roots()) require(root.block < count, "a root leads to a block");
}

}  // namespace
}  // namespace inspector

int try_input(const std::uint8_t* data, std::size_t size) {
  using namespace inspector;
  if (size < 2) return kRefused;
  const Subject& subject = choose_subject(data[0]);
  const auto session =
      std::make_shared<Session>(subject.damaged(read_damages({data + 2, size - 2})));
  try {
    session->graph();
    check_consistency(session->heap());
  } catch (const Error&) {
    return kRefused;
  }
  run_and_check(session, choose_command(commands_for(subject.block()), data[1]));
  return 0;
}
