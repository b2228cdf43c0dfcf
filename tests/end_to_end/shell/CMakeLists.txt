add_test_program(dump_subject SOURCES dump_subject.c LIBRARIES auto)
add_test_program(dump_subject_on_malloc SOURCES dump_subject.c OPTIONS -DON_MALLOC)
add_python_tests()
