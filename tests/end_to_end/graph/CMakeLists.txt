add_test_program(graph_scenes SOURCES scenes.c LIBRARIES auto)
add_test_program(graph_unscanned SOURCES unscanned.c LIBRARIES auto)
add_test_program(graph_long_lists SOURCES long_lists.c LIBRARIES auto)
add_python_tests()
