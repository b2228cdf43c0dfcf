add_test_program(graph_scenes SOURCES scenes.c LIBRARIES auto)
add_test_program(graph_unscanned SOURCES unscanned.c LIBRARIES auto)
add_test_program(graph_disguised SOURCES disguised.c LIBRARIES auto)
add_test_program(graph_disguised_boehm SOURCES disguised.c LIBRARIES gc OPTIONS -DFOR_BOEHM_GC)
add_test_program(graph_disguised_own_malloc
                 SOURCES disguised.c ${PROJECT_SOURCE_DIR}/tests/debugger/malloc/own_malloc.c
                 LIBRARIES auto)
add_test_program(graph_long_lists SOURCES long_lists.c LIBRARIES auto)
add_test_program(graph_shared_stacks SOURCES shared_stacks.c LIBRARIES auto)
add_test_program(graph_jump_buffer SOURCES jump_buffer.c LIBRARIES auto)
add_test_program(graph_jump_buffer_no_debug_info SOURCES jump_buffer.c LIBRARIES auto OPTIONS -g0)
add_python_tests()
