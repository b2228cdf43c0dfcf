#include "python/native/opened_heap.h"

namespace inspector {
namespace {

// Every Heap object in a debugger stands for the same session.
std::shared_ptr<std::recursive_mutex> lock_for(const StopTracker* tracker) {
  static const auto debuggers = std::make_shared<std::recursive_mutex>();
  return tracker != nullptr ? debuggers : std::make_shared<std::recursive_mutex>();
}

class ReportingTo {
 public:
  ReportingTo(Session& session, Progress& progress) : session_(session) {
    session_.report_progress_to(&progress);
  }
  ~ReportingTo() { session_.report_progress_to(nullptr); }

 private:
  Session& session_;
};

}  // namespace

OpenedHeap::OpenedHeap(std::shared_ptr<Session> session, StopTracker* tracker)
    : lock_(lock_for(tracker)), tracker_(tracker), session_(session) {
  if (tracker == nullptr) owned_ = std::move(session);
}

void OpenedHeap::close() {
  const std::lock_guard guard(*lock_);
  is_closed_ = true;
  search_.reset();
  owned_.reset();
}

void OpenedHeap::use(DependsOn depends_on, Progress& progress,
                     const std::function<void(Session&)>& work) {
  const std::lock_guard guard(*lock_);
  const std::shared_ptr<Session> session = checked_session(depends_on);
  const ReportingTo reporting(*session, progress);
  work(*session);
}

CommandOutput OpenedHeap::run(std::span<const std::string> words, Progress& progress) {
  const std::lock_guard guard(*lock_);
  const std::shared_ptr<Session> session = checked_session(DependsOn::kRoots);
  if (tracker_ != nullptr) return tracker_->run(words, false, &progress);
  return run_command({"autogc", false, &progress, [&] { return session; }}, words);
}

const RootSearch& OpenedHeap::search_roots(Session& session, BlockId block) {
  if (!search_ || searched_block_ != block) {
    search_.reset();
    search_ = std::make_unique<RootSearch>(session.view().search_roots(block));
    searched_block_ = block;
  }
  return *search_;
}

std::shared_ptr<Session> OpenedHeap::checked_session(DependsOn depends_on) const {
  if (is_closed_) throw Stale("this heap has been closed");
  std::shared_ptr<Session> session = session_.lock();
  const bool is_current =
      tracker_ == nullptr ||
      (session && (depends_on == DependsOn::kMemory ? tracker_->memory_is_unchanged(*session)
                                                    : tracker_->is_unchanged(*session)));
  if (!is_current) {
    throw Stale("the program has run or changed since this was read; call autogc.current() again");
  }
  return session;
}

}  // namespace inspector
