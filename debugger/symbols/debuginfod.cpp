#include "debugger/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/core.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>

#include "debugger/support/file.h"

namespace inspector {
namespace {

using Clock = std::chrono::steady_clock;

struct Library {
  template <typename Function>
  Function* find(const char* name) const {
    return handle != nullptr ? reinterpret_cast<Function*>(dlsym(handle, name)) : nullptr;
  }

  void* handle = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
#define INSPECTOR_FIND(name) decltype(name)* name##_ = find<decltype(name)>(#name)
  INSPECTOR_FIND(debuginfod_begin);
  INSPECTOR_FIND(debuginfod_end);
  INSPECTOR_FIND(debuginfod_find_debuginfo);
  INSPECTOR_FIND(debuginfod_find_executable);
  INSPECTOR_FIND(debuginfod_set_progressfn);
  INSPECTOR_FIND(debuginfod_set_user_data);
  INSPECTOR_FIND(debuginfod_get_user_data);
#undef INSPECTOR_FIND
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

struct Transfer {
  Progress& progress;
  std::string phase;
  std::exception_ptr interruption;  // An exception must not pass through the client's C frames.
};

int report_progress(debuginfod_client* client, long done, long total) {
  auto& transfer = *static_cast<Transfer*>(library().debuginfod_get_user_data_(client));
  try {
    transfer.progress.step(transfer.phase, total > 0 ? double(done) / double(total) : 0);
    return 0;
  } catch (...) {
    transfer.interruption = std::current_exception();
    return 1;
  }
}

// A server that does not answer costs a time-out of a minute or more. That must not be paid again
// for every library, at every stop, so such a server is left alone for a while.
struct Outage {
  std::string servers;
  int error = 0;
  Clock::time_point next_try;
};
thread_local Outage last_outage;
constexpr auto kSlowFailure = std::chrono::seconds(1);
constexpr auto kPauseAfterOutage = std::chrono::minutes(10);

// Returns 0 or an errno value.
int ask_servers(Download what, const std::string& build_id, Transfer& transfer, std::string& path) {
  const std::unique_ptr<debuginfod_client, void (*)(debuginfod_client*)> client(
      library().debuginfod_begin_(), library().debuginfod_end_);
  if (client == nullptr) return ENOMEM;
  library().debuginfod_set_user_data_(client.get(), &transfer);
  library().debuginfod_set_progressfn_(client.get(), report_progress);
  const auto find = what == Download::kDebugInfo ? library().debuginfod_find_debuginfo_
                                                 : library().debuginfod_find_executable_;
  char* found = nullptr;
  const FileDescriptor file(find(client.get(),
                                 reinterpret_cast<const unsigned char*>(build_id.data()),
                                 static_cast<int>(build_id.size()), &found));
  if (file) path = found;
  std::free(found);
  if (transfer.interruption) std::rethrow_exception(transfer.interruption);
  return file ? 0 : -file.get();
}

}  // namespace

std::string download(Download what, const std::string& build_id, const std::string& name,
                     Progress& progress, FoldedWarnings& warnings) {
  const char* variable = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  const std::string servers = variable != nullptr ? variable : "";
  if (build_id.empty() || servers.find_first_not_of(' ') == std::string::npos) return {};
  if (library().handle == nullptr) {
    warnings.add(DEBUGINFOD_SONAME,
                 "is not installed, so the servers in DEBUGINFOD_URLS are not asked; install "
                 "elfutils' debuginfod client");
    return {};
  }
  std::string path;
  int error = last_outage.error;
  if (const auto start = Clock::now();
      servers != last_outage.servers || start >= last_outage.next_try) {
    Transfer transfer{progress, "downloading debug info for " + file_name_of(name)};
    error = ask_servers(what, build_id, transfer, path);
    if (error != 0 && error != ENOENT && Clock::now() - start >= kSlowFailure) {
      last_outage = {servers, error, Clock::now() + kPauseAfterOutage};
    }
  }
  if (error != 0 && error != ENOENT) {
    warnings.add(name, fmt::format("has no debug info here, and asking debuginfod failed ({}); "
                                   "check DEBUGINFOD_URLS, or unset it",
                                   std::strerror(error)));
  }
  return path;
}

}  // namespace inspector
