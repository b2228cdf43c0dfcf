# Programs whose collector state is known by construction, read in all three front ends.

add_test_program(collector_scenes SOURCES scenes.cpp LIBRARIES auto OPTIONS -O0)
add_test_program(collector_living SOURCES living.cpp LIBRARIES auto OPTIONS -O1)
add_test_program(collector_logged SOURCES logged.c LIBRARIES auto OPTIONS -O0)
add_test_program(collector_missed_barriers SOURCES missed_barriers.cpp LIBRARIES auto)
add_test_program(collector_registers SOURCES registers.c LIBRARIES auto)
add_test_program(collector_random_heap SOURCES random_heap.cpp LIBRARIES auto)
add_test_program(collector_unusual_roots SOURCES unusual_roots.c LIBRARIES auto)
add_test_program(collector_unusual_roots_asan SOURCES unusual_roots.c LIBRARIES auto
                 OPTIONS -fsanitize=address)
target_link_options(collector_unusual_roots_asan PRIVATE -fsanitize=address)
add_library(collector_plugin MODULE plugin.c)
target_link_libraries(collector_plugin PRIVATE auto)
add_library(collector_slots MODULE slots.c)
foreach(library collector_plugin collector_slots)
  target_compile_options(${library} PRIVATE -O2 -g)
  set_target_properties(${library} PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
add_python_tests()
