# The reader of stock Boehm GC heaps, on programs linked to the system's library.
find_library(BOEHM_GC_LIBRARY gc)
if(NOT BOEHM_GC_LIBRARY)
  message(STATUS "Leaving out the tests of Boehm GC programs: libgc-dev is not installed")
  return()
endif()

add_test_program(boehm_random_heap SOURCES random_heap.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_python_tests()
