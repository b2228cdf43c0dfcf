# The tests read only the kept files. We build the programs anyway, so that they still compile when
# a new format needs new files.
add_test_program(formats_subject SOURCES subject.c LIBRARIES auto)
add_test_program(formats_additions SOURCES additions.c LIBRARIES auto)
add_test_program(formats_runtime SOURCES runtime.cpp LIBRARIES auto)
add_python_tests()
