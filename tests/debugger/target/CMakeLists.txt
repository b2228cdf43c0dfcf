add_test_program(target_subject SOURCES target_subject.c)
# Other linkers map the code from offset 0, and gcore keeps every such mapping.
target_link_options(target_subject PRIVATE -fuse-ld=bfd)
add_unit_tests(target_tests SOURCES available_memory_test.cpp core_test.cpp process_test.cpp
               LIBRARIES inspector_target)
add_dependencies(target_tests target_subject)
