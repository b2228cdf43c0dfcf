add_unit_tests(naming_tests SOURCES naming_test.cpp LIBRARIES inspector_naming fake_heap)
# These tests read their own program's debug info.
target_compile_options(naming_tests PRIVATE -g2)
