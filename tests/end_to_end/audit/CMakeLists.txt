add_test_program(audit_scenes SOURCES scenes.cpp LIBRARIES auto)
add_test_program(audit_boehm_cache SOURCES boehm_cache.c LIBRARIES gc)
add_test_program(audit_behind_headers SOURCES behind_headers.cpp LIBRARIES gc
                 OPTIONS -fno-eliminate-unused-debug-types)
add_test_program(audit_verdict SOURCES verdict.cpp LIBRARIES auto)
# The tests build the example themselves, as a user would. This target is for the linters.
add_test_program(audit_example SOURCES ${PROJECT_SOURCE_DIR}/docs/examples/audit/editor.cpp
                 LIBRARIES auto)
add_unit_tests(matchers_test SOURCES matchers_test.cpp LIBRARIES auto_inspect)
target_compile_options(matchers_test PRIVATE -g)
add_test_program(audit_undisturbed SOURCES undisturbed.cpp LIBRARIES auto)
add_python_tests()
