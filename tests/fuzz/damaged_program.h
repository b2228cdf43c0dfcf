// A real program that is held stopped, and views of it in which some words are changed.
#pragma once

#include <sys/personality.h>

#include <algorithm>
#include <map>
#include <set>

#include "debugger/analysis/session.h"
#include "debugger/support/address_ranges.h"
#include "debugger/target/attached_process.h"
#include "tests/debugger/target/child_process.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/word_damage.h"

namespace inspector {

class DamagedTarget final : public Target {
 public:
  static constexpr Address kPageBytes = 4096;

  DamagedTarget(const Target& whole, std::vector<Module> modules)
      : whole_(whole), modules_(std::move(modules)) {}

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

class Subject {
 public:
  struct Kind {
    std::vector<std::string> command;
    // The starts of the names of the files that are read. Opening the C library's debug info for
    // each input would take most of the time.
    std::vector<std::string> libraries;
    std::vector<std::string> question;  // The words that this reads are those worth damaging.
    bool damages_constants = false;
  };

  // The program prints a line once it has built its heap.
  explicit Subject(Kind kind)
      : kind_(std::move(kind)), child_(without_address_randomization(kind_.command)) {
    line_ = child_.read_line();
    require(!line_.empty(), "the subject starts");
    line_.pop_back();
    target_ = attach_to_process(child_.pid());
    for (const Module& module : target_->modules()) {
      if (module.is_program || is_read(module.path)) modules_.push_back(module);
    }
    find_words_of_interest();
  }

  const std::string& first_line() const { return line_; }

  std::unique_ptr<Target> damaged(std::span<const Damage> damages) const {
    auto target = std::make_unique<DamagedTarget>(*target_, modules_);
    for (const Damage& damage : damages) {
      const Address at = damage.choose_word(words_);
      target->changed_words[at] =
          damage.apply(at, target->read_value<std::uint64_t>(at).value_or(0),
                       target_->read_value<std::uint64_t>(damage.choose_other(words_)).value_or(0));
      if (damage.loses_page()) target->lost_pages.insert(at - at % DamagedTarget::kPageBytes);
    }
    return target;
  }

 private:
  // So that an input does the same in every run.
  static std::vector<std::string> without_address_randomization(std::vector<std::string> command) {
    personality(ADDR_NO_RANDOMIZE);
    return command;
  }

  bool is_read(const std::string& path) const {
    return std::ranges::any_of(kind_.libraries, [&](const std::string& start) {
      return file_name_of(path).starts_with(start);
    });
  }

  bool may_be_damaged(Address address) const {
    return kind_.damages_constants ||
           std::ranges::any_of(target_->regions(), [&](const Region& at) {
             return at.range.contains(address) && at.writable &&
                    (at.name.empty() || is_read(at.name));
           });
  }

  // Finds the words that are worth damaging: those that a reader fetches. Of a run of equal words,
  // the middle is left out.
  void find_words_of_interest() {
    std::vector<AddressRange> reads;
    auto recorder = std::make_unique<DamagedTarget>(*target_, modules_);
    recorder->reads = &reads;
    const auto session = std::make_shared<Session>(std::move(recorder));
    require(session->heap().block_count() > 0, "the subject has blocks");
    session->graph();
    run_and_check(session, kind_.question);
    std::set<Address> found;
    for (const AddressRange& range : merge_ranges(std::move(reads))) {
      const Address begin = range.begin - range.begin % kWordBytes;
      std::vector<std::uint64_t> words((range.end - begin) / kWordBytes);
      target_->read(begin, std::as_writable_bytes(std::span(words)));
      for (std::size_t i = 0; i < words.size(); ++i) {
        const Address at = begin + i * kWordBytes;
        if (words[i] != (i == 0 ? 0 : words[i - 1]) && may_be_damaged(at)) found.insert(at);
      }
    }
    words_.assign(found.begin(), found.end());
    require(!words_.empty(), "the reader reads");
  }

  Kind kind_;
  ChildProcess child_;
  std::unique_ptr<Target> target_;
  std::vector<Module> modules_;
  std::string line_;
  std::vector<Address> words_;
};

inline void check_consistency(const Heap& heap) {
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

// Runs a command on the damaged program, unless that is refused as a whole.
inline int try_command(const Subject& subject, std::span<const std::uint8_t> damages,
                       std::vector<std::string> words) {
  const auto session = std::make_shared<Session>(subject.damaged(read_damages(damages)));
  try {
    session->graph();
    check_consistency(session->heap());
  } catch (const Error&) {
    return kRefused;
  }
  run_and_check(session, std::move(words));
  return 0;
}

}  // namespace inspector
