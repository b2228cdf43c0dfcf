add_unit_tests(symbols_tests SOURCES symbols_test.cpp LIBRARIES inspector_symbols)
# These tests read their own program's debug info.
target_compile_options(symbols_tests PRIVATE -g2)
