add_unit_tests(commands_test CONCURRENT SOURCES framework_test.cpp answers_test.cpp
               LIBRARIES inspector_commands fake_heap)
