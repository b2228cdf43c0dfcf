add_unit_tests(graph_test SOURCES graph_test.cpp LIBRARIES inspector_graph fake_heap)
