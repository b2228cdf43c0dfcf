add_test_program(stop_anywhere_subject SOURCES stop_anywhere_subject.c LIBRARIES auto)
add_unit_tests(heap_reader_tests SOURCES damage_test.cpp stop_anywhere_test.cpp traced_program.cpp
               LIBRARIES inspector_commands)
add_dependencies(heap_reader_tests stop_anywhere_subject model_test)
