add_unit_tests(graph_test CONCURRENT
               SOURCES graph_test.cpp paths_test.cpp dominators_test.cpp cut_test.cpp parallel_test.cpp
               LIBRARIES inspector_graph fake_heap)
