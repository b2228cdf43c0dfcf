add_unit_tests(api_test CONCURRENT LIBRARIES auto SOURCES blocks_test.cpp collection_test.cpp
  containers_test.cpp cpp_api_test.cpp environment_test.cpp finalization_test.cpp pacing_test.cpp
  references_test.cpp roots_test.cpp threads_test.cpp)

add_test_program(c_client SOURCES c_client.c LIBRARIES auto OPTIONS -pedantic)
add_test(NAME c_client COMMAND c_client)

add_test_program(misuse SOURCES misuse.c LIBRARIES auto)
add_python_tests()
