add_unit_tests(graph_test CONCURRENT SOURCES graph_test.cpp LIBRARIES inspector_graph fake_heap)
