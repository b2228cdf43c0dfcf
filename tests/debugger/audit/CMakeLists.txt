add_unit_tests(audit_test SOURCES audit_test.cpp snapshot_test.cpp
               LIBRARIES inspector_commands fake_heap)

add_unit_tests(no_false_pass_test SOURCES no_false_pass_test.cpp ../heap/traced_program.cpp
               LIBRARIES inspector_commands fake_heap)
add_test_program(seeded_libauto_heap SOURCES seeded_heap.c LIBRARIES auto)
add_test_program(seeded_boehm_heap SOURCES seeded_heap.c LIBRARIES gc OPTIONS -DON_BOEHM_GC)
add_dependencies(no_false_pass_test seeded_libauto_heap seeded_boehm_heap)

add_executable(write_sample_snapshot write_sample_snapshot.cpp)
target_link_libraries(write_sample_snapshot PRIVATE inspector_snapshot fake_heap)
add_python_tests()
