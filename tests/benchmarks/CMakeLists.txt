# The programs behind `./dev bench`. The tests run them at small sizes, to check their answers.

add_test_program(bench_measure SOURCES measure.c)
add_test_program(bench_heaps SOURCES inspector/heaps.c LIBRARIES auto)
add_test_program(bench_containers SOURCES inspector/containers.cpp LIBRARIES auto)
add_test_program(bench_application SOURCES inspector/application.cpp LIBRARIES auto)
add_test_program(bench_explicit_free SOURCES drop_in/explicit_free.c LIBRARIES gc)

set(interpreter ${PROJECT_SOURCE_DIR}/docs/examples/interpreter)
set(sources
  collector/main.cpp collector/allocation.cpp collector/binary_trees.cpp collector/cache.cpp
  collector/full_collection.cpp collector/gcbench.cpp collector/interpreter.cpp collector/lists.cpp
  collector/loads.cpp collector/no_collector.cpp
  ${interpreter}/builtins.cpp ${interpreter}/evaluate.cpp ${interpreter}/read.cpp
  ${interpreter}/values.cpp)
add_test_program(bench_libauto SOURCES ${sources} LIBRARIES auto OPTIONS -g1)
add_test_program(bench_boehm SOURCES ${sources} LIBRARIES gc OPTIONS -g1)
target_include_directories(bench_boehm BEFORE PRIVATE boehm_api)
# Programs are not usually built as position-independent code for a library, so these are not.
set_target_properties(bench_libauto bench_boehm PROPERTIES POSITION_INDEPENDENT_CODE OFF)

add_python_tests()
