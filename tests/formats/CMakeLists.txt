# The tests read only kept files. This is built so that it still compiles when it is next needed.
add_test_program(formats_subject SOURCES subject.c LIBRARIES auto)
add_python_tests()
