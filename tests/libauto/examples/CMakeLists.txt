set(examples ${PROJECT_SOURCE_DIR}/docs/examples)

add_test_program(lisp LIBRARIES auto SOURCES
  ${examples}/interpreter/builtins.cpp ${examples}/interpreter/evaluate.cpp
  ${examples}/interpreter/main.cpp ${examples}/interpreter/read.cpp
  ${examples}/interpreter/values.cpp)
add_test_program(first_c SOURCES ${examples}/collector/first.c LIBRARIES auto)
add_test_program(barrier_rules SOURCES ${examples}/collector/barrier_rules.c LIBRARIES auto)

# With the least that the C++ API says it needs.
add_test_program(first_cpp SOURCES ${examples}/collector/first.cpp LIBRARIES auto
                 OPTIONS -fno-rtti -fno-exceptions -pedantic)
set_target_properties(first_cpp PROPERTIES CXX_STANDARD 17)

add_python_tests()
