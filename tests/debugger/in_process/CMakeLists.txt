add_unit_tests(in_process_tests SOURCES calls_test.cpp LIBRARIES auto_inspect)
add_unit_tests(held_allocator_tests SOURCES held_allocator_test.cpp LIBRARIES auto_inspect)
add_test_program(in_process_subject SOURCES subject.cpp LIBRARIES auto_inspect)
add_test_program(why_alive SOURCES ${PROJECT_SOURCE_DIR}/docs/examples/why_alive.c
                 LIBRARIES auto_inspect)
add_python_tests()
