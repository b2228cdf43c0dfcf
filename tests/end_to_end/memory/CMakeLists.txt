# Programs that are large, or never finalize, for a reason that they know.
find_library(BOEHM_GC_LIBRARY gc)
if(NOT BOEHM_GC_LIBRARY)
  message(STATUS "Leaving out the tests of memory and finalizers: libgc-dev is not installed")
  return()
endif()

add_test_program(memory_large SOURCES large.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_test_program(memory_finalizers SOURCES finalizers.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_test_program(memory_service SOURCES service.cpp LIBRARIES auto)
add_python_tests()
