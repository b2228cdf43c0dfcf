#include "debugger/front_end/debugged_target.h"

#include <algorithm>
#include <unordered_map>

#include "debugger/front_end/indirect_target.h"
#include "debugger/front_end/true_registers.h"
#include "debugger/target/core_file.h"
#include "debugger/target/forwarding_target.h"
#include "debugger/target/local_process.h"
#include "debugger/target/x86_64/processor_maker.h"
#include "debugger/target/x86_64/registers.h"

namespace inspector {
namespace {

std::unique_ptr<Target> open_directly(const Origin& origin, pid_t some_thread) {
  try {
    if (!origin.core_file.empty()) {
      return open_core_file({origin.core_file, origin.program, origin.sysroot});
    }
    if (origin.is_live && tracer_from_here(some_thread) != 0) {
      return std::make_unique<LocalProcess>(origin.pid);
    }
  } catch (const Error&) {
    // The kernel refused direct reads, or the dump is not an ELF core. The debugger can still read
    // it.
  }
  return nullptr;
}

class DebuggedTarget final : public ForwardingTarget {
 public:
  DebuggedTarget(std::shared_ptr<Debuggee> debuggee, std::vector<Thread> threads,
                 Evaluator evaluator)
      : debuggee_(std::move(debuggee)),
        origin_(debuggee_->origin()),
        hints_(debuggee_->debug_file_hints()),
        evaluator_(std::move(evaluator)),
        threads_(std::move(threads)) {
    if (threads_.empty()) throw Error("the program has no threads");
    memory_ = open_directly(origin_, static_cast<pid_t>(threads_[0].os_id));
    const bool is_direct = memory_ != nullptr;
    if (!is_direct) memory_ = read_through_debugger(debuggee_, origin_);
    forward_to(*memory_);

    if (is_direct && !origin_.is_live) {
      adopt_threads_of_core();
      return;
    }
    add_names_and_priorities();
    if (origin_.is_live && take_true_registers(threads_)) return;
    // A debugger that is older than this processor leaves registers out without knowing it, so for
    // a program that we read directly we always check.
    if (is_direct || !debuggee_->shows_all_registers()) {
      unreadable_registers_ = missing_register_classes(threads_, is_direct);
    }
    if (unreadable_registers_.empty() && has_avx512(threads_[0]) && debuggee_->may_assume_intel() &&
        find_processor_maker(*memory_) != ProcessorMaker::kIntel) {
      unreadable_registers_.emplace_back("AVX-512");
    }
  }

  const std::vector<Thread>& threads() const override { return threads_; }
  std::vector<std::string> unreadable_registers() const override { return unreadable_registers_; }
  DebugFileHints debug_file_hints() const override { return hints_; }
  std::optional<Address> evaluate(const std::string& expression) const override {
    return evaluator_(expression);
  }
  std::optional<std::uint32_t> frame_number(std::uint64_t os_id,
                                            Address frame_address) const override {
    return debuggee_->frame_number(os_id, frame_address);
  }

  // We always write through the debugger, or its cache of the program's memory would go stale.
  void write(Address address, std::span<const std::byte> bytes) override {
    if (!origin_.is_live) return Target::write(address, bytes);
    debuggee_->write(address, bytes);
  }

 private:
  static std::unordered_map<std::uint64_t, const Thread*> by_os_id(
      const std::vector<Thread>& threads) {
    std::unordered_map<std::uint64_t, const Thread*> index;
    for (const Thread& thread : threads) index.emplace(thread.os_id, &thread);
    return index;
  }

  // The core itself has registers that a debugger may not show.
  void adopt_threads_of_core() {
    const auto numbered = by_os_id(threads_);
    std::vector<Thread> adopted = memory_->threads();
    for (Thread& thread : adopted) {
      const auto found = numbered.find(thread.os_id);
      if (found != numbered.end()) thread.number = found->second->number;
    }
    std::ranges::stable_sort(adopted, {}, &Thread::number);
    threads_ = std::move(adopted);
    unreadable_registers_ = memory_->unreadable_registers();
  }

  void add_names_and_priorities() {
    const auto local = by_os_id(memory_->threads());
    for (Thread& thread : threads_) {
      const auto found = local.find(thread.os_id);
      if (found == local.end()) continue;
      thread.priority = found->second->priority;
      if (thread.name.empty()) thread.name = found->second->name;
    }
  }

  std::shared_ptr<Debuggee> debuggee_;
  Origin origin_;
  DebugFileHints hints_;
  Evaluator evaluator_;
  std::unique_ptr<Target> memory_;
  std::vector<Thread> threads_;
  std::vector<std::string> unreadable_registers_;
};

}  // namespace

std::unique_ptr<Target> open_debugged_target(std::shared_ptr<Debuggee> debuggee,
                                             std::vector<Thread> threads, Evaluator evaluator) {
  return std::make_unique<DebuggedTarget>(std::move(debuggee), std::move(threads),
                                          std::move(evaluator));
}

}  // namespace inspector
