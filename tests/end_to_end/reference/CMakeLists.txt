add_test_program(reference_editor SOURCES ${PROJECT_SOURCE_DIR}/docs/examples/commands/editor.cpp
                 LIBRARIES auto OPTIONS -O0)
add_python_tests()
