add_test_program(model_test SOURCES audit.cpp main.cpp shadow.cpp worker.cpp
                 LIBRARIES auto auto_inspect)
add_python_tests()
add_dependencies(sanitized_tests model_test)
set_tests_properties(libauto/model/test_model.py PROPERTIES LABELS sanitized)
