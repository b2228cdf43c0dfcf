# The tests read only the kept files. We build the program anyway, so that it still compiles when a
# new format needs new files.
add_test_program(formats_subject SOURCES subject.c LIBRARIES auto)
add_python_tests()
