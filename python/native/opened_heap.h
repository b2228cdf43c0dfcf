// The session behind a Python Heap object. It serves one thread at a time, and refuses to answer
// once it is closed or its program has moved on.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "debugger/analysis/view.h"
#include "debugger/front_end/stop_tracker.h"

namespace inspector {

class Stale : public Error {
 public:
  using Error::Error;
};

// Comparing every thread's registers is slow, and only roots depend on them.
enum class DependsOn { kMemory, kRoots };

class OpenedHeap {
 public:
  // `tracker` is the surrounding debugger's, or null.
  explicit OpenedHeap(std::shared_ptr<Session> session, StopTracker* tracker = nullptr);

  void close();
  void use(DependsOn depends_on, Progress& progress, const std::function<void(Session&)>& work);
  CommandOutput run(std::span<const std::string> words, Progress& progress);

  // Only inside use(). Keeps the last search, so that its paths can be taken one by one.
  const RootSearch& search_roots(Session& session, BlockId block);

 private:
  std::shared_ptr<Session> checked_session(DependsOn depends_on) const;

  // Recursive, because Python runs signal handlers in the midst of the work.
  std::shared_ptr<std::recursive_mutex> lock_;
  StopTracker* tracker_;
  std::shared_ptr<Session> owned_;  // Without a tracker. A tracker frees its own as it moves on.
  std::weak_ptr<Session> session_;
  bool is_closed_ = false;
  std::unique_ptr<RootSearch> search_;
  BlockId searched_block_ = kNoBlock;
};

}  // namespace inspector
