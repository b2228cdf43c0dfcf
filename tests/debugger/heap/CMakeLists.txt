add_test_program(stop_anywhere_subject SOURCES stop_anywhere_subject.c LIBRARIES auto)
add_test_program(large_heap_subject SOURCES large_heap_subject.c LIBRARIES auto)
add_unit_tests(heap_reader_tests
               SOURCES damage_test.cpp large_heap_test.cpp model_shadow.cpp stop_anywhere_test.cpp
                       traced_program.cpp unreadable_registers_test.cpp
               LIBRARIES inspector_front_end fake_heap)
target_include_directories(heap_reader_tests PRIVATE ${PROJECT_SOURCE_DIR}/libauto/include)
add_dependencies(heap_reader_tests large_heap_subject model_test stop_anywhere_subject)
