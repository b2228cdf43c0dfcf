// Programs to audit, chosen by the first argument. A second argument "leak" plants the scene's
// leak.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

namespace app {

struct Document {
  virtual ~Document() = default;
  char text[64] = "hunter2-is-the-password";
};
struct PdfDocument : Document {
  int pages = 3;
};
struct Dialog {
  int never_made = 0;
};
struct Edit {
  autogc::Member<Edit> previous;
  autogc::Member<Document> document;
};
struct Editor {
  autogc::Member<Edit> undo_stack;
  autogc::Member<Document> current;
};
// A Pin's document can be freed only after the Pin's destructor has released the Root.
struct Pin {
  autogc::Root<Document> document;
};

}  // namespace app

autogc::Root<app::Editor> g_editor;
bool g_leaks = false;

[[gnu::noinline]] app::Document* open_document() { return autogc::make<app::PdfDocument>(); }

[[gnu::noinline]] void edit_and_close() {
  g_editor->current = open_document();
  g_editor->undo_stack = autogc::make<app::Edit>(g_editor->undo_stack, g_editor->current);
  g_editor->current = nullptr;
  if (!g_leaks) g_editor->undo_stack = nullptr;
}

void checkpoint(const char* name) { auto_zone_checkpoint(nullptr, name); }

void close_one() {
  checkpoint("started");
  edit_and_close();
  scrub_stack();
  checkpoint("after-close");
  stop_here();
}

void loop() {
  for (int round = 0; round < 4; ++round) {
    checkpoint("round");
    if (round >= 2) edit_and_close();
  }
}

// Only the child leaks. It is forked while another thread allocates and collects.
void in_a_child() {
  std::atomic<int> rounds = 0;
  std::jthread busy([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++rounds) {
      for (int i = 0; i < 1000; ++i) autogc::make<app::Edit>();
      autogc::collect();
    }
  });
  while (rounds == 0) usleep(100);
  const pid_t child = fork();
  if (child != 0) {
    g_leaks = false;
    busy = {};
  }
  close_one();
  if (child == 0) std::exit(0);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) std::exit(1);
}

// One thread holds a document on its stack alone; others allocate and make checkpoints of their
// own.
void with_threads() {
  std::atomic<int> step = 0;
  std::thread holder([&] {
    app::Document* volatile held = g_leaks ? open_document() : nullptr;
    for (++step; step != 2;) usleep(1000);
    (void)held;
  });
  std::thread busy([&] {
    while (step != 2) autogc::make<app::Edit>();
  });
  while (step != 1) usleep(1000);
  std::thread second([] { checkpoint("after-close"); });
  checkpoint("after-close");
  second.join();
  ++step;
  holder.join();
  busy.join();
}

[[gnu::noinline]] void drop_a_pin() { autogc::make<app::Pin>(open_document()); }

[[gnu::noinline]] void retain_and_track() {
  auto_zone_t* zone = autogc::default_zone();
  app::Document* document = open_document();
  auto_zone_enable_collection_checking(zone);
  auto_zone_track_pointer(zone, document);
  auto_zone_retain(zone, document);
  if (!g_leaks) auto_zone_release(zone, document);
}

[[gnu::noinline]] void miss_a_barrier() {
  auto_zone_t* zone = auto_zone_create("barriered");
  auto_zone_register_thread(zone);
  auto** holder = static_cast<void**>(
      auto_zone_allocate_object(zone, 32, AUTO_MEMORY_ALL_POINTERS, true, true));
  void* local = auto_zone_allocate_object(zone, 32, AUTO_MEMORY_SCANNED, false, true);
  if (g_leaks) {
    holder[0] = local;
  } else {
    auto_zone_set_write_barrier(zone, holder, local);
  }
  auto_collector_disable(zone);
}

int main(int argc, char** argv) {
  const std::string_view scene = argc > 1 ? argv[1] : "";
  g_leaks = argc > 2 && std::strcmp(argv[2], "leak") == 0;
  std::printf("running %s\n", argc > 1 ? argv[1] : "");
  std::fflush(stdout);
  if (scene == "early") checkpoint("no-heap-yet");
  g_editor = autogc::make<app::Editor>();
  const app::Dialog dialog;

  if (scene == "close") close_one();
  if (scene == "loop") loop();
  if (scene == "fork") in_a_child();
  if (scene == "threads") with_threads();
  if (scene == "pin") {
    drop_a_pin();
    scrub_stack();  // The frames of exit() would inherit the pin's address.
  }
  if (scene == "retain") retain_and_track();
  if (scene == "barrier") miss_a_barrier();
  if (scene == "disabled") {
    auto_collector_disable(autogc::default_zone());
    drop_a_pin();
  }
  if (scene == "other-zone") {
    edit_and_close();
    auto_zone_checkpoint(auto_zone_create("other"), "after-close");
  }
  if (scene == "crash" || scene == "fail" || scene == "quit") close_one();
  if (scene == "crash") std::raise(SIGKILL);
  if (scene == "quit") _exit(0);
  if (scene == "remove-folder") {
    rmdir("reports");
    close_one();
  }
  if (scene == "wait") {
    edit_and_close();
    std::puts("waiting");
    std::fflush(stdout);
    std::getchar();
  }
  return scene == "fail" ? 3 : dialog.never_made;
}
