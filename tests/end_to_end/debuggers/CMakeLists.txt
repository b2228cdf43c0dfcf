# The front ends themselves: expressions, errors, signals, terminals, remote targets.

# It runs on stock Boehm GC and, through the drop-in, on libauto.
add_test_program(front_end_subject SOURCES subject.cpp LIBRARIES gc OPTIONS -O0)
add_test_program(front_end_no_collector SOURCES no_collector.c)
add_test_program(front_end_smart_pointers SOURCES smart_pointers.cpp LIBRARIES auto OPTIONS -O0)
add_python_tests()
