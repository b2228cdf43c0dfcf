add_unit_tests(analysis_test SOURCES type_matcher_test.cpp questions_test.cpp
                                     holder_pattern_test.cpp
               LIBRARIES inspector_analysis fake_heap)
