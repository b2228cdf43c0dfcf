// Runs a test's body on a 256 KiB stack, where any recursion over a large heap would crash.
#pragma once

#include <pthread.h>

#include <functional>
#include <stdexcept>

inline void run_on_small_stack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread;
  const int failure = pthread_create(&thread, &attributes, start, &body);
  pthread_attr_destroy(&attributes);
  if (failure != 0) throw std::runtime_error("cannot start a thread");
  pthread_join(thread, nullptr);
}
