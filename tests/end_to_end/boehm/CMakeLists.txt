# Programs linked to the system's Boehm GC: read as they are, and run on the drop-in.
find_library(BOEHM_GC_LIBRARY gc)
if(NOT BOEHM_GC_LIBRARY)
  message(STATUS "Leaving out the tests of Boehm GC programs: libgc-dev is not installed")
  return()
endif()

add_test_program(boehm_random_heap SOURCES random_heap.c LIBRARIES ${BOEHM_GC_LIBRARY} ${CMAKE_DL_LIBS})
add_test_program(boehm_scenes SOURCES scenes.c LIBRARIES ${BOEHM_GC_LIBRARY} ${CMAKE_DL_LIBS})
add_test_program(boehm_finalization_cycles SOURCES finalization_cycles.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_test_program(boehm_debug_header SOURCES debug_header.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_test_program(boehm_mistakes SOURCES mistakes.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_test_program(boehm_pushes SOURCES pushes.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_test_program(boehm_shuffles SOURCES shuffles.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_library(boehm_stop_mid_run MODULE stop_mid_run.c)
target_link_libraries(boehm_stop_mid_run PRIVATE ${BOEHM_GC_LIBRARY} ${CMAKE_DL_LIBS})
target_compile_options(boehm_stop_mid_run PRIVATE -O2 -g)
set_target_properties(boehm_stop_mid_run PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(GLOB contract CONFIGURE_DEPENDS contract/*.c)
add_test_program(boehm_contract SOURCES ${contract} LIBRARIES ${BOEHM_GC_LIBRARY} ${CMAKE_DL_LIBS})
add_test_program(boehm_example_server
  SOURCES ${PROJECT_SOURCE_DIR}/docs/examples/boehm/server.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_python_tests()
