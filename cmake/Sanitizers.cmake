# Builds everything with Clang's sanitizers, for `./dev sanitize` and `./dev fuzz`. Such a tree is for
# our own tests only: a program that uses sanitizers links the ordinary library.

set(LIBAUTO_SANITIZE "" CACHE STRING "address (with UBSan and libFuzzer), thread, or nothing")

if(LIBAUTO_SANITIZE STREQUAL address)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(LIBAUTO_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
  add_compile_definitions(LIBAUTO_UNDER_TSAN)
elseif(LIBAUTO_SANITIZE)
  message(FATAL_ERROR "LIBAUTO_SANITIZE is address or thread, not '${LIBAUTO_SANITIZE}'")
endif()

if(LIBAUTO_SANITIZE)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "LIBAUTO_SANITIZE needs Clang: set CC=clang CXX=clang++")
  endif()
  add_compile_options(${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer)
  # A program in C needs the C++ runtimes too, since the collector is in C++.
  add_link_options(${sanitizers} -fsanitize-link-c++-runtime)
  link_libraries(stdc++)
  # Without this, ccache would not cache what uses a precompiled header.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

# Instruments a target so that libFuzzer can see which of its branches an input takes. The target
# still works in a program that is not a fuzzer.
function(guide_fuzzers_through target)
  if(LIBAUTO_SANITIZE STREQUAL address)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()
